// What the profile says must exist. The floors for speeds are judged with the matrix.
#include <fmt/ranges.h>

#include <cstdlib>
#include <peerproof/machine/load.hpp>
#include <peerproof/text.hpp>

#include "checks.hpp"

namespace peerproof::topology {
namespace {

// Selected or not, but each piece of hardware once.
int visible_gpus(const machine::Machine& machine) {
  int count = 0;
  for (int gpu = 0; gpu < machine.gpu_count(); ++gpu) {
    bool is_first = true;
    for (int earlier = 0; earlier < gpu; ++earlier) {
      is_first = is_first && machine::link_kind(machine, earlier, gpu) != "X";
    }
    count += is_first ? 1 : 0;
  }
  return count;
}

// `actual` is empty if it cannot be read. `id` is empty for the whole machine.
Finding miss(const std::string& id, const std::string& what, const std::string& actual,
             const std::string& expected) {
  const std::string subject = id.empty() ? what : what + " of " + id;
  return finding_at(id, actual.empty() ? code::unknown : code::unmet,
                    fmt::format("The {} {}; the profile expects {}.", subject,
                                actual.empty() ? "cannot be read" : "is " + actual, expected));
}

void expect_settings_of_gpu(const Node& node, const Device& device, const Case& result) {
  const auto& probe = node.probe();
  auto facts = node.gpu(device).facts;
  const auto id = device.id();
  if (const auto vbios = param::asked_of(probe, param::expect_vbios, device).value_or("");
      !vbios.empty() && lower_case(vbios) != lower_case(facts["vbios"])) {
    result.finding(miss(id, "VBIOS", facts["vbios"], vbios));
  }
  if (const auto ecc = param::asked_of(probe, param::expect_ecc, device)) {
    const char* mode = *ecc ? "on" : "off";
    if (facts["ecc"] != mode) result.finding(miss(id, "ECC", facts["ecc"], mode));
  }
  const std::string& watts = facts["power_limit_watts"];
  if (const auto least = param::asked_of(probe, param::expect_power_limit, device).value_or(0);
      std::strtol(watts.c_str(), nullptr, 10) < least) {
    result.finding(
        miss(id, "power limit", watts.empty() ? "" : watts + " W", fmt::format("{} W", least)));
  }
}

void expect_of_gpu(const Node& node, const Device& device, const Case& result) {
  const auto& probe = node.probe();
  const auto& gpu = node.gpu(device);
  const auto id = device.id();
  if (const auto model = param::asked_of(probe, param::expect_model, device).value_or("");
      lower_case(gpu.model).find(lower_case(model)) == std::string::npos) {
    result.finding(
        finding_at(id, code::unmet,
                   fmt::format("{} is \"{}\"; the profile expects \"{}\".", id, gpu.model, model)));
  }
  if (const auto least = param::asked_of(probe, param::expect_memory, device).value_or(0);
      gpu.memory.value_or(0) < least) {
    result.finding(
        miss(id, "memory", gpu.memory ? format_bytes(*gpu.memory) : "", format_bytes(least)));
  }
  if (const auto links = param::asked_of(probe, param::expect_nvlinks, device).value_or(0);
      machine::active_nvlinks(gpu) < links) {
    const bool readable = !node.machine().facts.contains("nvml_failure");
    result.finding(finding_at(id, readable ? code::unmet : code::unknown,
                              fmt::format("{} shows {} active NVLinks; the profile expects {}.", id,
                                          machine::active_nvlinks(gpu), links)));
  }
  expect_settings_of_gpu(node, device, result);
  if (!probe.get(param::passive) || machine::has_coherent_host_link(gpu)) return;
  const auto own = own_hop(gpu);
  // A link that saves power lowers its generation, and may also drop lanes.
  const bool is_awake = own.width && own.generation && own.generation == own.max_generation;
  for (const auto& finding : unmet_link(probe, device, is_awake ? "runs at" : "supports",
                                        own.max_generation, is_awake ? own.width : own.max_width)) {
    result.finding(finding);
  }
}

void expect_of_machine(const Node& node, const Case& result) {
  const auto& probe = node.probe();
  const auto& here = node.machine();
  const int visible = visible_gpus(here);
  if (const auto count = probe.get(param::expect_gpus); visible < count) {
    result.finding(
        {code::unmet.code, fmt::format("The profile expects {} GPUs, and only {} {} visible.",
                                       count, visible, visible == 1 ? "is" : "are")});
  }
  if (const auto count = probe.get(param::expect_nics); std::ssize(here.nics) < count) {
    // A container with a network of its own sees no NIC at all.
    const bool readable = !here.live || !here.nics.empty();
    result.finding(miss("", "number of NICs", readable ? std::to_string(here.nics.size()) : "",
                        std::to_string(count)));
  }
  const auto expect_one_of = [&](const TextListParam& param, const char* what,
                                 const std::string& actual) {
    auto allowed = probe.get(param);
    std::erase(allowed, "");
    const auto fits = [&](const std::string& each) {
      return (actual + ".").starts_with(each + ".");
    };
    if (allowed.empty() || std::ranges::any_of(allowed, fits)) return;
    result.finding(miss("", what, actual, fmt::to_string(fmt::join(allowed, " or "))));
  };
  expect_one_of(param::expect_driver, "driver", here.driver);
  expect_one_of(param::expect_iommu, "IOMMU", here.iommu);
}

bool is_any_set(const Probe& probe, std::initializer_list<const pp_param*> params) {
  return std::ranges::any_of(params, [&](const auto* each) { return !probe.is_default(*each); });
}

}  // namespace

std::optional<machine::Machine> expected_machine(const Probe& probe) {
  const auto path = probe.get(param::expect_topology_file);
  if (path.empty()) return std::nullopt;
  return machine::read_machine_file(path);
}

void check_expectations(const Node& node) {
  const auto& probe = node.probe();
  const bool passive = probe.get(param::passive);
  if (passive && is_any_set(probe, {&param::expect_peer_access, &param::expect_host_bandwidth,
                                    &param::expect_peer_bandwidth})) {
    probe.skip({.name = "expect-paths"}, "a passive run does not try the paths");
  }
  if (!is_any_set(probe, {&param::expect_gpus, &param::expect_nics, &param::expect_driver,
                          &param::expect_iommu, &param::expect_model, &param::expect_memory,
                          &param::expect_vbios, &param::expect_ecc, &param::expect_power_limit,
                          &param::expect_nvlinks, &param::expect_topology_file}) &&
      !(passive &&
        is_any_set(probe, {&param::expect_pcie_generation, &param::expect_pcie_width}))) {
    return;
  }
  const auto result = probe.begin({.name = "expect"});
  if (!result) return;
  expect_of_machine(node, *result);
  for (const auto& device : node.hardware()) expect_of_gpu(node, device, *result);
  if (const auto promised = expected_machine(probe)) {
    for (const auto& finding : shortfalls(node, *promised)) result->finding(finding);
  }
  result->end();
}

std::vector<Finding> unmet_link(const Probe& probe, const Device& device, const char* verb,
                                std::optional<int> generation, std::optional<int> width) {
  std::vector<Finding> findings;
  const auto compare = [&](const IntListParam& expectation, std::optional<int> actual,
                           const char* what) {
    const auto expected = param::asked_of(probe, expectation, device).value_or(0);
    if (actual.value_or(0) >= expected) return;
    const auto id = device.id();
    findings.push_back(
        actual ? finding_at(id, code::unmet,
                            fmt::format("{} {} PCIe {} {}; the profile expects {}.", id, verb, what,
                                        *actual, expected))
               : finding_at(id, code::unknown,
                            fmt::format("The PCIe {} of {} cannot be read.", what, id)));
  };
  compare(param::expect_pcie_generation, generation, "generation");
  compare(param::expect_pcie_width, width, "width");
  return findings;
}

}  // namespace peerproof::topology
