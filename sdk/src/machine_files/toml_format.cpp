// peerproof's own description of a machine.
#include <fmt/core.h>

#include <algorithm>
#include <peerproof/machine/paths.hpp>
#include <peerproof/text.hpp>
#include <sstream>

#include "formats.hpp"
#include "toml_health.hpp"

namespace peerproof::machine {
namespace {

constexpr int max_generation = 7;
constexpr int max_width = 32;
constexpr int max_gigabits = 3200;
constexpr int max_noise_percent = 50;
constexpr int max_watts = 100'000;
constexpr int max_count = 1'000'000'000;

class TomlReader {
 public:
  TomlReader(const SourceFile& file, const toml::table& root) : top_(file, root) {}

  Machine read() {
    top_.allow_only({"iommu", "virtual_machine", "acs_redirect", "driver", "peer_access",
                     "no_peer_access", "peer_access_fails", "peer_limit", "defaults", "gpus",
                     "switches", "nvlinks", "nics", "kernel_log", "kernel_log_readable",
                     "peer_memory", "network"});
    if (const auto network = top_.table("network")) read_network(*network);
    machine_.system = read_system(top_);
    machine_.iommu = top_.choice("iommu", {"translating", "passthrough", "off"});
    machine_.virtual_machine = top_.flag("virtual_machine").value_or(false);
    machine_.driver = top_.text("driver");
    const toml::table* defaults = nullptr;
    if (const auto table = top_.table("defaults")) {
      check_gpu_keys(*table);
      defaults = top_.find("defaults")->as_table();
    }
    for (const auto& group : top_.tables("gpus", defaults)) add_gpus(group);
    if (machine_.gpus.empty()) top_.refuse("gpus", "is missing: the file names no GPUs");
    for (const auto& group : top_.tables("nics")) add_nics(group);
    for (const auto& bridge : top_.tables("nvlinks")) add_nvlinks(bridge);
    check_switches_are_used();
    read_peer_access();
    return std::move(machine_);
  }

 private:
  static void check_gpu_keys(const TomlTable& group) {
    group.allow_only({"count",       "model",      "memory",          "free_memory",
                      "bar1",        "busy",       "display",         "numa",
                      "switch",      "generation", "width",           "max_generation",
                      "max_width",   "slot_width", "idle_generation", "nvswitch_links",
                      "nvlink_rate", "counters",   "counter_growth",  "xids",
                      "health",      "aer",        "vbios",           "ecc",
                      "power_limit", "host_link"});
  }

  void add_gpus(const TomlTable& group) {
    check_gpu_keys(group);
    Gpu gpu;
    gpu.model = group.text("model");
    gpu.memory = group.bytes("memory");
    gpu.bar1 = group.bytes("bar1");
    gpu.busy = group.flag("busy").value_or(false);
    if (const auto links = group.integer("nvswitch_links", 0, max_nvlinks); links > 0) {
      gpu.nvlinks.push_back({.far_end = FarEnd::nvswitch, .count = links.value_or(0)});
    }
    if (const auto rate = group.bytes("nvlink_rate")) {
      if (*rate == 0) group.refuse("nvlink_rate", "must be above zero");
      gpu.nvlink_rate = static_cast<double>(*rate);
    }
    gpu.facts = read_facts(group);
    gpu.simulation = read_simulation(group);
    read_gpu_health(group, gpu);
    for (int left = group.integer("count", 1, max_gpus).value_or(1); left > 0; --left) {
      if (machine_.gpu_count() == max_gpus) {
        group.refuse("count", fmt::format("passes the limit of {} GPUs", max_gpus));
      }
      gpu.place = attach(group);
      if (const auto lanes = group.integer("slot_width", 1, max_width)) {
        narrow_slot(gpu.place, *lanes);
      }
      machine_.gpus.push_back(gpu);
    }
  }

  static Facts read_facts(const TomlTable& group) {
    Facts facts;
    if (auto vbios = group.text("vbios"); !vbios.empty()) facts["vbios"] = std::move(vbios);
    if (group.choice("host_link", {"pcie", "c2c"}) == "c2c") facts["host_link"] = "NVLink-C2C";
    if (const auto shown = group.flag("display")) facts["display"] = *shown ? "on" : "off";
    if (const auto ecc = group.flag("ecc")) facts["ecc"] = *ecc ? "on" : "off";
    if (const auto watts = group.integer("power_limit", 1, max_watts)) {
      facts["power_limit_watts"] = std::to_string(*watts);
    }
    return facts;
  }

