#include "core/analysis/compare/inventory.hpp"

#include <charconv>
#include <peerproof/report_keys.hpp>
#include <peerproof/units.hpp>
#include <set>

namespace peerproof::core {
namespace {

// Null unless it is a number above zero: a hypervisor may report zero for a virtual link.
Json amount_of(const Json& value) {
  double number = value.is_number() ? value.get<double>() : 0;
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    std::from_chars(text.data(), text.data() + text.size(), number);
  }
  return number >= 1 && number < 0x1p53 ? Json(static_cast<std::int64_t>(number)) : Json();
}

void read_hops(const Json& hops, bool is_virtual, Hardware& part) {
  if (!hops.is_array() || hops.empty()) return;
  const Json& own = hops.back();
  part[Property::pcie_width] = amount_of(member(own, "width"));
  // An idle link lowers its generation.
  if (member(own, "generation") == member(own, "max_generation")) {
    part[Property::pcie_generation] = amount_of(member(own, "generation"));
  }
  if (is_virtual) return;
  for (std::size_t index = 0; index < hops.size(); ++index) {
    const Json& acs = member(hops[index], "acs_redirect");
    if (acs.is_boolean() && part[Property::acs] != true) part[Property::acs] = acs;
    // The last two hops are the ends of its own link.
    const Json width = index + 2 < hops.size() ? amount_of(member(hops[index], "width")) : Json();
    Json& narrowest = part[Property::uplink_width];
    if (!width.is_null() && (narrowest.is_null() || width < narrowest)) narrowest = width;
  }
}

Hardware read_gpu(const Json& device) {
  Hardware gpu{.id = "gpu" + to_text(member(device, "number")),
               .uuid = text_at(device, "uuid"),
               .pci = text_at(device, "pci"),
               .busy = member(device, "busy") == true};
  const Json& facts = member(device, "facts");
  gpu[Property::model] = or_null(text_at(device, "model"));
  gpu[Property::memory] = amount_of(member(device, "memory_bytes"));
  gpu[Property::power_limit] = amount_of(member(facts, "power_limit_watts"));
  gpu[Property::vbios] = or_null(text_at(facts, "vbios"));
  if (const std::string ecc = text_at(facts, "ecc"); !ecc.empty()) gpu[Property::ecc] = ecc == "on";
  return gpu;
}

void read_description(const Json& description, Inventory& inventory) {
  const Json& facts = member(description, "facts");
  const bool is_virtual = member(description, "virtual_machine") == true;
  // The maker's library could not be asked, so a GPU that shows no links may have some.
  bool is_partial = false;
  for (const auto& fact : facts.items())
    is_partial = is_partial || fact.key().ends_with("_failure");
  std::set<std::string> hardware;
  std::set<std::pair<Json, Json>> branches;
  for (const Json& device : member(description, "devices")) {
    Hardware& gpu = inventory.gpus.emplace_back(read_gpu(device));
    // --loopback shows one GPU several times.
    hardware.insert(gpu.pci.empty() ? gpu.id : gpu.pci);
    branches.emplace(member(device, "numa"), member(device, "switches"));
    // Beside a coherent host link, the PCIe link carries no data.
    if (member(member(device, "facts"), "host_link").is_null())
      read_hops(member(device, "hops"), is_virtual, gpu);
    if (is_partial) continue;
    std::int64_t nvlinks = 0;
    for (const Json& bundle : member(device, "nvlinks")) nvlinks += bundle.value("count", 0);
    gpu[Property::nvlinks] = nvlinks;
  }
  for (const Json& nic : member(description, "nics")) {
    read_hops(member(nic, "hops"), is_virtual,
              inventory.nics.emplace_back(
                  Hardware{.id = text_at(nic, "name"), .pci = text_at(nic, "pci")}));
  }
  for (const Json& link : member(description, "links")) {
    const std::string kind = text_at(link, "kind");
    if (!kind.empty()) ++inventory.pairs[kind.starts_with("NV") ? "NVLink" : kind];
  }
  inventory.branches = branches.size();
  inventory.product = text_at(facts, "product");
  inventory.whole[Property::gpus] = hardware.size();
  // A container with a network of its own sees no NIC at all.
  if (member(description, "live") != true || !inventory.nics.empty()) {
    inventory.whole[Property::nics] = inventory.nics.size();
  }
  inventory.whole[Property::driver] = or_null(text_at(description, "driver"));
  inventory.whole[Property::iommu] = or_null(text_at(description, "iommu"));
}

}  // namespace

bool falls_short(Property property, const Json& value, const Json& reference) {
  if (value.is_null() || reference.is_null()) return false;
  if (info_of(property).kind == PropertyInfo::Kind::state) return value != reference;
  return value.get<double>() <
         reference.get<double>() * (property == Property::memory ? 1 - memory_slack : 1);
}

bool differs(Property property, const Json& value, const Json& reference) {
  const auto [less, more] = std::minmax(value, reference);
  return falls_short(property, less, more);
}

std::string format_property(Property property, const Json& value) {
  if (value.is_string()) return value;
  if (value.is_boolean()) return value == true ? "on" : "off";
  if (property == Property::memory) return format_bytes(value.get<Bytes>());
  if (property == Property::pcie_width || property == Property::uplink_width)
    return "x" + to_text(value);
  return to_text(value) + (property == Property::power_limit ? " W" : "");
}

const Hardware* Inventory::gpu(std::string_view id) const {
  const auto found = std::ranges::find(gpus, id, &Hardware::id);
  return found == gpus.end() ? nullptr : &*found;
}

std::map<std::string, int> Inventory::models() const {
  std::map<std::string, int> counts;
  for (const auto& each : gpus) {
    const Json& model = each[Property::model];
    ++counts[model.is_null() ? "GPU" : model.get<std::string>()];
  }
  return counts;
}

Inventory read_inventory(const Json& report, int node) {
  Inventory inventory;
  for (const Json& description : member(report, keys::inventory)) {
    if (member(description, keys::node) == node) read_description(description, inventory);
  }
  for (const Json& device : member(report, keys::devices)) {
    if (member(device, keys::node) != node) continue;
    Hardware selected = read_gpu(device);
    auto known = std::ranges::find(inventory.gpus, selected.id, &Hardware::id);
    if (known == inventory.gpus.end()) known = inventory.gpus.insert(known, std::move(selected));
    known->selected = true;
  }
  if (inventory.gpus.empty() && member(report, keys::complete) == true)
    inventory.whole[Property::gpus] = 0;
  for (const auto& [name, value] : member(report, keys::environment).items()) {
    if (name.ends_with("VISIBLE_DEVICES") && value.is_string() &&
        split(value.get<std::string>(), ',').size() == inventory.gpus.size()) {
      inventory.may_hide_gpus = true;
    }
  }
  return inventory;
}

}  // namespace peerproof::core
