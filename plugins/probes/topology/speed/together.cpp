#include "plugins/probes/topology/speed/together.hpp"

#include <algorithm>
#include <peerproof/ranks.hpp>

#include "plugins/common/schedule/schedule.hpp"

namespace peerproof::topology {

Crowd gather_crowd(const Site& site, Meter& meter, const OneWayResults& one_way,
                   std::span<const Flow> flows, const std::string& suffix,
                   const Workload& workload) {
  const auto& probe = site.probe();
  const Ranks ranks(probe);
  const bool is_resuming = probe.run().attempt > 0;
  const auto failed_alone = [&](const Flow& flow) {
    if (const auto found = one_way.find(flow.name()); found != one_way.end()) {
      return found->second.damage.has_value();
    }
    return is_resuming && ranks.case_state(flow.name()) == PP_CASE_FAILED;
  };
  const bool one_by_one = is_resuming && std::ranges::any_of(flows, [&](const Flow& flow) {
                            return ranks.case_state(flow.name() + suffix) == PP_CASE_RETRY_ALONE;
                          });
  Crowd crowd;
  for (const auto& flow : flows) {
    const auto result = probe.begin(flow.case_spec(suffix));
    if (!result) continue;
    if (failed_alone(flow)) {
      result->skip("this path already failed alone");
    } else if (one_by_one) {
      const Record record = meter.measure(
          flow, {workload.sizes, 0, std::max(workload.cycles, schedule::suspect_rounds)});
      result->fact("retried", "alone, so with no speed");
      if (record.damage) record.report_to(*result);
      result->end();
    } else {
      crowd.flows.push_back(flow);
      crowd.cases.push_back(*result);
    }
  }
  return crowd;
}

}  // namespace peerproof::topology
