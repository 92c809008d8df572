#include "tests/campaign/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <stdexcept>

namespace peerproof::test {
namespace {

const std::map<std::string, std::string>& codes_by_kind() {
  static const std::map<std::string, std::string> codes{
      {"drop", "data.never-arrived"}, {"mirror", "data.mirror"},   {"zeros", "data.zeros"},
      {"ones", "data.ones"},          {"garbage", "data.garbage"}, {"stale", "data.stale"},
      {"misplace", "data.misplaced"}, {"flip", "data.bit-flip"},   {"truncate", "data.truncated"},
      {"overrun", "data.overrun"},    {"slow", "link.slow"},       {"error", "transfer.error"},
      {"sticky", "transfer.error"},   {"hang", "transfer.hang"},   {"crash", "transfer.crash"}};
  return codes;
}

bool includes(const Words& words, const std::string& word) {
  return std::ranges::find(words, word) != words.end();
}

class Drawing {
 public:
  Drawing(const Field& field, std::uint64_t number, bool is_faulty)
      : field_(field), random_((field.seed << 32U) + 2 * number + (is_faulty ? 1 : 0)) {
    if (is_faulty) choose_kind();
    choose_probe();
    choose_devices();
    if (trial_.probe == "p2p") set_up_p2p();
    if (trial_.probe == "topology") set_up_topology();
    if (trial_.probe == "ddp-broadcast") mechanisms_ = {"collective"};
    if (trial_.probe == "pair-transfer") set_up_pair_transfer();
    if (trial_.probe == "decode-equivalence") set_up_decode();
    if (!field.stall.empty() && kind_ != "hang") set("stall", field.stall);
    if (is_faulty) plant();
  }

  [[nodiscard]] const Trial& trial() const { return trial_; }

 private:
  // The standard's distributions differ between libraries, and a seed must mean the same anywhere.
  std::uint64_t below(std::uint64_t count) { return random_() % count; }
  bool one_in(std::uint64_t count) { return below(count) == 0; }
  std::string any_of(const Words& words) { return words.at(below(words.size())); }

  void add(const Words& arguments) { trial_.arguments = trial_.arguments + arguments; }
  void set(const std::string& key, const std::string& value) {
    add({"--set", fmt::format("{}.{}={}", trial_.probe, key, value)});
  }

  void choose_kind() {
    Words kinds = field_.kinds.empty() ? campaign_kinds() : field_.kinds;
    // Only topology judges speeds, and in loopback there is no link to be slow.
    if (field_.loopback != 0 || !(field_.probes.empty() || includes(field_.probes, "topology"))) {
      std::erase(kinds, "slow");
    }
    if (kinds.empty()) throw std::invalid_argument("slow needs topology on a simulated machine");
    kind_ = any_of(kinds);
  }

  void choose_probe() {
    trial_.probe = !field_.probes.empty() ? any_of(field_.probes)
                   : one_in(3)            ? "p2p"
                                          : any_of(campaign_probes());
    if (kind_ == "slow") trial_.probe = "topology";
    add({trial_.probe, "--profile", "demo", "--seed", std::to_string(below(1000000))});
  }

  void choose_devices() {
    int count = field_.loopback;
    if (count != 0) {
      add({"--loopback", std::to_string(count)});
    } else {
      has_peer_access_ = kind_ == "slow" || !one_in(8);
      count = !has_peer_access_ ? 2 : one_in(3) ? 8 : 4;
      add({"--machine", count == 2 ? "no-p2p-2" : count == 4 ? "pcie-4" : "nvswitch-8"});
    }
    devices_.resize(count);
    std::iota(devices_.begin(), devices_.end(), 0);
    // A slow link shows only beside enough like it.
    if (kind_ == "slow" || one_in(4)) return;
    for (int at = 0; at < count; ++at) std::swap(devices_[at], devices_[below(at + 1)]);
    devices_.resize(std::min<std::size_t>(count, 2 + below(3)));
    add({"--devices", fmt::format("{}", fmt::join(devices_, ","))});
  }

  void set_up_p2p() {
    mechanisms_ = {"copy-push", "copy-pull", "kernel-write", "kernel-read",
                   "ipc",       "vmm",       "signal",       "staged"};
    std::vector<std::uint64_t> sizes(1 + below(3));
    for (auto& size : sizes) size = 1 + below(std::uint64_t{2} << below(20));
    set("sizes", fmt::format("{}", fmt::join(sizes, ",")));
    set("rounds", std::to_string(1 + below(6)));
    smallest_transfer_ = std::ranges::min(sizes);
  }

  void set_up_topology() {
    mechanisms_ = {"copy-push", "kernel-write"};
    if (kind_ != "slow") mechanisms_.emplace_back("collective");
  }

  void set_up_pair_transfer() {
    mechanisms_ = {"ipc", "ucx"};
    // It checks one pair.
    devices_.resize(2);
    smallest_transfer_ = 64;
  }

  void set_up_decode() {
    mechanisms_ = {"copy-push", "staged"};
    set("every_pair", "true");
  }

  void plant() {
    const std::size_t first = below(devices_.size());
    const int src = devices_[first];
    const int dst = devices_[(first + 1 + below(devices_.size() - 1)) % devices_.size()];
    const bool is_device = kind_ != "slow" && one_in(5);
    PlantedFault fault{kind_, fmt::format("gpu{}", src),
                       fmt::format("gpu{}", is_device ? src : dst)};
    std::string text = is_device ? fmt::format("{}:device={}", kind_, src)
                                 : fmt::format("{}:src={},dst={}", kind_, src, dst);
    std::string mechanism = one_in(2) ? any_of(mechanisms_) : "";
    if (!has_peer_access_ && includes(mechanisms_, "staged")) mechanism = "staged";
    if (!mechanism.empty()) text += ",mechanism=" + mechanism;
    if (kind_ == "slow") text += fmt::format(",factor={}", 3 + below(8));
    const bool is_rare = kind_ != "slow" && one_in(2);
    if (is_rare) {
      const std::string key = any_of({"every", "every", "after", "above"});
      text += fmt::format(",{}={}", key, 2 + below(2U << below(key == "above" ? 14 : 5)));
    }
    fault.has_shape = smallest_transfer_ >= 64 && !(is_device && mechanism == "staged") &&
                      (kind_ != "mirror" || trial_.probe == "p2p");
    fault.must_fire = !is_rare && (kind_ == "slow" || (trial_.probe == "p2p" && fault.has_shape));
    fault.may_tie = is_device && devices_.size() == 2;
    add({"--inject", text});
    trial_.fault = fault;
  }

  const Field& field_;
  std::mt19937_64 random_;
  Trial trial_;
  std::string kind_;
  std::vector<int> devices_;
  bool has_peer_access_ = true;
  Words mechanisms_;
  std::uint64_t smallest_transfer_ = 0;  // 0 where it is not known.
};

}  // namespace

Words campaign_probes() {
  return {"p2p", "topology", "ddp-broadcast", "pair-transfer", "decode-equivalence"};
}

Words campaign_kinds() {
  Words kinds;
  for (const auto& [kind, code] : codes_by_kind()) kinds.push_back(kind);
  return kinds;
}

std::string code_of_kind(const std::string& kind) { return codes_by_kind().at(kind); }

Trial draw_healthy(const Field& field, std::uint64_t number) {
  return Drawing(field, number, false).trial();
}

Trial draw_faulty(const Field& field, std::uint64_t number) {
  return Drawing(field, number, true).trial();
}

}  // namespace peerproof::test
