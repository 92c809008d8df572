#include "plugins/probes/topology/survey/nccl_pairs.hpp"

#include <fmt/core.h>

#include "plugins/common/schedule/schedule.hpp"
#include "plugins/probes/topology/survey/nccl_rank.hpp"

namespace peerproof::topology {
namespace {

struct Direction {
  Case result;
  GroupSpec group;
  GroupHandle handle;
};

// Returns whether it hung.
bool settle_direction(const Probe& probe, const Direction& direction) {
  const auto outcomes = Ranks(probe).wait(direction.handle);
  probe.throw_if_cancelled();
  const SumCheck received = result_of(outcomes.back()).received;
  if (!is_clean(received.mismatch)) direction.result.finding(finding_of(received.damage));
  end_nccl_case(direction.result, direction.group, outcomes);
  return std::ranges::any_of(outcomes, has_hung);
}

}  // namespace

void locate_nccl_failure(const Probe& probe) {
  const Ranks ranks(probe);
  if (ranks.case_state(all_reduce_case) != PP_CASE_FAILED) return;
  int hung = 0;
  for (const auto& round : schedule::ordered_rounds(static_cast<int>(probe.devices().size()))) {
    probe.progress(PP_ACTIVITY_STARTUP, "trying NCCL pair by pair");
    std::vector<Direction> running;
    for (const auto pair : round) {
      const Device& src = probe.devices()[pair.src];
      const Device& dst = probe.devices()[pair.dst];
      const CaseSpec spec{fmt::format("{}->{}/collective", src.id(), dst.id()), src.id(), dst.id(),
                          "collective", "unknown"};
      if (hung >= schedule::most_hung_pairs) {
        probe.skip(spec, "three pairs have hung already");
      } else if (const auto begun = probe.begin(spec)) {
        const GroupSpec group = one_way_group(src, dst);
        running.push_back({*begun, group, ranks.start(group)});
      }
    }
    for (const Direction& direction : running) hung += settle_direction(probe, direction) ? 1 : 0;
  }
}

}  // namespace peerproof::topology
