// What lspci shows on the GPUs' paths. A GPU's link speed says nothing: it drops at idle.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <peerproof/text.hpp>

#include "rules.hpp"

namespace peerproof::triage {
namespace {

using evidence::finding_of;

// One link: the device at its lower end, and the port above if the listing has it.
struct Link {
  const PciDevice* end;
  const PciDevice* port;
  std::string name;
  bool is_narrower_than_others;
};

std::optional<Conclusion> judge_width(const Link& link, const std::string& id) {
  const PcieLink& now = link.end->current;
  const bool knows_port = link.port != nullptr && link.port->supported.width > 0;
  const PcieLink& own = link.end->supported;
  const PcieLink& above = knows_port ? link.port->supported : own;
  const int width = std::min(own.width, above.width);
  // A hypervisor makes up links of width 0.
  if (now.width == 0 || now.width >= width) return std::nullopt;
  Conclusion conclusion{
      finding_of(
          code::narrow_link,
          fmt::format("The link of {} runs at x{}, and {} x{}.", link.name, now.width,
                      knows_port ? "both of its ends support" : "the device supports", width),
          id, id),
      "",
      {own.line, now.line}};
  Finding& finding = conclusion.finding;
  const bool is_quarter = 4 * now.width <= width;
  const bool is_awake = now.speed >= std::min(own.speed, above.speed);
  if (!is_awake) finding.message += " Some links narrow at idle.";
  if (is_quarter && is_awake && knows_port) {
    finding.severity = PP_SEVERITY_FAULT;
    finding.action = PP_ACTION_SERVICE;
  } else if (!is_quarter && !(knows_port && link.is_narrower_than_others)) {
    evidence::lower_to(finding, PP_SEVERITY_NOTE);
  }
  return conclusion;
}

class PciJudge {
 public:
  PciJudge(const HostEvidence& host, Conclusions& out) : host_(host), out_(out) {
    for (const auto& [pci, device] : host.pci) {
      if (device.is_gpu) widest_ = std::max(widest_, device.current.width);
    }
  }

  void judge_gpu(const std::string& pci, const std::string& id) {
    const PciDevice& gpu = host_.pci.at(pci);
    if (!gpu.lost.empty()) {
      return add(code::gpu_lost, id, "reads as all ones: it is off the bus", gpu.lost);
    }
    if (!gpu.unassigned_bar.empty())
      add(code::no_bar, id, "has a BAR without an address", gpu.unassigned_bar);
    std::vector<std::string> path = ports_above(host_, pci);
    path.push_back(pci);
    for (auto hop = std::ssize(path) - 1; hop >= 0; --hop) {
      if (!judged_.insert(path[hop]).second) continue;
      const PciDevice& device = host_.pci.at(path[hop]);
      const bool is_own = path[hop] == pci;
      const std::string name = is_own ? id : fmt::format("the port {} above {}", path[hop], id);
      // Counted from the GPU, each two hops are the ends of one link.
      if ((std::ssize(path) - hop) % 2 == 1 && !gpu.has_c2c && (is_own || device.is_switch_port)) {
        const Link link{&device, hop > 0 ? &host_.pci.at(path[hop - 1]) : nullptr, name,
                        is_own && gpu.current.width < widest_};
        if (auto narrow = judge_width(link, id)) out_.push_back(*std::move(narrow));
      }
      if (!device.uncorrected_error.empty()) {
        const auto message = fmt::format("An uncorrected PCIe error is recorded at {}.", name);
        out_.push_back(
            {finding_of(evidence::code::aer, message, id, id), "", {device.uncorrected_error}});
      }
      if (!is_own && !device.redirects.empty()) redirecting_.push_back(path[hop]);
    }
  }

  void judge_redirects(bool has_gpus) {
    constexpr std::size_t most_named = 8;
    Citations lines;
    for (const auto& [pci, device] : host_.pci) {
      if (!has_gpus && !device.redirects.empty()) redirecting_.push_back(pci);
    }
    std::ranges::sort(redirecting_);
    const std::size_t count = redirecting_.size();
    redirecting_.resize(std::min(count, most_named));
    for (std::size_t index = 0; index < std::min<std::size_t>(count, 2); ++index) {
      lines.push_back(host_.pci.at(redirecting_[index]).redirects);
    }
    if (count > 0) {
      const auto message =
          fmt::format("ACS redirect is on at {} {}: {}{}.", counted(count, "port"),
                      has_gpus ? "on the GPUs' paths" : "that may be on no GPU's path",
                      fmt::join(redirecting_, ", "), count > most_named ? " and more" : "");
      out_.push_back({finding_of(code::acs, message), "", lines});
    } else if (!host_.unplaced_redirect.empty()) {
      out_.push_back(
          {finding_of(code::acs, "ACS redirect is on at a port that the listing does not name."),
           "",
           {host_.unplaced_redirect}});
    }
  }

 private:
  void add(const pp_finding_code& code, const std::string& id, const char* words,
           const Citation& line) {
    out_.push_back({finding_of(code, fmt::format("{} {}.", id, words), id, id), "", {line}});
  }

  const HostEvidence& host_;
  Conclusions& out_;
  int widest_ = 0;
  std::set<std::string> judged_;
  std::vector<std::string> redirecting_;
};

}  // namespace

std::vector<std::string> ports_above(const HostEvidence& host, const std::string& pci) {
  const std::string domain = pci.substr(0, pci.find(':') + 1);
  const int bus = std::stoi(pci.substr(domain.size()), nullptr, 16);
  std::map<int, std::string> by_first_bus;
  for (auto each = host.pci.lower_bound(domain);
       each != host.pci.end() && each->first.starts_with(domain); ++each) {
    const auto& buses = each->second.buses;
    // A bridge that was given no buses shows 0.
    if (buses && buses->first > 0 && buses->first <= bus && bus <= buses->second &&
        each->first != pci) {
      by_first_bus[buses->first] = each->first;
    }
  }
  std::vector<std::string> ports;
  ports.reserve(by_first_bus.size());
  for (const auto& [first, port] : by_first_bus) ports.push_back(port);
  // Without the port right above it, the others cannot be paired into links.
  return by_first_bus.contains(bus) ? ports : std::vector<std::string>();
}

void judge_pci(const HostEvidence& host, const Gpus& gpus, Conclusions& out) {
  PciJudge judge(host, out);
  bool has_gpus = false;
  for (const GpuName& gpu : gpus.all()) {
    if (!host.pci.contains(gpu.pci)) continue;
    has_gpus = true;
    judge.judge_gpu(gpu.pci, id_of(gpu));
  }
  judge.judge_redirects(has_gpus);
}

}  // namespace peerproof::triage
