#include "expected_rate.hpp"

#include "../inventory/checks.hpp"

namespace peerproof::topology {
namespace {

using machine::FarEnd;
using machine::Machine;

// A healthy path has no more latency than this.
constexpr Seconds usual_latency{5e-6};

// The warning is just under half of the line rate; providers' floors lie at 57% and above.
constexpr Thresholds links_alone{0.48, 0.25, true};
// CPUs forward writes between their own ports at half of the line rate or more.
constexpr Thresholds through_one_cpu{0.4, 0.25};
// Between sockets, healthy machines differ severalfold.
constexpr Thresholds across_sockets{0.25, 0.125, false,
                                    "Some healthy machines are this slow between sockets."};
constexpr Thresholds unseen_route{0.25, 0.125, false,
                                  "Part of its route cannot be seen, and may be slower by design."};
constexpr Thresholds host_memory{0.48, 0.125, true, "The host's memory may be what limits it."};
constexpr Thresholds distant_host_memory{0.25, 0.125, false,
                                         "The host's memory may be on another socket."};
constexpr Thresholds within_one_gpu{0.25, 0.25};

// Adds one GPU's side of a path over PCIe. False if the GPU's own link is unknown.
bool pass_through(ExpectedRate& expected, const Machine& machine, int gpu,
                  std::optional<int> peer) {
  const auto hops = machine::hops_towards(machine, gpu, peer);
  if (hops.empty() || machine.virtual_machine != false) expected.is_ceiling = false;
  for (const auto& hop : hops) {
    const auto rate = machine::line_rate(hop);
    if (!rate) expected.is_ceiling = false;
    if (peer && hop.acs_redirect == true) expected.redirecting.push_back(hop.pci);
    // On a tie the hop nearer the GPU is the one to name.
    if (!rate || (expected.line_rate && rate > expected.line_rate)) continue;
    expected.line_rate = rate;
    expected.narrowest = fmt::format(
        "{} at {}", hop.generation ? link_in_words(hop.generation, hop.width) : "PCIe", hop.pci);
  }
  return !hops.empty() && machine::line_rate(hops.back());
}

void forget_rate(ExpectedRate& expected) {
  expected.line_rate.reset();
  expected.narrowest.clear();
}

bool has_hidden_nvlinks(const Machine& machine, int gpu) {
  return machine::nvlinks_to(machine.gpus.at(gpu), FarEnd::unknown) > 0;
}

ExpectedRate host_rate_of(const Machine& machine, int number, const char* kind) {
  const auto& gpu = machine.gpus.at(number);
  if (machine::has_coherent_host_link(gpu)) return {kind};
  ExpectedRate expected{.kind = kind, .thresholds = host_memory, .is_ceiling = true};
  if (!pass_through(expected, machine, number, std::nullopt)) forget_rate(expected);
  // Where the far end is hidden, the link may lead to the CPU.
  if (has_hidden_nvlinks(machine, number)) expected.is_ceiling = false;
  if (gpu.facts.contains(distant_memory_fact)) {
    expected.thresholds = distant_host_memory;
    expected.comparison_key = gpu.place.numa ? std::to_string(*gpu.place.numa) : gpu.place.pci;
  }
  return expected;
}

ExpectedRate staged_rate_of(const Machine& machine, int src, int dst) {
  const auto up = host_rate_of(machine, src, "staged");
  const auto down = host_rate_of(machine, dst, "staged");
  // The second leg reads memory near the sender.
  const bool is_distant =
      !up.comparison_key.empty() || machine::link_kind(machine, src, dst) == "SYS";
  ExpectedRate expected{.kind = "staged",
                        .comparison_key = fmt::format("{} {} {}", up.comparison_key,
                                                      down.comparison_key, is_distant)};
  if (!up.line_rate || !down.line_rate) return expected;
  expected.narrowest = fmt::format("{}, then {}", up.narrowest, down.narrowest);
  expected.line_rate = 1 / (1 / *up.line_rate + 1 / *down.line_rate);
  expected.thresholds = is_distant ? distant_host_memory : host_memory;
  return expected;
}

ExpectedRate nvlink_rate_of(const Machine& machine, int src, int dst, int links) {
  ExpectedRate expected{
      .kind = kind_in_words(machine, src, dst), .thresholds = links_alone, .is_nvlink = true};
  if (const auto each =
          std::min(machine.gpus.at(src).nvlink_rate, machine.gpus.at(dst).nvlink_rate)) {
    expected.line_rate = links * *each;
    expected.narrowest = fmt::format("{} x {} of {}", links, machine.fabric, format_rate(*each));
    expected.is_ceiling = true;
  }
  return expected;
}

ExpectedRate pcie_rate_of(const Machine& machine, int src, int dst) {
  const auto kind = machine::link_kind(machine, src, dst);
  const bool may_be_bridged =
      machine.facts.contains("nvml_failure") ||
      (has_hidden_nvlinks(machine, src) && has_hidden_nvlinks(machine, dst));
  ExpectedRate expected{.kind = kind_in_words(machine, src, dst), .is_ceiling = !may_be_bridged};
  const bool knows_sender = pass_through(expected, machine, src, dst);
  if (!pass_through(expected, machine, dst, src) || !knows_sender) forget_rate(expected);

  const bool shares_switch = is_within_switch(kind);
  const bool is_seen = !kind.empty() && machine.virtual_machine != true;
  expected.thresholds = !is_seen        ? unseen_route
                        : shares_switch ? links_alone
                        : kind == "SYS" ? across_sockets
                                        : through_one_cpu;
  // Any other path goes by way of the CPU in any case.
  if (!shares_switch) expected.redirecting.clear();

  const auto unordered = [](int a, int b) {
    return fmt::format("{} {}", std::min(a, b), std::max(a, b));
  };
  if (may_be_bridged || !is_seen) {
    // Pairs that look alike may be joined quite differently, so each is like only its reverse.
    expected.comparison_key = unordered(src, dst);
  } else if (kind == "SYS") {
    // Two NUMA nodes may be parts of one socket, or be several hops apart.
    expected.comparison_key = unordered(machine.gpus.at(src).place.numa.value_or(-1),
                                        machine.gpus.at(dst).place.numa.value_or(-1));
  }
  return expected;
}

ExpectedRate path_rate_of(const Machine& machine, std::optional<int> src, std::optional<int> dst,
                          bool is_staged) {
  if (!src) return host_rate_of(machine, dst.value_or(0), "host to GPU");
  if (!dst) return host_rate_of(machine, *src, "GPU to host");
  if (src == dst) return {"local"};
  if (is_staged) return staged_rate_of(machine, *src, *dst);
  if (machine::link_kind(machine, *src, *dst) == "X") {
    return {.kind = "loopback", .thresholds = within_one_gpu};
  }
  const int links = machine::nvlinks_between(machine, *src, *dst);
  return links > 0 ? nvlink_rate_of(machine, *src, *dst, links) : pcie_rate_of(machine, *src, *dst);
}

}  // namespace

ExpectedRate expected_rate_of(const Machine& machine, std::optional<int> src,
                              std::optional<int> dst, bool is_staged) {
  auto expected = path_rate_of(machine, src, dst, is_staged);
  const auto model = [&](std::optional<int> end) { return end ? machine.gpus.at(*end).model : ""; };
  expected.comparison_key += fmt::format("\n{}\n{}\n{}\n{:.3g}", model(src), model(dst),
                                         expected.kind, expected.line_rate.value_or(0));
  return expected;
}

double healthy_rate(double line_rate, Bytes size, std::optional<Seconds> latency) {
  const auto bytes = static_cast<double>(size);
  const Seconds start = std::min(latency.value_or(usual_latency), usual_latency);
  return bytes / (start.count() + bytes / (usual_share_of_line_rate * line_rate));
}

std::optional<double> sustained_rate(Bytes size, Seconds time, std::optional<Seconds> latency,
                                     bool is_large) {
  // A smaller copy also takes this long to get up to speed, at the very most.
  constexpr Seconds longest_ramp{20e-6};
  constexpr double latency_noise = 1.25;
  if (!is_large && (size < 64_KiB || !latency)) return std::nullopt;
  const Seconds own = latency.value_or(usual_latency);
  // Latency may account for at most half of a large copy's time.
  const Seconds start = is_large ? std::min(own, std::max(usual_latency, time / 2))
                                 : own * latency_noise + longest_ramp;
  return static_cast<double>(size) / std::max(time - start, Seconds(1e-9)).count();
}

}  // namespace peerproof::topology
