// What the readers keep of the files, until the rules judge it.
#pragma once

#include <map>
#include <peerproof/evidence/nvlink.hpp>
#include <peerproof/evidence/tally.hpp>
#include <peerproof/paste/cleaner.hpp>
#include <set>
#include <unordered_set>

namespace peerproof::triage {

// A line with its place, as "FILE'S INDEX:LINE:TEXT". The SDK's rules carry it as their `lines`.
using Citation = std::string;
using Citations = std::vector<Citation>;

// What one line says about which GPU is which.
struct GpuName {
  std::optional<int> number;  // As nvidia-smi counts.
  std::string pci;
  std::string uuid;
  std::string model;
  std::string serial;

  auto operator<=>(const GpuName&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct PcieLink {
  double speed = 0;  // In GT/s.
  int width = 0;
  Citation line;
};

// A GPU or a bridge.
struct PciDevice {
  bool is_gpu = false;
  bool has_c2c = false;  // Its PCIe link then carries no data.
  bool is_switch_port = false;
  std::optional<std::pair<int, int>> buses;  // The first and the last below a bridge.
  std::map<int, evidence::AddressRange> bars;
  PcieLink supported;
  PcieLink current;
  // Each is empty unless a line says so.
  Citation lost;
  Citation redirects;
  Citation uncorrected_error;
  Citation unassigned_bar;
};

struct NvLinkPort {
  std::optional<bool> is_active;
  Citation state_line;
  std::string far_pci;
  std::optional<int> far_link;
  evidence::Counts counts;
  std::map<std::string, Citation> count_lines;
};

struct NvLinkGpu {
  std::map<int, NvLinkPort> ports;
  Citation all_inactive;
};

// The table of `nvidia-smi topo -m`.
struct TopologyTable {
  std::string text;
  Citations rows;  // The GPUs'.
};

// What nvidia-smi says is wrong with one GPU.
struct GpuTrouble {
  const pp_finding_code* code = nullptr;
  const char* action = nullptr;
  Citation line;
};

struct HostEvidence {
  std::set<GpuName> names;
  std::map<std::string, PciDevice> pci;
  std::map<int, NvLinkGpu> nvlinks;  // By number; -1 where the paste begins below the GPU's line.
  TopologyTable topology;
  std::map<std::pair<std::string, std::string>, GpuTrouble> troubles;  // By address and words.
  // One for each section of each file: a restart in one log clears nothing in another.
  std::map<std::size_t, evidence::Tally> logs;
  Citation unplaced_redirect;

  // Where the readers are in this host's output, which may be interleaved with other hosts'.
  struct Position {
    std::size_t section = 0;
    PciDevice* device = nullptr;
    bool is_in_listing = false;  // Below a device's first line, whether or not it is kept.
    bool has_acs_line = false;
    bool has_link_line = false;
    int nvlink_gpu = -1;
    std::string queried_pci;
    bool is_in_table = false;
  } at;
};

// Lines of one meaning in a job's log.
struct Sightings {
  std::uint64_t count = 0;
  std::string detail;  // What the pattern captured in the first.
  Citations lines;
};

struct NetworkFailure {
  std::string host;
  std::string peer;
  int status = 0;  // An ibv_wc_status.

  auto operator<=>(const NetworkFailure&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Of all runs of nccl-tests in the files.
struct TestRuns {
  Sightings wrong_rows;
  Sightings failed;
  Sightings unvalidated;
  std::uint64_t begun = 0;
  std::uint64_t ended = 0;
  bool has_checked_row = false;
  bool has_row = false;
  std::optional<int> highest_rank;
  std::optional<bool> counts_wrong_values;  // Old releases print the largest deviation instead.
};

struct Evidence {
  static constexpr Bytes max_kept = 32_MiB;

  // The line that is being read.
  std::size_t file = 0;
  std::size_t section = 0;
  paste::Line line;

  std::map<std::string, HostEvidence, std::less<>> hosts;
  std::set<std::size_t> earlier_boots;  // Sections.
  std::unordered_set<std::size_t> distinct_events;
  std::map<std::size_t, Sightings> job_lines;  // By the index of their rule.
  std::map<NetworkFailure, Sightings> network_failures;
  TestRuns tests;
  bool lacks_capabilities = false;  // lspci ran without root.
  Bytes kept = 0;

  // Whether there is room for one more thing. Nothing is stored without asking.
  [[nodiscard]] bool may_keep(Bytes size);
  [[nodiscard]] bool is_full() const { return kept > max_kept; }

  // The entry of a map, which is made if there is room. Else null.
  template <typename Map, typename Key>
  auto entry(Map& map, const Key& key, Bytes size) -> decltype(&map.begin()->second) {
    if (const auto found = map.find(key); found != map.end()) return &found->second;
    return may_keep(size) ? &map[typename Map::key_type(key)] : nullptr;
  }

  // Of the current line. Null if there is no room.
  HostEvidence* host();
  // The same, but never a new one.
  HostEvidence* known_host();
  [[nodiscard]] Citation cite() const;
  void note(Sightings& sightings, std::string_view detail = {}) const;
  void learn(GpuName name);
};

// Short, and unable to drive a terminal.
std::string plain_text(std::string_view text, std::size_t longest);

// "0000:3b:00.0", also from "3B:00.0" and from an Xid's "0000:3b:00". Empty if it is no address.
std::string full_address(std::string_view text);

}  // namespace peerproof::triage
