#include "local_ports.hpp"

#include <peerproof/inventory.h>
#include <peerproof/network.h>
#include <unistd.h>
#include <peerproof/host_name.hpp>

#include <functional>
#include <peerproof/ids.hpp>
#include <peerproof/machine/inventory_json.hpp>
#include <peerproof/machine/paths.hpp>
#include <peerproof/ucx/ports.hpp>
#include <set>

#include "leaves.hpp"
#include "params.hpp"

namespace peerproof::fabric {
namespace {

using Words = std::vector<std::string>;

machine::Machine machine_of(const Probe& probe) {
  const auto* inventory = probe.find_extension<pp_inventory_extension>(PP_INVENTORY_EXTENSION);
  const char* json = nullptr;
  const bool is_known = inventory != nullptr && inventory->describe(inventory, &json) == PP_OK;
  return is_known ? machine::parse_description(json) : machine::Machine{};
}

// The ways by which two ports of one node would avoid the network.
constexpr const char* shortcuts = "sm,self,cuda_ipc";

// The site's UCX_TLS holds, but for the shortcuts.
std::string network_transports() {
  const std::string inherited = variable("UCX_TLS");
  if (inherited.starts_with('^')) return inherited + "," + shortcuts;
  const Words avoided = split("sm,shm,mm,posix,sysv,cma,knem,xpmem,self,cuda_ipc", ',');
  Words kept;
  for (const std::string& name : split(inherited, ',')) {
    if (std::ranges::count(avoided, name) == 0) kept.push_back(name == "cuda" ? "cuda_copy" : name);
  }
  const bool allows_all = kept.empty() || std::ranges::count(kept, "all") != 0;
  return allows_all ? std::string("^") + shortcuts : joined(kept, ",");
}

bool is_left_out_by_site(const ucx::RdmaPort& port) {
  const std::string listed = variable("UCX_NET_DEVICES");
  if (listed.empty() || listed == "all") return false;
  const bool excludes = listed.starts_with('^');
  return excludes == std::ranges::any_of(split(listed.substr(excludes ? 1 : 0), ','),
                                         [&](const auto& name) { return port.is_named(name); });
}

// What a NIC's slot could carry, had its link trained as high as both of its ends allow.
double slot_rate(const machine::Nic& nic, double port_rate) {
  for (machine::Hop hop : nic.place.hops) {
    if (hop.max_generation) hop.generation = hop.max_generation;
    if (hop.max_width) hop.width = hop.max_width;
    port_rate = std::min(port_rate, machine::line_rate(hop).value_or(port_rate));
  }
  return port_rate;
}

class PortFinder {
 public:
  explicit PortFinder(const Probe& probe)
      : probe_(probe),
        named_(probe.get(params::interfaces)),
        machine_(machine_of(probe)),
        root_(variable("PEERPROOF_SYSROOT") + "/"),
        next_number_(static_cast<int>(machine_.nics.size())) {
    found_.host = host_name();
    for (const Device& device : probe.devices()) {
      if (device.info().node == probe.run().node) gpus_.emplace_back(device, 0);
    }
  }

  LocalPorts find() && {
    const auto* network = probe_.find_extension<pp_network_extension>(PP_NETWORK_EXTENSION);
    const bool is_simulated = network != nullptr && network->ports != nullptr;
    for (const pp_port* const* each = is_simulated ? network->ports : nullptr;
         each != nullptr && *each != nullptr; ++each) {
      add_simulated(**each);
    }
    // A simulated machine touches the host's real ports only if they are named.
    if (!is_simulated || (!named_.empty() && found_.ports.empty())) add_real();
    return std::move(found_);
  }

 private:
  // Notes which names fit.
  template <typename Test>
  bool is_named(Test fits) {
    Words fitting = named_;
    std::erase_if(fitting, std::not_fn(fits));
    for (const std::string& name : fitting) add_once(found_.names_found, name);
    return !fitting.empty();
  }

  void add_simulated(const pp_port& simulated) {
    const std::string name = "nic" + std::to_string(simulated.nic);
    found_.choices.push_back(name);
    if (!is_named([&](const auto& word) { return word == name; }) && !named_.empty()) return;
    add({.nic = simulated.nic,
         .name = name,
         .leaf_name = simulated.leaf,
         .make = Make::simulated,
         .state = simulated.state,
         .is_in_use = true,
         .is_required = true,
         .rate = simulated.bytes_per_second},
        {"lo", "tcp"});
  }

