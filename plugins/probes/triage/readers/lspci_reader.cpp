// lspci at any verbosity, with or without -nn and -D, whole or after grep.
#include <peerproof/paste/pattern.hpp>

#include "readers.hpp"

namespace peerproof::triage {
namespace {

using paste::Match;
using paste::Pattern;

void begin_device(Evidence& evidence, const Match& heading) {
  static const Pattern gpu(R"re((?x) ^ (?:
      (?:VGA|3D|Display|030[02]) [^:]*+ :[ ] (?:NVIDIA|10de:)
    | (?:Processing[ ]accelerators|Display) [^:]*+ :[ ] Advanced[ ]Micro ))re");
  // By name, or by the device ids that an older lspci shows.
  static const Pattern on_grace(
      R"re(\bG[HB][23]00\b|\bGB10\b|(?:Device |10de:)(?:234[28]|2941|31c2)\b)re");
  const std::string_view description = heading[2];
  const bool is_gpu = gpu.find(description).has_value();
  const bool is_bridge = description.starts_with("PCI bridge") || description.starts_with("0604");
  HostEvidence* host = evidence.host();
  if (host == nullptr) return;
  host->at = {.section = host->at.section, .is_in_listing = true};
  const std::string pci = is_gpu || is_bridge ? full_address(heading[1]) : "";
  if (pci.empty()) return;
  PciDevice* device = host->at.device = evidence.entry(host->pci, pci, 1_KiB);
  if (device == nullptr) return;
  device->is_gpu = is_gpu;
  device->has_c2c = is_gpu && on_grace.find(description).has_value();
  if (description.find("(rev ff)") != std::string_view::npos) device->lost = evidence.cite();
}

Bytes bar_size(const Match& region) {
  constexpr std::string_view prefixes = "KMGT";
  const std::size_t power = region[4].empty() ? 0 : prefixes.find(region[4]) + 1;
  return region.number<Bytes>(3) << (10 * power);
}

// After grep, the lines of devices whose first line was dropped follow too. Only the first counts.
bool is_first(bool& was_seen) { return !std::exchange(was_seen, true); }

void read_detail(Evidence& evidence, HostEvidence& host, const Match& found) {
  const std::string_view what = found.mark;
  PciDevice* device = host.at.device;
  if (what == "acs") {
    const bool is_own = is_first(host.at.has_acs_line) && host.at.is_in_listing;
    if (found[1] != "+" && found[2] != "+") return;
    if (is_own && device != nullptr) device->redirects = evidence.cite();
    if (!host.at.is_in_listing) host.unplaced_redirect = evidence.cite();
  }
  if (device == nullptr) return;
  if (what == "buses") {
    device->buses = {found.number(1, 16), found.number(2, 16)};
  } else if (what == "bar") {
    device->bars[found.number(1)] = {found.number<std::uint64_t>(2, 16), bar_size(found)};
  } else if (what == "no-bar") {
    device->unassigned_bar = evidence.cite();
  } else if (what == "switch") {
    device->is_switch_port = true;
  } else if (what == "supported" && !host.at.has_link_line) {
    device->supported = {found.number<int>(1) + found.number<int>(2) / 10.0, found.number(3),
                         evidence.cite()};
  } else if (what == "current" && is_first(host.at.has_link_line)) {
    device->current = {found.number<int>(1) + found.number<int>(2) / 10.0, found.number(3),
                       evidence.cite()};
  } else if (what == "uncorrected") {
    device->uncorrected_error = evidence.cite();
  } else if (what == "lost") {
    device->lost = evidence.cite();
  }
}

}  // namespace

// Corrected errors and unsupported requests leave their bits set on healthy machines too.
const char* read_lspci_line(Evidence& evidence) {
  static const Pattern line(R"re((?x) ^ \s*+ (?|
      ((?:[\da-f]{4,8}:)? [\da-f]{2}:[01][\da-f]\.[0-7]) [ ]++ ([A-Z\d][^:]{3,70}+:[ ].*) (*:heading)
    | Bus:\s++primary=..,[ ]secondary=(..),[ ]subordinate=(..) (*:buses)
    | Region[ ](\d):[ ]Memory[ ]at[ ]([\da-f]++)[ ] .{0,80}? \[size=(\d++)([KMGT]?)\] (*:bar)
    | Region[ ][01]:[ ]Memory[ ]at[ ]<(?:unassigned|ignored)> (*:no-bar)
    | Capabilities:[ ]\[\w++\][ ]Express[ ]\(v\d\)[ ](?:Up|Down)stream (*:switch)
    | Capabilities:[ ]<access[ ]denied> (*:denied)
    | LnkCap:\s++Port[ ]\#\d++,[ ]Speed[ ](?:(\d++)(?:\.(\d))?)? [^,]*+ ,[ ]Width[ ]x(\d++) (*:supported)
    | LnkSta:\s++Speed[ ](?:(\d++)(?:\.(\d))?)? [^,]*+ ,[ ]Width[ ]x(\d++) (*:current)
    | ACSCtl:\s++SrcValid.[ ]++TransBlk.[ ]++ReqRedir(.)[ ]++CmpltRedir(.) (*:acs)
    | UESta:\s .{0,160}? \b(?:DLP|SDES|TLP|FCP|CmpltTO|RxOF|MalfTLP|ECRC|ACSViol)\+ (*:uncorrected)
    | !!![ ]Unknown[ ]header[ ]type[ ]7f (*:lost) ))re");
  const auto found = line.find(evidence.line.text);
  if (!found) return nullptr;
  if (found->mark == "heading") {
    begin_device(evidence, *found);
  } else if (found->mark == "denied") {
    evidence.lacks_capabilities = true;
  } else if (HostEvidence* host = evidence.host()) {
    read_detail(evidence, *host, *found);
  }
  return "lspci";
}

}  // namespace peerproof::triage
