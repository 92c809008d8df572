#include "core/analysis/results/unchecked.hpp"

#include <fmt/core.h>

#include <peerproof/report_keys.hpp>
#include <set>

#include "core/analysis/results/verdict.hpp"

namespace peerproof::core {
namespace {

class Gaps {
 public:
  void add(const std::string& what, const std::string& why) {
    if (known_.emplace(what, why).second) list_.push_back({{keys::what, what}, {keys::why, why}});
  }

  [[nodiscard]] const Json& list() const { return list_; }

 private:
  std::set<std::pair<std::string, std::string>> known_;
  Json list_ = Json::array();
};

// Only node 0 knows of the others.
void add_absent_nodes(Gaps& gaps, const Record& record) {
  if (record.own_node() != 0 || !record.complete) return;
  Words absent;
  Words lost;
  for (int node = 1; node < record.node_count(); ++node) {
    const auto known = record.nodes.find(node);
    if (known == record.nodes.end()) {
      absent.push_back(node_id(node));
    } else if (!known->second.finished) {
      lost.push_back(node_id(node));
    }
  }
  if (!absent.empty()) gaps.add(first_few(absent, 8), "did not join");
  if (!lost.empty()) gaps.add("part of " + first_few(lost, 8), "lost during the run");
}

void add_absent_devices(Gaps& gaps, const Record& record) {
  Words busy;
  Words not_selected;
  for (const auto& [number, node] : record.nodes) {
    for (const Json& known : member(node.inventory, "devices")) {
      const auto is_it = [&](const DeviceEntry& device) {
        return member(known, "number") == device.number;
      };
      if (std::any_of(node.devices.begin(), node.devices.end(), is_it)) continue;
      (member(known, "busy") == true ? busy : not_selected)
          .push_back(node_prefix(number, record.node_count()) + "gpu" +
                     to_text(member(known, "number")));
    }
  }
  if (!busy.empty()) gaps.add(first_few(busy, 8), "in use by another program");
  if (!not_selected.empty()) gaps.add(first_few(not_selected, 8), "not selected");
}

// Returns the probes that checked nothing.
std::set<std::pair<int, std::string>> add_absent_probes(Gaps& gaps, const Record& record) {
  std::set<std::pair<int, std::string>> skipped;
  std::set<std::string> started;
  const auto statuses = probe_statuses(record);
  for (std::size_t index = 0; index < statuses.size(); ++index) {
    const ProbeRecord& probe = record.probes[index];
    started.insert(probe.name);
    if (statuses[index].status == "error")
      gaps.add("part of " + probe.name, statuses[index].reason);
    if (statuses[index].status != "skip") continue;
    gaps.add(probe.name, statuses[index].reason);
    skipped.emplace(probe.node, probe.name);
  }
  for (const auto& [name, planned] : member(record.header, "probes").items()) {
    if (!started.contains(name) && !record.merged) gaps.add(name, "it was not started");
  }
  Words others;
  for (const Json& name : member(record.header, "other_probes")) others.push_back(name);
  if (!others.empty()) gaps.add(joined(others), "not part of this run");
  return skipped;
}

// Reasons that differ only in their numbers count as one.
void add_skipped_cases(Gaps& gaps, const Record& record,
                       const std::set<std::pair<int, std::string>>& skipped_probes) {
  std::map<std::pair<std::string, std::string>, std::vector<const CaseRecord*>> alike;
  for (const auto& each : record.cases) {
    if (each.stage != CaseStage::skipped || skipped_probes.contains({each.node, each.probe}))
      continue;
    alike[{each.probe, without_digits(each.reason)}].push_back(&each);
  }
  for (const auto& [key, cases] : alike) {
    const CaseRecord& first = *cases.front();
    gaps.add(cases.size() == 1 ? first.probe + " " + first.name
                               : fmt::format("{} of {}, such as {}", counted(cases.size(), "case"),
                                             first.probe, first.name),
             first.reason);
  }
}

// A probe's fact `covers` names another probe's gap, of which it then lists what is left itself.
bool is_covered(const Record& record, int node, const std::string& what) {
  return std::any_of(record.probes.begin(), record.probes.end(), [&](const ProbeRecord& probe) {
    return probe.node == node && text_at(probe.facts, "covers") == what;
  });
}

}  // namespace

Json list_unchecked(const Record& record) {
  Gaps gaps;
  const Json& evidence = member(record.header, "evidence");
  if (evidence == "simulated") gaps.add("any hardware", "the machine is simulated");
  if (evidence == "loopback") gaps.add("links between GPUs", "one GPU stands in for several");
  // The console cuts the list, and nothing else in it matters as much.
  if (const auto all = record.unchecked.find(every_gpu); all != record.unchecked.end()) {
    gaps.add(all->first, all->second);
  }
  add_absent_nodes(gaps, record);
  add_absent_devices(gaps, record);
  if (record.node_count() == 1 && record.nodes.size() == 1 &&
      record.nodes.begin()->second.devices.size() == 1) {
    gaps.add("links between GPUs", "there is one GPU");
  }
  add_skipped_cases(gaps, record, add_absent_probes(gaps, record));
  for (const auto& [what, why] : record.unchecked) gaps.add(what, why);
  for (const auto& probe : record.probes) {
    for (const auto& [what, why] : probe.unchecked) {
      if (!is_covered(record, probe.node, what)) gaps.add(what, why);
    }
  }
  return gaps.list();
}

}  // namespace peerproof::core
