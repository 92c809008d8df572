#include "plugins/probes/ddp-broadcast/figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "plugins/probes/ddp-broadcast/params.hpp"

namespace peerproof::ddp {
namespace {

template <typename Time>
double slowest(const Trial& trial, Time time_of) {
  // No rate may come out infinite where a clock is too coarse.
  double seconds = 1e-9;
  for (const auto& witness : trial) seconds = std::max(seconds, time_of(witness.report));
  return seconds;
}

double join_seconds(const Trial& trial) {
  return slowest(trial, [](auto& report) { return report.join_seconds; });
}

Speeds speeds_of(const Trial& trial, const Options& options) {
  const auto ranks = static_cast<double>(trial.size());
  Speeds speeds{};
  speeds.algorithm_bandwidth = static_cast<double>(options.gradients) /
                               slowest(trial, [](auto& report) { return report.step_seconds; });
  speeds.bus_bandwidth = speeds.algorithm_bandwidth * 2 * (ranks - 1) / ranks;
  for (std::size_t index = 0; index < options.sizes.size(); ++index) {
    speeds.broadcast_bandwidths.push_back(
        static_cast<double>(options.sizes[index]) /
        slowest(trial, [&](auto& report) { return report.broadcast_seconds.at(index); }));
  }
  speeds.latency =
      Seconds(slowest(trial, [](auto& report) { return report.broadcast_seconds.back(); }));
  return speeds;
}

// Nodes may differ in their libraries and settings, which is worth seeing.
void record_library(const Probe& probe, const Trial& trial) {
  std::map<std::string, std::set<std::string>> facts;
  for (const auto& witness : trial) {
    const Library& library = witness.report.library;
    if (!library.path.empty()) facts["library"].insert(library.path);
    if (!library.version.empty()) facts["library_version"].insert(library.version);
    for (const auto& setting : library.settings) {
      facts[setting.name].insert(fmt::format("{} (from {})", setting.value, setting.source));
    }
  }
  for (const auto& [name, values] : facts)
    probe.fact(name, in_words({values.begin(), values.end()}));
}

}  // namespace

void Figures::record_setup(const Case& world, const Trial& trial) const {
  record_library(probe_, trial);
  record_traffic(world, trial);
  world.metric("gpus", static_cast<double>(trial.size()), "count");
  if (const RankReport& root = trial.front().report; root.has_batch) {
    world.metric("batch_size", static_cast<double>(root.batch), "count");
  }
  Table table{.name = world.name() + "-connections",
              .title = fmt::format("Connections among {} ranks", trial.size()),
              .columns = {"from", "to", "transport"},
              .is_detail = true};
  for (const auto& link : links_of(trial)) {
    table.rows.push_back({{trial[link.from].device}, {trial[link.to].device}, {link.transport}});
  }
  if (!table.rows.empty()) probe_.table(table);
}

void Figures::record_speeds(const Case& world, const TrialSpec& spec, const Trial& trial,
                            bool has_floors) {
  const Speeds speeds = speeds_of(trial, options_);
  world.metric("start_time", join_seconds(trial), "s");
  world.metric("latency", speeds.latency.count(), "s");
  world.metric("bandwidth", speeds.bus_bandwidth, "B/s");
  world.metric("algorithm_bandwidth", speeds.algorithm_bandwidth, "B/s");
  world.metric("broadcast_bandwidth", speeds.broadcast_bandwidths.front(), "B/s");
  draw_tables(spec, trial, speeds);
  if (!has_floors) return;
  check_floors(world, spec, speeds);
  if (probe_.get(param::needs_p2p)) check_paths(world, trial);
}

void Figures::check_floors(const Case& world, const TrialSpec& spec, const Speeds& speeds) const {
  const bool is_busy = std::ranges::any_of(spec.members, &Device::is_busy);
  const auto too_slow = [&](const std::string& message) {
    world.finding({.code = "link.slow",
                   .message = message + (is_busy ? " Another program was using the GPUs." : ""),
                   .remedy = "Check the transports and inherited settings in the report, then run "
                             "`peerproof run topology p2p` to find the slow link.",
                   .severity = is_busy ? PP_SEVERITY_WARNING : PP_SEVERITY_FAULT});
  };
  const auto check_rate = [&](const char* what, double rate, Bytes floor) {
    if (rate >= static_cast<double>(floor)) return;
    too_slow(fmt::format("{} was {}; the profile expects {}.", what, format_rate(rate),
                         format_rate(static_cast<double>(floor))));
  };
  check_rate("The all-reduce's bus bandwidth", speeds.bus_bandwidth,
             probe_.get(param::least_bus_bandwidth));
  check_rate("The largest broadcast's bandwidth", speeds.broadcast_bandwidths.front(),
             probe_.get(param::least_broadcast_bandwidth));
  if (const Seconds most = probe_.get(param::most_latency);
      most.count() > 0 && speeds.latency > most) {
    too_slow(fmt::format("The smallest broadcast took {}; the profile allows {}.",
                         format_duration(speeds.latency), format_duration(most)));
  }
}

void Figures::check_paths(const Case& world, const Trial& trial) const {
  const std::vector<collective::Connection> links = links_of(trial);
  std::vector<std::string> detours;
  for (const auto& link : links) {
    const Witness& from = trial[link.from];
    const Witness& to = trial[link.to];
    if (from.node != to.node || link.path == "direct") continue;
    detours.push_back(fmt::format("{}->{} ({})", from.device, to.device, link.transport));
  }
  if (links.empty()) {
    world.finding({.code = code::not_direct.code,
                   .message = "The library did not say which transports it chose.",
                   .severity = PP_SEVERITY_INCONCLUSIVE});
  } else if (!detours.empty()) {
    world.finding({.code = code::not_direct.code,
                   .message = fmt::format("Not direct: {}.", in_words(detours))});
  }
}

void Figures::draw_tables(const TrialSpec& spec, const Trial& trial, const Speeds& speeds) {
  const char* caveat =
      spec.members[0].shares_hardware_with(spec.members[1]) ? " (on one GPU: no link's speed)" : "";
  summary_.title =
      fmt::format("Rehearsals with {} of gradients{}", format_bytes(options_.gradients), caveat);
  summary_.rows.push_back({{std::to_string(trial.size())},
                           {std::to_string(trial.front().report.batch)},
                           {format_duration(Seconds(join_seconds(trial)))},
                           {format_duration(speeds.latency)},
                           {format_rate(speeds.broadcast_bandwidths.front())},
                           {format_rate(speeds.algorithm_bandwidth)},
                           {format_rate(speeds.bus_bandwidth)},
                           {transports_of(trial)}});
  probe_.table(summary_);

  sweep_.title = fmt::format("Broadcast bandwidth by size{}", caveat);
  sweep_.columns.push_back(fmt::format("{} ranks", trial.size()));
  sweep_.rows.resize(options_.sizes.size());
  for (std::size_t index = 0; index < options_.sizes.size(); ++index) {
    auto& row = sweep_.rows[options_.sizes.size() - 1 - index];
    const Bytes size = options_.sizes[index];
    const double rate = speeds.broadcast_bandwidths[index];
    if (row.empty()) row.push_back({format_bytes(size), static_cast<double>(size)});
    row.push_back({format_rate(rate), rate});
  }
  probe_.table(sweep_);
}

}  // namespace peerproof::ddp