  static SimulatedErrors read_errors(const TomlTable& owner) {
    return {read_counters(owner, "counters"), read_counters(owner, "counter_growth")};
  }

  static Simulation read_simulation(const TomlTable& group) {
    return {.free_memory = group.bytes("free_memory"),
            .idle_generation = group.integer("idle_generation", 1, max_generation),
            .errors = read_errors(group),
            .xids = group.integers("xids", 1, max_count)};
  }

  void read_network(const TomlTable& table) {
    table.allow_only({"nodes_per_leaf", "noise_percent"});
    SimulatedNetwork& network = machine_.network;
    network.nodes_per_leaf =
        table.integer("nodes_per_leaf", 1, max_count).value_or(network.nodes_per_leaf);
    network.noise = table.integer("noise_percent", 0, max_noise_percent).value_or(0) / 100.0;
  }

  void add_nics(const TomlTable& group) {
    group.allow_only(
        {"count", "numa", "switch", "generation", "width", "port", "counters", "gigabits"});
    for (int left = group.integer("count", 1, max_nics).value_or(1); left > 0; --left) {
      if (machine_.nics.size() == max_nics) {
        group.refuse("count", fmt::format("passes the limit of {} NICs", max_nics));
      }
      machine_.nics.push_back({fmt::format("nic{}", machine_.nics.size()), attach(group), {}});
      Nic& nic = machine_.nics.back();
      nic.gigabits = group.integer("gigabits", 1, max_gigabits).value_or(nic.gigabits);
      read_nic_health(group, nic);
    }
  }

  void add_nvlinks(const TomlTable& bridge) {
    bridge.allow_only({"pairs", "count", "counters", "counter_growth"});
    const int count = bridge.integer("count", 1, max_nvlinks).value_or(1);
    for (const auto& [a, b] : bridge.pairs("pairs", machine_.gpu_count())) {
      if (nvlinks_between(machine_, a, b) > 0) {
        bridge.refuse("pairs", fmt::format("joins GPUs {} and {} a second time", a, b));
      }
      machine_.gpus[a].nvlinks.push_back(
          {FarEnd::gpu, b, machine_.gpus[b].place.pci, count, read_errors(bridge)});
      machine_.gpus[b].nvlinks.push_back({FarEnd::gpu, a, machine_.gpus[a].place.pci, count});
    }
  }

  // Bus numbers rise in the order of the file, which so is PCI order.
  std::string next_address(int device) {
    const int bus = ++last_bus_;
    return fmt::format("{:04x}:{:02x}:{:02x}.0", bus / 256, bus % 256, device);
  }

  static Hop link_of(const TomlTable& table, const Hop& fallback) {
    Hop hop = fallback;
    if (const auto generation = table.integer("generation", 1, max_generation)) {
      hop.generation = hop.max_generation = generation;
    }
    if (const auto width = table.integer("width", 1, max_width)) hop.width = hop.max_width = width;
    if (const auto generation = table.integer("max_generation", 1, max_generation)) {
      hop.max_generation = generation;
    }
    if (const auto width = table.integer("max_width", 1, max_width)) hop.max_width = width;
    return hop;
  }

  // The port above the card has no more lanes than these, whatever the card supports.
  static void narrow_slot(Place& place, int lanes) {
    Hop& card = place.hops.back();
    Hop& port = place.hops.at(place.hops.size() - 2);
    port.max_width = lanes;
    port.width = card.width = std::min(card.width.value_or(lanes), lanes);
  }

  // Hangs a switch or a device below `place`, behind a port of its own.
  void descend(Place& place, Hop link, std::optional<bool> acs_redirect) {
    Hop port = link;
    port.pci = next_address(1);
    port.acs_redirect = acs_redirect;
    place.hops.push_back(port);
    place.pci = link.pci = next_address(0);
    place.hops.push_back(link);
  }

