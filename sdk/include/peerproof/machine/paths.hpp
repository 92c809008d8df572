// What lies between two ends of a machine, and how fast its wires are.
#pragma once

#include <optional>
#include <peerproof/machine/machine.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace peerproof::machine {

// "0000:3b:00.0" from any spelling, such as NVML's "00000000:3B:00.0". Empty if it is no address.
std::string normal_pci_address(std::string_view text);
// Orders normal addresses, whose domains may differ in length.
bool pci_before(const std::string& left, const std::string& right);
bool is_network_class(unsigned class_and_subclass);

std::optional<int> gpu_at(const Machine& machine, const std::string& pci);
// Gives a number to each NVLink's far end whose address is that of another of the machine's GPUs.
void resolve_far_ends(Machine& machine);

// From a lane's speed as Linux and NCCL print it: "16.0 GT/s PCIe".
std::optional<int> pcie_generation(std::string_view speed);
// One way, in bytes a second, after the line code.
double pcie_line_rate(int generation, int width);
std::optional<double> line_rate(const Hop& hop);

// From a full chain of hops: a root port, two ports for each switch, and the device.
std::vector<std::string> switches_among(const std::vector<Hop>& hops);

// nvidia-smi's word for a path over PCIe: PIX, PXB, PHB, NODE or SYS. Empty if unknown.
std::string pcie_distance(const Place& a, const Place& b);
std::string nic_distance(const Machine& machine, const Nic& nic, int gpu);

// As on Grace, whose NVLink-C2C carries all data. The GPU's PCIe link is then narrow by design, and
// says nothing of its speed.
bool has_coherent_host_link(const Gpu& gpu);

int nvlinks_to(const Gpu& gpu, FarEnd far_end);
int active_nvlinks(const Gpu& gpu);
// Direct links, or else what both GPUs have towards the NVSwitches.
int nvlinks_between(const Machine& machine, int a, int b);
// CUDA allows a GPU eight peers at once, unless NVSwitches join them.
int usual_peer_limit(const Machine& machine);
// "NV12", or else the distance over PCIe.
std::string link_kind(const Machine& machine, int a, int b);

// The hops of `gpu` that traffic with `peer` (or else the host) passes, root first. A virtual
// machine's bridges are left out: their speeds are made up. A coherent host link passes none.
std::vector<Hop> hops_towards(const Machine& machine, int gpu, std::optional<int> peer);

}  // namespace peerproof::machine
