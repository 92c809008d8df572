// The inventory, as a tree, tables and facts.
#include <fmt/ranges.h>

#include "checks.hpp"

namespace peerproof::topology {
namespace {

using machine::Gpu;
using machine::Hop;
using machine::Place;

using peerproof::or_unknown;

template <typename Value, typename Format>
std::string or_unknown(const std::optional<Value>& value, Format format) {
  return value ? format(*value) : "unknown";
}

std::string yes_or_no(bool value) { return value ? "yes" : "no"; }
std::string decimal(int value) { return std::to_string(value); }

// What a link can do: its speed at idle would mislead.
std::string ability_of(const Hop& hop) {
  const auto generation = hop.max_generation ? hop.max_generation : hop.generation;
  const auto width = hop.max_width ? hop.max_width : hop.width;
  if (!generation && hop.stated_rate) return "PCIe " + format_rate(*hop.stated_rate);
  return generation || width ? link_in_words(generation, width) : "";
}

std::string far_ends_of(const Gpu& gpu) {
  std::vector<std::string> ends;
  for (const auto& links : gpu.nvlinks) {
    const auto end = links.gpu ? fmt::format("gpu{}", *links.gpu)
                               : joined({machine::name_of(links.far_end), links.pci});
    ends.push_back(fmt::format("{} to {}", links.count, end));
  }
  return ends.empty() ? "none seen" : joined(ends, "; ");
}

struct Leaf {
  std::vector<std::string> path;  // The labels above it.
  std::string label;
};

Leaf leaf_at(const Node& node, const Place& place, std::string label) {
  Leaf leaf{{"NUMA node " + or_unknown(place.numa, decimal)}, std::move(label)};
  const bool speeds_are_real = node.machine().virtual_machine != true;
  for (const auto& name : place.switches) {
    const auto hop = std::ranges::find(place.hops, name, &Hop::pci);
    leaf.path.push_back(
        joined({name.starts_with("switch") ? name : "switch " + name,
                hop != place.hops.end() && speeds_are_real ? ability_of(*hop) : ""}));
  }
  return leaf;
}

std::string gpu_label(const Node& node, int number) {
  const auto& gpu = node.machine().gpus[number];
  const int links = machine::active_nvlinks(gpu);
  const bool selected = std::ranges::count(node.devices(), number, &Device::number) > 0;
  return node.id_of(number) + " " +
         joined({gpu.model, gpu.place.pci,
                 gpu.facts.contains("host_link") ? gpu.facts.at("host_link")
                                                 : ability_of(own_hop(gpu)),
                 links == 0 ? "" : fmt::format("{} x {}", links, node.machine().fabric),
                 gpu.busy == true ? "busy" : "", selected ? "" : "not selected"});
}

std::vector<TreeNode> tree_of(const Node& node) {
  const auto& machine = node.machine();
  std::vector<Leaf> leaves;
  leaves.reserve(machine.gpus.size() + machine.nics.size());
  for (int number = 0; number < machine.gpu_count(); ++number) {
    leaves.push_back(leaf_at(node, machine.gpus[number].place, gpu_label(node, number)));
  }
  for (const auto& nic : machine.nics) {
    leaves.push_back(leaf_at(node, nic.place, "NIC " + joined({nic.name, nic.place.pci})));
  }
  // A switch keeps the label that it got first, from a GPU, whose hops are the better known.
  std::map<std::string, std::string> labels;
  for (auto& leaf : leaves) {
    for (auto& label : leaf.path) {
      label = labels.try_emplace(label.substr(0, label.find(',')), label).first->second;
    }
  }
  std::ranges::stable_sort(leaves, {}, &Leaf::path);
  std::vector<TreeNode> nodes;
  std::vector<std::string> open;
  for (const auto& leaf : leaves) {
    auto depth = std::ranges::mismatch(open, leaf.path).in1 - open.begin();
    for (; depth < std::ssize(leaf.path); ++depth) {
      nodes.push_back({static_cast<int>(depth), leaf.path[depth]});
    }
    nodes.push_back({static_cast<int>(depth), leaf.label});
    open = leaf.path;
  }
  return nodes;
}

Table links_table(const Node& node) {
  const auto& machine = node.machine();
  Table table{.name = "links", .title = "Kinds of link", .columns = {""}, .is_detail = true};
  for (const auto& device : node.devices()) table.columns.push_back(device.id());
  for (const auto& from : node.devices()) {
    auto& row = table.rows.emplace_back(1, Cell{from.id()});
    for (const auto& to : node.devices()) {
      row.push_back({from == to ? "X" : kind_in_words(machine, from.number(), to.number())});
    }
  }
  for (const auto& nic : machine.nics) {
    auto& row = table.rows.emplace_back(1, Cell{nic.name.empty() ? nic.place.pci : nic.name});
    for (const auto& to : node.devices()) {
      row.push_back({or_unknown(machine::nic_distance(machine, nic, to.number()))});
    }
  }
  return table;
}

Table gpus_table(const Node& node) {
  Table table{.name = "gpus",
              .title = "GPUs",
              .columns = {"GPU", "model", "PCI address", "NUMA node", "memory", "BAR1", "NVLinks"},
              .is_detail = true};
  for (const auto& device : node.devices()) {
    const auto& gpu = node.gpu(device);
    table.rows.push_back({{device.id()},
                          {or_unknown(gpu.model)},
                          {or_unknown(gpu.place.pci)},
                          {or_unknown(gpu.place.numa, decimal)},
                          {or_unknown(gpu.memory, format_bytes)},
                          {or_unknown(gpu.bar1, format_bytes)},
                          {far_ends_of(gpu)}});
  }
  return table;
}

}  // namespace

std::string kind_in_words(const machine::Machine& machine, int a, int b) {
  const auto kind = or_unknown(machine::link_kind(machine, a, b));
  return kind.starts_with("NV") && machine.fabric != "NVLink" ? machine.fabric : kind;
}

std::vector<std::pair<std::string, std::string>> facts_of(const Gpu& gpu) {
  std::vector<std::pair<std::string, std::string>> facts{
      {"model", or_unknown(gpu.model)},
      {"uuid", or_unknown(gpu.uuid)},
      {"serial", or_unknown(gpu.serial)},
      {"pci", or_unknown(gpu.place.pci)},
      {"numa", or_unknown(gpu.place.numa, decimal)},
      {"memory", or_unknown(gpu.memory, format_bytes)},
      {"bar1", or_unknown(gpu.bar1, format_bytes)},
      {"busy", or_unknown(gpu.busy, yes_or_no)},
      {"nvlinks", far_ends_of(gpu)}};
  facts.insert(facts.end(), gpu.facts.begin(), gpu.facts.end());
  for (const auto& hop : gpu.place.hops) {
    const bool is_bridge = &hop != &gpu.place.hops.back();
    facts.emplace_back(
        "hop " + hop.pci,
        joined({"now " + link_in_words(hop.generation, hop.width),
                "at most " + link_in_words(hop.max_generation, hop.max_width),
                is_bridge ? "ACS redirect " + or_unknown(hop.acs_redirect, yes_or_no) : ""}));
  }
  return facts;
}

void draw_machine(const Node& node) {
  const auto& probe = node.probe();
  const auto& machine = node.machine();
  probe.fact("driver", or_unknown(machine.driver));
  probe.fact("iommu", or_unknown(machine.iommu));
  probe.fact("virtual_machine", or_unknown(machine.virtual_machine, yes_or_no));
  probe.tree("machine", machine.live ? "The machine" : "The simulated machine", tree_of(node));
  probe.table(gpus_table(node));
  probe.table(links_table(node));
}

}  // namespace peerproof::topology
