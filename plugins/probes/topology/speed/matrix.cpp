#include "../inventory/checks.hpp"
#include "speed.hpp"

namespace peerproof::topology {
namespace {

class Matrix {
 public:
  explicit Matrix(Meter& meter) : meter_(meter) {
    for (const auto& device : node_.devices()) {
      ends_.push_back(&device);
      if (!meter.pool.has_near_memory(device)) {
        loaded_.gpus.at(device.number()).facts[distant_memory_fact] = "yes";
      }
    }
    // Readings at idle are never judged.
    for (auto& gpu : loaded_.gpus) {
      for (auto& hop : gpu.place.hops) hop = {.pci = hop.pci};
    }
  }

  // The cases stay open until all are measured, because each is judged by the others.
  void measure_one_way(pp_engine engine, bool is_first_engine) {
    std::vector<JudgedPath> paths;
    std::vector<Case> cases;
    for (const auto* src : ends_) {
      for (const auto* dst : ends_) {
        if (src == nullptr && dst == nullptr) continue;
        const auto flow = flow_or_skip(src, dst, engine);
        const auto result = flow ? probe_.begin(flow->case_spec()) : std::nullopt;
        if (!flow || !result) continue;
        const auto& path = paths.emplace_back(JudgedPath{measure_first(*flow)});
        cases.push_back(*result);
        // It is reported at once, so that no later crash can lose it.
        if (path.measurement.damage) end_case(path, *result);
      }
    }
    std::vector<bool> is_open;
    is_open.reserve(paths.size());
    for (const auto& path : paths) is_open.push_back(!path.measurement.damage);
    const Judge judge{node_, loaded_, [&](Measurement& measurement) { measure_again(measurement); },
                      is_first_engine, meter_.pool.api.limit_default(large_copy)};
    judge.judge(paths);

    std::vector<Measurement> measurements;
    for (std::size_t index = 0; index < paths.size(); ++index) {
      auto& path = paths[index];
      if (is_first_engine) add_link_findings(path);
      if (is_open[index]) end_case(path, cases[index]);
      measurements.push_back(path.measurement);
      meter_.one_way.emplace(path.measurement.flow.name(), path.measurement);
    }
    show_one_way(node_, paths, is_first_engine);
    save_matrix_rows(node_, measurements, "one-way");
  }

  void measure_both_ways(pp_engine engine) {
    std::vector<Measurement> all;
    for (std::size_t first = 0; first < ends_.size(); ++first) {
      for (std::size_t second = first + 1; second < ends_.size(); ++second) {
        const auto there = meter_.flow(ends_[first], ends_[second], engine);
        const auto back = meter_.flow(ends_[second], ends_[first], engine);
        if (!there || !back) continue;
        const ConcurrentCases batch =
            meter_.begin_together(std::array{*there, *back}, "/both-ways", workload_);
        if (batch.flows.size() == 1) batch.cases.front().skip("the other way cannot be loaded");
        if (batch.flows.size() < 2) continue;
        auto measurements = meter_.measure_together(batch.flows, workload_);
        judge_both_ways(measurements, batch.cases);
        for (std::size_t index = 0; index < measurements.size(); ++index) {
          measurements[index].report_to(batch.cases[index]);
          batch.cases[index].end();
        }
        save_matrix_rows(node_, measurements, "both-ways");
        all.insert(all.end(), measurements.begin(), measurements.end());
      }
    }
    show_both_ways(node_, all);
  }

 private:
  void judge_both_ways(std::span<Measurement> measurements, std::span<const Case> cases) {
    std::vector<double> alone;
    for (const auto& each : measurements) {
      const auto rate =
          each.damage ? std::nullopt : meter_.timing_alone(each.flow, each.timings.back().size);
      if (!rate) return;
      alone.push_back(rate->rate());
    }
    judge_together(meter_, workload_, alone, measurements, cases);
  }

  std::optional<Flow> flow_or_skip(const Device* src, const Device* dst, pp_engine engine) const {
    auto flow = meter_.flow(src, dst, engine);
    if (flow) return flow;
    const Flow impossible{src, dst, engine};
    if (const auto result = probe_.begin(impossible.case_spec())) {
      if (!meter_.pool.has_room(src) || !meter_.pool.has_room(dst)) {
        result->skip(fmt::format("the memory of {} is full", meter_.pool.has_room(src)
                                                                 ? impossible.dst_id()
                                                                 : impossible.src_id()));
      } else if (probe_.get(param::expect_peer_access)) {
        result->finding(no_direct_path(impossible));
        result->end();
      } else {
        result->skip("the driver offers no peer access");
      }
    }
    return std::nullopt;
  }

  static Finding no_direct_path(const Flow& flow) {
    return {code::unmet.code,
            fmt::format("The driver offers {} no access to {}; the profile expects a direct path.",
                        flow.src_id(), flow.dst_id())};
  }

