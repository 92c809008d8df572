#include "speed.hpp"

namespace peerproof::topology {
namespace {

// Together, paths that share nothing lose less than this.
constexpr double shared_below = 0.75;

struct Load {
  std::string name;
  Paths paths;
  std::string variant;  // Tells the cases of loads of one name apart.
};

// Neighbours in PCI order tend to share a switch, and the two halves tend not to.
std::vector<Load> loads_of(const std::vector<Device>& devices) {
  std::vector<Load> loads{{"host-to-all"}, {"all-to-host"}, {"near-pairs"}, {"far-pairs"}};
  for (const auto& device : devices) {
    loads[0].paths.emplace_back(nullptr, &device);
    loads[1].paths.emplace_back(&device, nullptr);
  }
  const std::size_t half = devices.size() / 2;
  for (std::size_t index = 0; index < half; ++index) {
    loads[2].paths.emplace_back(&devices[2 * index], &devices[2 * index + 1]);
    if (half > 1) loads[3].paths.emplace_back(&devices[index], &devices[index + half]);
  }
  return loads;
}

class Concurrency {
 public:
  explicit Concurrency(Meter& meter) : meter_(meter) {}

  void run(const Device& near, const Load& load) {
    // A machine that shows no NUMA nodes has one.
    const int numa = std::max(near.info().numa, 0);
    std::vector<Flow> flows;
    for (const auto& [src, dst] : load.paths) {
      if (const auto flow = meter_.flow(src, dst, PP_ENGINE_COPY)) {
        flows.emplace_back(*flow).host_near = &near;
      }
    }
    const Workload workload = workload_for(flows);
    const ConcurrentCases batch = meter_.begin_together(
        flows, fmt::format("/numa{}/{}{}", numa, load.name, load.variant), workload);
    if (batch.flows.empty()) return;
    std::vector<Measurement> alone;
    std::vector<double> rates_alone;
    for (const auto& flow : batch.flows) {
      const Measurement& own = alone.emplace_back(measure_alone(flow, workload));
      rates_alone.push_back(own.damage ? 0 : own.bandwidth());
    }
    auto together = meter_.measure_together(batch.flows, workload);
    judge_together(meter_, workload, rates_alone, together, batch.cases);
    report(numa, load, batch, alone, together);
  }

 private:
  // A path that stopped short of its largest size alone would take too long here as well.
  [[nodiscard]] Workload workload_for(std::span<const Flow> flows) const {
    Workload workload = workload_;
    if (!node_.probe().is_default(param::concurrent_size)) return workload;
    for (const auto& flow : flows) {
      const auto known = meter_.one_way.find(flow.name());
      if (known == meter_.one_way.end() || !known->second.stopped_short()) continue;
      workload.sizes =
          std::vector{std::min(workload.sizes.front(), known->second.timings.back().size)};
      workload.is_slow = true;
    }
    return workload;
  }

  Measurement measure_alone(const Flow& flow, const Workload& workload) {
    const auto known = meter_.timing_alone(flow, meter_.pool.fitted(workload.sizes.front(), flow));
    return known ? Measurement{flow, {*known}} : meter_.measure(flow, workload);
  }

  void report(int numa, const Load& load, const ConcurrentCases& batch,
              const std::vector<Measurement>& alone, const std::vector<Measurement>& together) {
    std::string rows;
    double slowest_alone = std::numeric_limits<double>::max();
    double slowest_together = slowest_alone;
    int paths = 0;
    for (std::size_t index = 0; index < together.size(); ++index) {
      const Case& result = batch.cases[index];
      const Measurement& measurement = alone[index].damage ? alone[index] : together[index];
      measurement.report_to(result);
      if (!measurement.damage) {
        const Flow& flow = measurement.flow;
        const Timing& timing = measurement.timings.back();
        const double rate_alone = alone[index].bandwidth();
        const double rate = measurement.bandwidth();
        result.metric("bandwidth_alone", rate_alone, "B/s");
        rows += fmt::format("{},{},{},{},{},{},{},{:.0f},{:.0f},{:.4f}\n", load.name, flow.src_id(),
                            flow.dst_id(), flow.path(), evidence_of(node_, flow), timing.size,
                            timing.cycles, rate_alone, rate, rate / rate_alone);
        slowest_alone = std::min(slowest_alone, rate_alone);
        slowest_together = std::min(slowest_together, rate);
        ++paths;
      }
      result.end();
    }
    node_.save(fmt::format("raw/concurrent_numa{}.csv", numa),
               fmt::format("Paths alone and at once, with the host on NUMA node {}", numa), rows,
               "load,src,dst,path,evidence,bytes,cycles,alone_bytes_per_second,"
               "together_bytes_per_second,ratio");
    // All bytes over the time until the last path is done. A sum of rates would count a link twice
    // where paths take turns on it.
    if (paths > 0) summarise(numa, load, paths, paths * slowest_alone, paths * slowest_together);
  }

  void summarise(int numa, const Load& load, int paths, double alone, double together) {
    table_.rows.push_back({{std::to_string(numa)},
                           {load.name + load.variant},
                           {std::to_string(paths)},
                           {short_rate(alone)},
                           {short_rate(together)},
                           {fmt::format("{:.2f}", together / alone)}});
    node_.probe().table(table_);
    const bool is_loopback = node_.hardware().size() < node_.devices().size();
    if (paths > 1 && together < alone * shared_below && !is_loopback && load.variant.empty() &&
        !has_noted_) {
      has_noted_ = true;
      node_.probe().finding(
          {code::shared.code,
           fmt::format("Loaded at once, the {} paths of {} carry {}; alone they would carry {}.",
                       paths, load.name, format_rate(together), format_rate(alone))});
    }
  }

  Meter& meter_;
  const Node& node_ = meter_.node;
  Workload workload_{{meter_.pool.concurrent_size()},
                     1,
                     static_cast<Bytes>(node_.probe().get(param::concurrent_cycles)),
                     node_.probe().is_default(param::concurrent_cycles)};
  Table table_{.name = "concurrency",
               .title = "GB/s in all, at the pace of the slowest path alone and with all at once" +
                        caveat_of(node_),
               .columns = {"NUMA node", "load", "paths", "alone", "at once", "ratio"}};
  bool has_noted_ = false;  // The table has the rest.
};

}  // namespace

void measure_concurrency(Meter& meter) {
  Concurrency concurrency(meter);
  const auto loads = loads_of(meter.node.devices());
  // These do not touch the host's memory, so they run only once.
  auto pairs = switch_pairs(meter);
  for (const auto& device : meter.node.devices()) {
    if (!meter.pool.has_room(&device) || &meter.pool.first_on_node_of(device) != &device) continue;
    for (const auto& load : loads) concurrency.run(device, load);
    meter.pool.release_host_buffers();
    for (const Paths& paths : std::exchange(pairs, {})) {
      const auto variant =
          fmt::format("-{}-{}", paths[0].second->number(), paths[1].second->number());
      concurrency.run(device, {"switch-pairs", paths, variant});
    }
  }
}

}  // namespace peerproof::topology
