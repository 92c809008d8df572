#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <peerproof/machine/paths.hpp>

namespace peerproof::machine {
namespace {

constexpr std::array gigatransfers_by_generation{2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};

// Takes a hexadecimal number and the separator after it from the front of `text`.
std::optional<unsigned> take_hex(std::string_view& text, std::string_view separator) {
  unsigned value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  if (error != std::errc{} || !text.starts_with(separator)) return std::nullopt;
  text.remove_prefix(separator.size());
  return value;
}

}  // namespace

std::string normal_pci_address(std::string_view text) {
  const auto domain = take_hex(text, ":");
  const auto bus = take_hex(text, ":");
  const auto device = take_hex(text, ".");
  const auto function = take_hex(text, "");
  if (!domain || !bus || !device || !function || !text.empty()) return {};
  if (*bus > 0xff || *device > 0xff || *function > 0xf) return {};
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", *domain, *bus, *device, *function);
}

bool pci_before(const std::string& left, const std::string& right) {
  return left.size() != right.size() ? left.size() < right.size() : left < right;
}

bool is_network_class(unsigned class_and_subclass) {
  constexpr unsigned network = 0x02;
  constexpr unsigned infiniband = 0x0c06;
  return class_and_subclass >> 8U == network || class_and_subclass == infiniband;
}

std::optional<int> gpu_at(const Machine& machine, const std::string& pci) {
  for (int number = 0; !pci.empty() && number < machine.gpu_count(); ++number) {
    if (machine.gpus[number].place.pci == pci) return number;
  }
  return std::nullopt;
}

void resolve_far_ends(Machine& machine) {
  for (auto& gpu : machine.gpus) {
    for (auto& links : gpu.nvlinks) {
      // Where a hypervisor hides the far end, the driver gives the GPU's own address.
      if (links.pci == gpu.place.pci) {
        links.pci.clear();
        if (links.far_end == FarEnd::gpu) links.far_end = FarEnd::unknown;
      }
      links.gpu = gpu_at(machine, links.pci);
      if (links.gpu) links.far_end = FarEnd::gpu;
    }
  }
}

std::optional<int> pcie_generation(std::string_view speed) {
  double gigatransfers = 0;
  std::from_chars(speed.data(), speed.data() + speed.size(), gigatransfers);
  const auto* found = std::ranges::find(gigatransfers_by_generation, gigatransfers);
  if (found == gigatransfers_by_generation.end()) return std::nullopt;
  return static_cast<int>(found - gigatransfers_by_generation.begin()) + 1;
}

double pcie_line_rate(int generation, int width) {
  const int known = std::clamp(generation, 1, static_cast<int>(gigatransfers_by_generation.size()));
  const double line_code = known <= 2 ? 8.0 / 10 : known <= 5 ? 128.0 / 130 : 242.0 / 256;
  return gigatransfers_by_generation.at(known - 1) * 1e9 / 8 * line_code * width;
}

std::optional<double> line_rate(const Hop& hop) {
  if (!hop.generation || !hop.width) return hop.stated_rate;
  return pcie_line_rate(*hop.generation, *hop.width);
}

std::vector<std::string> switches_among(const std::vector<Hop>& hops) {
  std::vector<std::string> switches;
  for (std::size_t upstream = 1; upstream + 1 < hops.size(); upstream += 2) {
    switches.push_back(hops[upstream].pci);
  }
  return switches;
}

std::string pcie_distance(const Place& a, const Place& b) {
  if (!a.switches.empty() && !b.switches.empty() && a.switches.front() == b.switches.front()) {
    return a.switches == b.switches ? "PIX" : "PXB";
  }
  if (a.numa && b.numa && a.numa != b.numa) return "SYS";
  if (!a.host_bridge.empty() && a.host_bridge == b.host_bridge) return "PHB";
  return a.numa && b.numa ? "NODE" : "";
}

std::string nic_distance(const Machine& machine, const Nic& nic, int gpu) {
  if (!nic.stated_distances.empty()) return nic.stated_distances.at(gpu);
  return pcie_distance(nic.place, machine.gpus.at(gpu).place);
}

int nvlinks_to(const Gpu& gpu, FarEnd far_end) {
  int count = 0;
  for (const auto& links : gpu.nvlinks) count += links.far_end == far_end ? links.count : 0;
  return count;
}

int active_nvlinks(const Gpu& gpu) {
  int count = 0;
  for (const auto& links : gpu.nvlinks) count += links.count;
  return count;
}

int nvlinks_between(const Machine& machine, int a, int b) {
  const auto direct = [&](int from, int to) {
    int count = 0;
    for (const auto& links : machine.gpus.at(from).nvlinks) {
      count += links.gpu == to ? links.count : 0;
    }
    return count;
  };
  if (const int count = std::max(direct(a, b), direct(b, a)); count > 0) return count;
  return std::min(nvlinks_to(machine.gpus.at(a), FarEnd::nvswitch),
                  nvlinks_to(machine.gpus.at(b), FarEnd::nvswitch));
}

int usual_peer_limit(const Machine& machine) {
  const bool switched = std::ranges::all_of(
      machine.gpus, [](const Gpu& gpu) { return nvlinks_to(gpu, FarEnd::nvswitch) > 0; });
  return switched ? std::max(8, machine.gpu_count()) : 8;
}

std::string link_kind(const Machine& machine, int a, int b) {
  const auto stated = machine.stated_kinds.find({std::min(a, b), std::max(a, b)});
  if (stated != machine.stated_kinds.end()) return stated->second;
  if (const int count = nvlinks_between(machine, a, b); count > 0) {
    return fmt::format("NV{}", count);
  }
  return pcie_distance(machine.gpus.at(a).place, machine.gpus.at(b).place);
}

bool has_coherent_host_link(const Gpu& gpu) {
  return gpu.facts.contains("host_link") || nvlinks_to(gpu, FarEnd::cpu) > 0;
}

std::vector<Hop> hops_towards(const Machine& machine, int gpu, std::optional<int> peer) {
  const auto& hops = machine.gpus.at(gpu).place.hops;
  if (hops.empty() || has_coherent_host_link(machine.gpus.at(gpu))) return {};
  const auto device = hops.end() - 1;
  if (machine.virtual_machine.value_or(false)) return {*device};
  auto first = hops.begin();
  if (peer) {
    const auto& others = machine.gpus.at(*peer).place.hops;
    first = std::mismatch(first, device, others.begin(), others.end(),
                          [](const Hop& left, const Hop& right) { return left.pci == right.pci; })
                .first;
  }
  return {first, hops.end()};
}

}  // namespace peerproof::machine