  // A GPU's hops are sampled during the first copies to it. Those come from the host, which loads
  // every hop, unless an earlier worker has settled that case.
  Measurement measure(const Flow& flow, const Workload& workload, bool sample_anew) {
    if (flow.dst == nullptr || (!sampled_.insert(flow.dst->number()).second && !sample_anew)) {
      return meter_.measure(flow, workload);
    }
    return meter_.measure(flow, workload, [&] {
      auto hops = node_.sample_hops(*flow.dst);
      if (!hops.empty()) loaded_.gpus.at(flow.dst->number()).place.hops = std::move(hops);
    });
  }

  Measurement measure_first(const Flow& flow) {
    Measurement measurement = measure(flow, workload_, false);
    // The link may have been sampled while it was still leaving its idle state. One that stopped
    // short has not been sampled at all.
    const bool lacks_sample = flow.src == nullptr && measurement.stopped_short();
    if (lacks_sample || !degraded_links_of(measurement).empty()) measure_again(measurement);
    return measurement;
  }

  [[nodiscard]] std::vector<Finding> degraded_links_of(const Measurement& measurement) const {
    if (measurement.flow.src != nullptr || measurement.damage) return {};
    return degraded_links(node_, *measurement.flow.dst, loaded_, measurement.bandwidth());
  }

  void measure_again(Measurement& measurement) {
    Workload largest = workload_;
    largest.sizes = std::vector{measurement.stopped_short() ? measurement.timings.back().size
                                                            : workload_.sizes.back()};
    largest.is_slow = is_long_enough(measurement);
    Measurement again = measure(measurement.flow, largest, measurement.flow.src == nullptr);
    if (measurement.stopped_short() && !again.damage && !is_long_enough(again)) {
      // What slowed it has passed, and a small copy would understate its rate.
      measurement.add_checks_of(again);
      largest.sizes = {workload_.sizes.back()};
      again = measure(measurement.flow, largest, measurement.flow.src == nullptr);
    }
    measurement.add_checks_of(again);
    if (again.damage) return;
    if (measurement.timings.empty()) measurement.timings = again.timings;
    measurement.timings.back() = std::max(measurement.timings.back(), again.timings.back(),
                                          [](auto& a, auto& b) { return a.rate() < b.rate(); });
  }

  void add_link_findings(JudgedPath& path) const {
    const Flow& flow = path.measurement.flow;
    if (flow.is_staged && probe_.get(param::expect_peer_access)) {
      path.findings.push_back(no_direct_path(flow));
    }
    if (flow.src != nullptr || path.measurement.damage) return;
    const auto& gpu = loaded_.gpus.at(flow.dst->number());
    if (machine::has_coherent_host_link(gpu)) return;
    const auto own = own_hop(gpu);
    for (const auto& found :
         {unmet_link(probe_, *flow.dst, "runs under load at", own.generation, own.width),
          degraded_links_of(path.measurement)}) {
      path.findings.insert(path.findings.end(), found.begin(), found.end());
    }
  }

  void end_case(const JudgedPath& path, const Case& result) const {
    path.measurement.report_to(result);
    if (path.expected) result.metric("expected", *path.expected, "B/s");
    if (path.by_links.line_rate) result.metric("line_rate", *path.by_links.line_rate, "B/s");
    if (!path.by_links.kind.empty()) result.fact("link", path.by_links.kind);
    if (!path.by_links.narrowest.empty()) result.fact("narrowest_hop", path.by_links.narrowest);
    if (path.measurement.flow.touches_host() &&
        loaded_.gpus.at(path.measurement.flow.initiator().number())
            .facts.contains(distant_memory_fact)) {
      result.fact("host_memory", "may be on another socket");
    }
    for (const auto& finding : path.findings) result.finding(finding);
    result.end();
  }

  Meter& meter_;
  const Node& node_ = meter_.node;
  const Probe& probe_ = node_.probe();
  Workload workload_{meter_.pool.sizes(), static_cast<Bytes>(probe_.get(param::warmups)),
                     static_cast<Bytes>(probe_.get(param::cycles)),
                     probe_.is_default(param::warmups) && probe_.is_default(param::cycles),
                     probe_.is_default(param::sizes)};
  machine::Machine loaded_ = node_.machine();
  std::vector<const Device*> ends_{nullptr};  // The host first.
  std::set<int> sampled_;
};

}  // namespace

void measure_matrix(Meter& meter) {
  std::vector<pp_engine> engines;
  for (const auto& name : meter.pool.probe.get(param::engines)) {
    const pp_engine engine = name == "copy" ? PP_ENGINE_COPY : PP_ENGINE_KERNEL;
    if (std::ranges::count(engines, engine) == 0) engines.push_back(engine);
  }
  Matrix matrix(meter);
  for (const pp_engine engine : engines) matrix.measure_one_way(engine, engine == engines.front());
  if (meter.pool.probe.get(param::both_ways)) {
    for (const pp_engine engine : engines) matrix.measure_both_ways(engine);
  }
}

}  // namespace peerproof::topology
