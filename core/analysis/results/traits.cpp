#include "core/analysis/results/traits.hpp"

#include <fmt/core.h>

namespace peerproof::core {
namespace {

bool is_part_of(const DeviceEntry& device, const Suspect& suspect, const MachineMap& map) {
  if (suspect.kind == "device") return device.id == suspect.ids.front();
  if (suspect.kind == "node") return node_id(device.node) == suspect.ids.front();
  return suspect.kind != "switch" || contains(map.switches_of(device.id), suspect.ids.front());
}

std::vector<const DeviceEntry*> devices_of(const Record& record, const MachineMap& map,
                                           const Suspect& suspect) {
  const std::set<std::string> ends(suspect.devices.begin(), suspect.devices.end());
  std::vector<const DeviceEntry*> devices;
  if (suspect.is_stated) return devices;
  for (const auto& [number, node] : record.nodes) {
    for (const auto& device : node.devices) {
      if ((ends.empty() || ends.contains(device.id)) && is_part_of(device, suspect, map)) {
        devices.push_back(&device);
      }
    }
  }
  return devices;
}

void add_failures(Circumstances& known, const Record& record, const Suspect& suspect) {
  for (const Failure& failure : suspect.failures) {
    known.traits.insert("code:" + failure.finding->code);
    if (!failure.case_index) continue;
    const CaseRecord& each = record.cases[*failure.case_index];
    if (!each.mechanism.empty()) known.traits.insert("mechanism:" + each.mechanism);
    if (suspect.paths.empty()) known.traits.insert("path:" + each.path);
    known.workarounds.insert(each.workarounds.begin(), each.workarounds.end());
  }
  for (const auto& [setting, passed] : known.workarounds) {
    if (passed) known.traits.insert("lifted:" + setting);
  }
}

// Whether the transfers fail only beside something else, such as a load.
void add_condition(Circumstances& known, const Record& record, const Suspect& suspect) {
  std::set<std::string> conditions;
  for (const Failure& failure : suspect.failures) {
    if (!failure.case_index || !failure.is_placed) continue;
    const CaseRecord& each = record.cases[*failure.case_index];
    if (!each.mechanism.empty()) conditions.insert(text_at(each.facts, "with"));
  }
  const bool fails_without = conditions.erase("") != 0;
  for (const std::string& condition : conditions) {
    const bool is_needed = known.traits.contains("lifted:without " + condition);
    known.traits.insert((fails_without ? "also-without:"
                         : is_needed   ? "only-with:"
                                       : "seen-with:") +
                        condition);
  }
}

void add_paths(Traits& traits, const MachineMap& map, const Suspect& suspect) {
  constexpr std::array route_names{"local", "host", "direct", "staged", "network"};
  for (const DataPath& path : suspect.paths) {
    traits.insert(std::string("path:") + route_names.at(static_cast<std::size_t>(path.route)));
    if (path.has_one_end()) traits.insert("self");
    // Where copies work, the wires are not what keeps a collective from working.
    if (path.route != Route::direct || suspect.scope == "collective") continue;
    const Wire wire = map.wire_between(path.src, path.dst);
    if (wire != Wire::none) traits.insert(wire == Wire::pcie ? "over:pcie" : "over:nvlink");
  }
}

// Returns whether ACS may redirect this device's traffic, though no bridge is known to.
bool add_bridges(Circumstances& known, const Json& inventory) {
  bool any_read = false;
  const Json& hops = member(inventory, "hops");
  for (const Json& hop : hops) {
    const Json& redirects = member(hop, "acs_redirect");
    if (redirects == true) add_once(known.redirecting_bridges, text_at(hop, "pci"));
    any_read = any_read || redirects.is_boolean();
  }
  // Without a switch, peer traffic goes by way of the CPU in any case.
  return hops.empty() || (!any_read && !member(inventory, "switches").empty());
}

// Returns what the inventory shows that bears on peer traffic over PCIe.
Words add_inventory(Circumstances& known, const Record& record) {
  Traits& traits = known.traits;
  Words small_bars;
  bool is_acs_unknown = false;
  for (const DeviceEntry* device : known.devices) {
    const Json& machine = record.nodes.at(device->node).inventory;
    const Json& inventory = record.inventory_of(*device);
    traits.insert({"model:" + device->model, "iommu:" + text_at(machine, "iommu")});
    if (const Json& is_virtual = member(machine, "virtual_machine"); is_virtual.is_boolean()) {
      traits.insert(is_virtual == true ? "virtual-machine" : "bare-metal");
    }
    traits.insert("host-link:" + text_at(member(inventory, "facts"), "host_link"));
    known.driver = text_at(machine, "driver");
    is_acs_unknown = add_bridges(known, inventory) || is_acs_unknown;
    const Json& bar = member(inventory, "bar1_bytes");
    if (bar.is_number_unsigned() && bar.get<Bytes>() < device->memory_bytes / 2) {
      traits.insert("small-bar");
      small_bars.push_back(fmt::format("{} has {} of BAR1 for {} of memory", device->id,
                                       format_bytes(bar), format_bytes(device->memory_bytes)));
    }
  }
  Words seen;
  if (traits.contains("virtual-machine")) seen.emplace_back("this is a virtual machine");
  if (traits.contains("iommu:translating")) seen.emplace_back("the IOMMU is translating");
  if (!known.redirecting_bridges.empty()) {
    traits.insert("acs:redirect");
    seen.push_back("ACS redirect is on at " + first_few(known.redirecting_bridges, 4));
  } else if (!is_acs_unknown) {
    traits.insert("acs:off");
  }
  add_once(seen, first_few(small_bars, 4));
  return seen;
}

std::string counter_growth_of(const Record& record,
                              const std::vector<const DeviceEntry*>& devices) {
  Words grown;
  for (const DeviceEntry* device : devices) {
    const Json& counters = member(record.nodes.at(device->node).counter_growth, device->id.c_str());
    for (const auto& [name, growth] : counters.items()) {
      if (!growth.is_number()) continue;
      grown.push_back(fmt::format("{} of {} grew by {}", name, device->id, to_text(growth)));
    }
  }
  return first_few(grown, 4);
}

void add_fabric(Traits& traits, const Record& record) {
  for (const auto& [number, node] : record.nodes) {
    for (const auto& device : node.devices) {
      for (const Json& links : member(record.inventory_of(device), "nvlinks")) {
        traits.insert("nvlink");
        if (member(links, "far_end") == "switch") traits.insert("nvswitch");
      }
    }
  }
}

}  // namespace

Traits machine_traits(const Record& record, const MachineMap& map) {
  Traits traits;
  add_fabric(traits, record);
  std::set<std::string> paths_taken;
  bool nvlink_passed = false;
  bool nvlink_failed = false;
  for (const auto& each : record.cases) {
    if (each.stage != CaseStage::skipped) paths_taken.insert(each.path);
    if (each.path != "direct" || map.wire_between(each.src, each.dst) != Wire::nvlink) continue;
    nvlink_passed = nvlink_passed || each.passed();
    nvlink_failed = nvlink_failed || each.has_fault();
  }
  if (nvlink_passed && !nvlink_failed) traits.insert("nvlink:sound");
  if (paths_taken.contains("staged") && !paths_taken.contains("direct"))
    traits.insert("no-peer-access");
  return traits;
}

Circumstances circumstances_of(const Record& record, const MachineMap& map, const Suspect& suspect,
                               Traits of_machine) {
  Circumstances known{std::move(of_machine), devices_of(record, map, suspect)};
  known.traits.insert({"kind:" + suspect.kind, "scope:" + suspect.scope});
  if (suspect.witness != nullptr) known.traits.insert("logged:" + suspect.witness->code);
  add_failures(known, record, suspect);
  add_condition(known, record, suspect);
  add_paths(known.traits, map, suspect);
  Words about_pcie = add_inventory(known, record);
  if (row_applies(known.traits, {"over:pcie"}, {"self"})) known.seen = std::move(about_pcie);
  add_once(known.seen, counter_growth_of(record, known.devices));
  return known;
}

}  // namespace peerproof::core