  Place attach(const TomlTable& group) {
    const Hop link = link_of(group, {{}, 4, 16, 4, 16, {}});
    const Hop uplink{{}, link.max_generation, link.max_width, link.max_generation, link.max_width};
    const int numa = group.integer("numa", 0, 1023).value_or(0);
    Place place{.numa = numa, .host_bridge = fmt::format("numa{}", numa)};
    auto acs_redirect = top_.flag("acs_redirect");
    std::istringstream names(group.text("switch"));
    for (std::string name; std::getline(names, name, '/');) {
      const auto settings = switch_settings(name);
      const auto [known, is_new] = switches_.try_emplace(name, place);
      if (is_new) {
        descend(known->second, settings ? link_of(*settings, uplink) : uplink, acs_redirect);
        known->second.switches.push_back(known->second.pci);
      }
      const auto& found = known->second;
      if (found.numa != place.numa || found.switches.size() != place.switches.size() + 1 ||
          !std::equal(place.switches.begin(), place.switches.end(), found.switches.begin())) {
        group.refuse("switch", fmt::format("puts '{}' in two places of the machine", name));
      }
      if (found.switches.size() > max_nesting) {
        group.refuse("switch", fmt::format("nests deeper than the limit of {}", max_nesting));
      }
      place = found;
      if (settings && settings->flag("acs_redirect")) acs_redirect = settings->flag("acs_redirect");
    }
    descend(place, link, acs_redirect);
    return place;
  }

  [[nodiscard]] std::optional<TomlTable> switch_settings(const std::string& name) const {
    const auto all = top_.table("switches");
    const auto settings = all ? all->table(name) : std::nullopt;
    if (settings)
      settings->allow_only({"generation", "width", "max_generation", "max_width", "acs_redirect"});
    return settings;
  }

  void check_switches_are_used() const {
    const auto all = top_.table("switches");
    if (!all) return;
    for (const auto& name : all->keys()) {
      if (!switches_.contains(name)) all->refuse(name, "is a switch that no device is under");
    }
  }

  void read_peer_access() {
    const int count = machine_.gpu_count();
    const auto mode = top_.choice("peer_access", {"all", "none", "same-switch", "fails"});
    for (int a = 0; a < count; ++a) {
      for (int b = 0; b < count; ++b) {
        const auto distance = pcie_distance(machine_.gpus[a].place, machine_.gpus[b].place);
        const bool near =
            distance == "PIX" || distance == "PXB" || nvlinks_between(machine_, a, b) > 0;
        if (mode == "none" || (mode == "same-switch" && !near)) {
          machine_.no_peer_access.emplace(a, b);
        }
        if (mode == "fails") machine_.peer_access_fails.emplace(a, b);
      }
    }
    for (const auto& [a, b] : top_.pairs("no_peer_access", count)) {
      machine_.no_peer_access.insert({{a, b}, {b, a}});
    }
    for (const auto& pair : top_.pairs("peer_access_fails", count)) {
      machine_.peer_access_fails.insert(pair);
    }
    machine_.peer_limit =
        top_.integer("peer_limit", 1, max_gpus).value_or(usual_peer_limit(machine_));
  }

  TomlTable top_;
  Machine machine_;
  std::map<std::string, Place> switches_;
  int last_bus_ = 0x0f;
};

// The parser bounds the nesting of values, but not that of dotted keys.
void check_toml_limits(const SourceFile& file) {
  if (file.text.size() > max_toml_size) {
    file.refuse(fmt::format("larger than the limit of {} for TOML", format_bytes(max_toml_size)));
  }
  constexpr int max_dots = 200;
  std::istringstream lines(file.text);
  std::string line;
  for (std::size_t number = 1; std::getline(lines, line); ++number) {
    if (std::ranges::count(line, '.') > max_dots) {
      file.refuse_at_line(number, fmt::format("passes the limit of {} dots in a line", max_dots));
    }
  }
}

}  // namespace

Machine read_toml(const SourceFile& file) {
  check_toml_limits(file);
  try {
    const auto root = toml::parse(file.text);
    return TomlReader(file, root).read();
  } catch (const toml::parse_error& error) {
    file.refuse_at_line(error.source().begin.line, error.description());
  }
}

}  // namespace peerproof::machine