  void add_real() {
    const auto interfaces = ucx::usable_interfaces();
    for (const ucx::RdmaPort& port : ucx::rdma_ports(root_ / "sys")) add_rdma(port, interfaces);
    for (const ucx::NetworkInterface& each : interfaces) {
      found_.choices.push_back(each.name);
      if (std::ranges::count(found_.names_found, each.name) != 0) continue;
      if (!is_named([&](const auto& word) { return word == each.name; })) continue;
      // Naming TCP alone would also turn off UCX's support for GPU memory.
      add({.nic = next_number_++, .name = each.name, .make = Make::plain, .is_required = true},
          {each.name, std::string("^") + shortcuts});
    }
  }

  void add_rdma(const ucx::RdmaPort& rdma, const std::vector<ucx::NetworkInterface>& interfaces) {
    // A port keeps its number whichever others are chosen.
    const int number = number_of(rdma.pci);
    add_once(found_.choices, rdma.device);
    const bool is_required = is_named([&](const auto& word) { return rdma.is_named(word); });
    if (named_.empty() ? is_left_out_by_site(rdma) : !is_required) return;
    std::error_code absent;
    const bool is_reachable = std::filesystem::exists(root_ / "dev/infiniband", absent);
    add({.nic = number,
         .name = rdma.name,
         .gid = rdma.gid,
         .link_layer = rdma.link_layer,
         .model = rdma.model,
         .make = rdma.is_software ? Make::software : Make::hardware,
         .state = rdma.state,
         .is_in_use = is_required || rdma.is_software || rdma.has_sent || rdma.state != "down",
         .is_required = is_required,
         .rate = rdma.bytes_per_second,
         .obstacle = is_reachable ? "" : "there is no /dev/infiniband here"},
        {rdma.name, network_transports()});
    for (const ucx::NetworkInterface& each : interfaces) {
      if (rdma.is_named(each.name)) found_.ports.back().interface = each.name;
    }
  }

  // Its place in the inventory. What has none, or shares it, comes after those.
  int number_of(const std::string& pci) {
    for (int number = 0; number < std::ssize(machine_.nics) && !pci.empty(); ++number) {
      if (machine_.nics[number].place.pci == pci && numbered_.insert(number).second) return number;
    }
    return next_number_++;
  }

  void add(Port port, ucx::Options options) {
    port.node = probe_.run().node;
    port.id = node_prefix(port.node, probe_.run().node_count) + "nic" + std::to_string(port.nic);
    port.host = found_.host;
    if (port.leaf_name.empty()) {
      port.leaf_name = leaf_in_slurm_address(variable("SLURM_TOPOLOGY_ADDR"),
                                             variable("SLURM_TOPOLOGY_ADDR_PATTERN"));
    }
    const machine::Nic* nic =
        port.nic < std::ssize(machine_.nics) ? &machine_.nics[port.nic] : nullptr;
    port.usable_rate = nic == nullptr ? port.rate : slot_rate(*nic, port.rate);
    const auto distance_to = [&](const Device& gpu) {
      constexpr std::array nearest_first{"PIX", "PXB", "PHB", "NODE", "SYS"};
      const bool is_known = nic != nullptr && gpu.number() < machine_.gpu_count();
      const std::string distance = is_known ? nic_distance(machine_, *nic, gpu.number()) : "";
      return std::ranges::find(nearest_first, distance) - nearest_first.begin();
    };
    auto& [gpu, ports] = *std::ranges::min_element(gpus_, {}, [&](const auto& each) {
      return std::pair(distance_to(each.first), each.second);
    });
    ++ports;
    port.gpu = gpu.id();
    port.gpu_number = gpu.number();
    port.is_gpu_near = distance_to(gpu) <= 1;
    options.survives_errors = true;
    found_.ports.push_back({std::move(port), gpu, std::move(options)});
  }

  const Probe& probe_;
  Words named_;
  machine::Machine machine_;
  std::filesystem::path root_;
  int next_number_;
  std::set<int> numbered_;
  std::vector<std::pair<Device, int>> gpus_;  // With how many ports each has been given.
  LocalPorts found_;
};

}  // namespace

LocalPorts find_local_ports(const Probe& probe) { return PortFinder(probe).find(); }

}  // namespace peerproof::fabric
