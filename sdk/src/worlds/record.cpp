#include <fmt/core.h>

#include <cmath>
#include <map>
#include <peerproof/collective/choices.hpp>
#include <peerproof/worlds/record.hpp>
#include <set>

namespace peerproof::worlds {
namespace {

// Nodes may differ in their libraries and settings, which is worth seeing.
void record_library(const Probe& probe, const Trial& trial) {
  std::map<std::string, std::set<std::string>> facts;
  for (const auto& result : trial) {
    const auto& told = result.report.library;
    if (told.library) facts["library"].insert(*told.library);
    if (told.version) facts["library_version"].insert(*told.version);
    if (told.passed_over) probe.unchecked("the library that jobs may use", *told.passed_over);
    for (const auto& setting : told.settings) {
      facts[setting.name].insert(fmt::format("{} (from {})", setting.value, setting.source));
    }
  }
  for (const auto& [name, values] : facts)
    probe.fact(name, in_words({values.begin(), values.end()}));
}

}  // namespace

std::string path_of(const Trial& trial) {
  const std::vector<collective::Connection> links = links_of(trial);
  for (const char* path : {"direct", "network", "staged"}) {
    if (std::ranges::find(links, path, &collective::Connection::path) != links.end()) return path;
  }
  return "unknown";
}

std::string transports_of(const Trial& trial) {
  std::set<std::string> transports;
  for (const auto& link : links_of(trial)) transports.insert(link.transport);
  return transports.empty() ? "unknown" : in_words({transports.begin(), transports.end()});
}

void record_traffic(const Results& results, const Trial& trial, std::optional<int> receiver) {
  Bytes verified = 0;
  Bytes wrong = 0;
  for (const auto& result : trial) {
    if (receiver && result.rank != *receiver) continue;
    verified += result.report.bytes_verified;
    wrong += result.report.bytes_wrong;
  }
  results.metric("bytes_verified", static_cast<double>(verified), "B");
  results.metric("bytes_wrong", static_cast<double>(wrong), "B");
  results.fact("transport", transports_of(trial));
}

void record_setup(const Probe& probe, const std::string& name, const Trial& trial) {
  // An all-to-all connects every pair. The ranks' logs have the rest.
  constexpr std::size_t most_rows = 4096;
  record_library(probe, trial);
  const std::vector<collective::Connection> links = links_of(trial);
  Table table{.name = name + "-connections",
              .title = fmt::format("{} among {} ranks",
                                   links.size() > most_rows ? "Some connections" : "Connections",
                                   trial.size()),
              .columns = {"from", "to", "transport"},
              .is_detail = true};
  for (const auto& link : std::span(links).first(std::min(links.size(), most_rows))) {
    table.rows.push_back({{trial[link.from].device}, {trial[link.to].device}, {link.transport}});
  }
  if (!table.rows.empty()) probe.table(table);
}

void record_unused_transports(const Probe& probe, std::span<const Device> members,
                              const Trial& trial) {
  if (path_of(trial) != "direct") {
    probe.unchecked("NCCL's P2P transport", members[0].shares_hardware_with(members[1])
                                                ? "the ranks share one GPU"
                                                : "NCCL used " + transports_of(trial));
  }
  collective::Settings inherited;
  for (const auto& setting : trial.front().report.library.settings) inherited.add(setting);
  if (is_switched_off(inherited, "NCCL_NVLS_ENABLE")) {
    probe.unchecked("NVLS", "NCCL_NVLS_ENABLE=0 is set");
  }
}

double slowest(const Trial& trial, const std::function<double(const RankReport&)>& seconds_of) {
  double seconds = 0;
  for (const auto& result : trial) {
    const double own = seconds_of(result.report);
    if (!std::isfinite(own) || own <= 0) return std::numeric_limits<double>::quiet_NaN();
    seconds = std::max(seconds, own);
  }
  return seconds;
}

std::string ids_of(std::span<const Device> devices) {
  std::vector<std::string> ids;
  ids.reserve(devices.size());
  for (const Device& device : devices) ids.push_back(device.id());
  return in_words(ids);
}

}  // namespace peerproof::worlds
