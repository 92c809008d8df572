// The XML that `lstopo FILE.xml` exports, read by hwloc itself.
#include <fmt/core.h>
#include <hwloc.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <peerproof/machine/paths.hpp>
#include <peerproof/xml_text.hpp>

#include "xml_formats.hpp"

namespace peerproof::machine {
namespace {

using HwlocTopology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

// The library trusts these to be there, and follows a null pointer if they are not.
void check_objects(const SourceFile& file, pugi::xml_node parent) {
  for (const auto object : parent.children("object")) {
    const std::string_view type = object.attribute("type").value();
    if (type.empty()) refuse_element(file, object, "has no type");
    const bool has_sets = type != "Bridge" && type != "PCIDev" && type != "OSDev" && type != "Misc";
    for (const char* set : {"cpuset", "complete_cpuset", "nodeset", "complete_nodeset"}) {
      const bool needed = std::string_view(set).ends_with("cpuset") ||
                          !object.attribute("nodeset").empty() ||
                          !object.attribute("gp_index").empty();
      if (has_sets && needed && object.attribute(set).empty()) {
        refuse_element(file, object, fmt::format("of type {:.40} has no {}", type, set));
      }
    }
    check_objects(file, object);
  }
}

HwlocTopology import_topology(const SourceFile& file, pugi::xml_node root) {
  check_objects(file, root);
  // hwloc's built-in parser takes only the layout that hwloc writes, so it gets a clean copy.
  XmlText clean;
  root.print(clean, "", pugi::format_raw);
  const std::string& text = clean.text;

  hwloc_topology_t made = nullptr;
  if (hwloc_topology_init(&made) != 0) throw std::bad_alloc();
  HwlocTopology topology(made, hwloc_topology_destroy);
  hwloc_topology_set_io_types_filter(made, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_flags(made, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  if (hwloc_topology_set_xmlbuffer(made, text.c_str(), static_cast<int>(text.size()) + 1) == 0 &&
      hwloc_topology_load(made) == 0) {
    return topology;
  }
  const auto version = root.attribute("version");
  if (version.as_int() > HWLOC_VERSION_MAJOR) {
    refuse_element(
        file, root,
        fmt::format("has version {:.20}, which is too new for the linked hwloc {}; export "
                    "it again with `lstopo --export-xml-flags v2 FILE.xml`",
                    version.value(), HWLOC_VERSION));
  }
  refuse_element(file, root, "is not an export that hwloc accepts; HWLOC_XML_VERBOSE=1 says why");
}

std::string address_of(const hwloc_obj_attr_u::hwloc_pcidev_attr_s& pci) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func);
}

Hop exported_hop(const hwloc_obj_attr_u::hwloc_pcidev_attr_s& pci) {
  Hop hop{.pci = address_of(pci)};
  // An export holds the speed of the moment, and an idle link rests at generation 1.
  const double rate = static_cast<double>(pci.linkspeed) * 1e9;
  const bool idle = rate <= pcie_line_rate(1, 16) && std::fmod(rate, pcie_line_rate(1, 1)) == 0;
  if (!idle && rate >= pcie_line_rate(1, 1) && rate <= pcie_line_rate(7, 32))
    hop.stated_rate = rate;
  return hop;
}

Place exported_place(hwloc_topology_t topology, hwloc_obj_t device) {
  Place place{.pci = address_of(device->attr->pcidev),
              .hops = {exported_hop(device->attr->pcidev)}};
  for (const auto* above = device->parent; above->type == HWLOC_OBJ_BRIDGE; above = above->parent) {
    const auto& bridge = above->attr->bridge;
    if (bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI) {
      place.hops.insert(place.hops.begin(), exported_hop(bridge.upstream.pci));
    } else {
      place.host_bridge = fmt::format("{:04x}:{:02x}", bridge.downstream.pci.domain,
                                      bridge.downstream.pci.secondary_bus);
    }
  }
  place.switches = switches_among(place.hops);
  const auto* nodes = hwloc_get_non_io_ancestor_obj(topology, device)->nodeset;
  if (hwloc_bitmap_weight(nodes) == 1) place.numa = hwloc_bitmap_first(nodes);
  return place;
}

// The first value that the system's devices below a PCI function give for one of the names.
std::string info_of(hwloc_obj_t device, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    for (auto* child = device->io_first_child; child != nullptr; child = child->next_sibling) {
      if (const char* value = hwloc_obj_get_info_by_name(child, name)) return value;
    }
  }
  return {};
}

Gpu exported_gpu(hwloc_topology_t topology, hwloc_obj_t device) {
  Gpu gpu{.model = info_of(device, {"GPUModel"}),
          .uuid = info_of(device, {"NVIDIAUUID", "AMDUUID"}),
          .serial = info_of(device, {"NVIDIASerial", "AMDSerial"}),
          .place = exported_place(topology, device)};
  if (gpu.model.empty()) {
    gpu.model = pci_id_as_model(device->attr->pcidev.vendor_id, device->attr->pcidev.device_id);
  }
  const auto kibibytes = info_of(device, {"CUDAGlobalMemorySize", "RSMIVRAMSize"});
  if (const Bytes size = std::strtoull(kibibytes.c_str(), nullptr, 10) * 1_KiB; size > 0) {
    gpu.memory = size;
  }
  return gpu;
}

Nic exported_nic(hwloc_topology_t topology, hwloc_obj_t device) {
  Nic nic{.place = exported_place(topology, device)};
  // A card's RDMA name, such as mlx5_0, comes after those of its interfaces.
  for (auto* child = device->io_first_child; child != nullptr; child = child->next_sibling) {
    if (child->name != nullptr) nic.name = child->name;
  }
  return nic;
}

// A matrix names a GPU by the system's device below it.
std::string matrix_address(hwloc_obj_t object) {
  if (object->type == HWLOC_OBJ_OS_DEVICE) object = object->parent;
  return object->type == HWLOC_OBJ_PCI_DEVICE ? address_of(object->attr->pcidev) : "";
}

// hwloc gives only the sum over a bundle, in MB/s, of links that it rates at 20, 25 or 50 GB/s.
void count_nvlinks(Gpu& gpu) {
  constexpr int most_links_of_a_gpu = 18;
  const int sum = active_nvlinks(gpu);
  const bool all_of_25 =
      std::ranges::all_of(gpu.nvlinks, [](const NvLinks& links) { return links.count % 25 == 0; });
  const int each = !all_of_25 ? 20 : sum / 25 > most_links_of_a_gpu ? 50 : 25;
  for (auto& links : gpu.nvlinks) links.count = std::clamp(links.count / each, 1, max_nvlinks);
  if (sum > 0) gpu.nvlink_rate = each * 1e9;
}

// Leaves each bundle's bandwidth, in GB/s, as its count.
bool add_links_of_matrix(hwloc_topology_t topology, const char* name, Machine& machine) {
  unsigned found = 1;
  hwloc_distances_s* matrix = nullptr;
  if (hwloc_distances_get_by_name(topology, name, &found, &matrix, 0) != 0 || found == 0) {
    return false;
  }
  for (unsigned from = 0; from < matrix->nbobjs; ++from) {
    const auto gpu = gpu_at(machine, matrix_address(matrix->objs[from]));
    for (unsigned to = 0; gpu && to < matrix->nbobjs; ++to) {
      const auto megabytes = matrix->values[std::size_t{from} * matrix->nbobjs + to];
      if (to == from || megabytes == 0) continue;
      const auto type = matrix->objs[to]->type;
      const auto far_end = type == HWLOC_OBJ_OS_DEVICE    ? FarEnd::gpu
                           : type == HWLOC_OBJ_PCI_DEVICE ? FarEnd::nvswitch
                                                          : FarEnd::cpu;
      machine.gpus[*gpu].nvlinks.push_back(
          {far_end, std::nullopt, matrix_address(matrix->objs[to]),
           static_cast<int>(std::min<hwloc_uint64_t>(megabytes / 1000, 100'000))});
    }
  }
  hwloc_distances_release(topology, matrix);
  return true;
}

}  // namespace

Machine read_hwloc_xml(const SourceFile& file, pugi::xml_node root) {
  const auto owner = import_topology(file, root);
  auto* topology = owner.get();
  Machine machine;
  for (auto* device = hwloc_get_next_pcidev(topology, nullptr); device != nullptr;
       device = hwloc_get_next_pcidev(topology, device)) {
    const auto& pci = device->attr->pcidev;
    if (pci.vendor_id != 0 && is_gpu(pci.class_id >> 8U, pci.vendor_id)) {
      machine.gpus.push_back(exported_gpu(topology, device));
    } else if (is_network_class(pci.class_id)) {
      machine.nics.push_back(exported_nic(topology, device));
    }
  }
  if (machine.gpus.empty()) {
    file.refuse("names no GPUs: export it with PCI devices, as `lstopo --whole-io FILE.xml` does");
  }
  if (add_links_of_matrix(topology, "NVLinkBandwidth", machine)) {
    for (auto& gpu : machine.gpus) count_nvlinks(gpu);
  } else if (add_links_of_matrix(topology, "XGMIBandwidth", machine)) {
    // Its figures are placeholders: they say only that a link is there.
    machine.fabric = "XGMI";
    for (auto& gpu : machine.gpus) {
      for (auto& links : gpu.nvlinks) links.count = 1;
    }
  }
  return machine;
}

}  // namespace peerproof::machine
