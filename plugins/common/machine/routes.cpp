#include "plugins/common/machine/routes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <peerproof/machine/paths.hpp>

namespace peerproof::machine {
namespace {

// Packet headers and flow control take the rest of the line rate.
constexpr double payload_share = 0.85;
constexpr int nominal_generation = 4;
constexpr int nominal_width = 16;
constexpr double c2c_rate = 450e9;
constexpr double memory_rate = 1000e9;
constexpr double socket_link_rate = 64e9;

constexpr Seconds local_latency{1e-6};
constexpr Seconds nvlink_latency{2e-6};
constexpr Seconds pcie_latency{2.5e-6};
constexpr Seconds socket_latency{0.5e-6};

void add_pcie(Route& route, const Machine& machine, int gpu, std::optional<int> peer,
              const char* direction) {
  if (has_coherent_host_link(machine.gpus.at(gpu))) {
    route.resources.push_back({fmt::format("gpu{} {}", gpu, direction), c2c_rate * payload_share});
    return;
  }
  auto hops = hops_towards(machine, gpu, peer);
  if (hops.empty()) hops.emplace_back();
  for (const auto& hop : hops) {
    const bool own = &hop == &hops.back();
    if (!own && !line_rate(hop)) continue;
    const double rate = line_rate(hop).value_or(pcie_line_rate(
        hop.generation.value_or(nominal_generation), hop.width.value_or(nominal_width)));
    route.resources.push_back(
        {own ? fmt::format("gpu{} {}", gpu, direction) : fmt::format("{} {}", hop.pci, direction),
         rate * payload_share});
  }
}

void add_socket_link(Route& route, std::optional<int> from, std::optional<int> to) {
  if (!from || !to || from == to) return;
  route.latency += socket_latency;
  route.resources.push_back({fmt::format("numa{} to numa{}", *from, *to), socket_link_rate});
}

Route nvlink_route(const Machine& machine, int src, int dst) {
  const auto& sender = machine.gpus.at(src);
  const auto& receiver = machine.gpus.at(dst);
  const double link = sender.nvlink_rate.value_or(nominal_nvlink_rate) * payload_share;
  const int out = nvlinks_to(sender, FarEnd::nvswitch);
  const int in = nvlinks_to(receiver, FarEnd::nvswitch);
  if (out > 0 && in > 0) {
    return {nvlink_latency,
            {{fmt::format("gpu{} to nvswitch", src), out * link},
             {fmt::format("nvswitch to gpu{}", dst), in * link}}};
  }
  return {nvlink_latency,
          {{fmt::format("gpu{} to gpu{}", src, dst), nvlinks_between(machine, src, dst) * link}}};
}

}  // namespace

double Route::bytes_per_second() const {
  return std::ranges::min(resources, {}, &Resource::bytes_per_second).bytes_per_second;
}

Route route_between(const Machine& machine, int src, int dst) {
  if (src == dst) return {local_latency, {{fmt::format("gpu{} memory", src), memory_rate}}};
  if (nvlinks_between(machine, src, dst) > 0) return nvlink_route(machine, src, dst);
  Route route{pcie_latency, {}};
  add_pcie(route, machine, src, dst, "up");
  add_socket_link(route, machine.gpus.at(src).place.numa, machine.gpus.at(dst).place.numa);
  add_pcie(route, machine, dst, src, "down");
  return route;
}

Route route_from_host(const Machine& machine, int dst, std::optional<int> host_numa) {
  Route route{pcie_latency, {}};
  add_socket_link(route, host_numa, machine.gpus.at(dst).place.numa);
  add_pcie(route, machine, dst, std::nullopt, "down");
  return route;
}

Route route_to_host(const Machine& machine, int src, std::optional<int> host_numa) {
  Route route{pcie_latency, {}};
  add_pcie(route, machine, src, std::nullopt, "up");
  add_socket_link(route, machine.gpus.at(src).place.numa, host_numa);
  return route;
}

}  // namespace peerproof::machine
