// Starts UCX on the chosen interface, and learns what it can carry.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <peerproof/ucx/module.hpp>
#include <peerproof/ucx/progress.hpp>

#include "ucx_connection.hpp"

namespace peerproof::pair {
namespace {

class UcxTransport : public Transport {
 public:
  UcxTransport(const DeviceSession& gpu, const Settings& settings, const Capacity& capacity)
      : gpu_(gpu), staging_(settings.staging), capacity_(capacity) {
    try {
      const auto& entry = ucx::load_module(gpu.probe);
      interface_ = choose_interface(settings, usable_interfaces());
      // UCX takes the device that is current on this thread for its own.
      gpu.api.activate(gpu.device);
      session_ = entry.open(ucx_options(settings, interface_));
    } catch (const Error& error) {
      if (error.status() == PP_BAD_INPUT) throw;
      why_not_ = fmt::format("UCX cannot be used: {}", error.what());
      return;
    }
    const std::string_view api = gpu.api.table().api;
    is_cuda_ = api == "cuda";
    reaches_device_ = api == "host" || (is_cuda_ && session_->supports_cuda());
  }

  ~UcxTransport() override {
    ucx::abandon_on_error(caches_);
    ucx::abandon_on_error(session_);
  }

  std::string obstacle(const Team& team) override {
    auto& known = unreachable_[team.planned().ranks];
    if (!known) known = find_unreachable(team);
    if (!known->empty()) return *known;
    if (team.memory() == Memory::host || !stages_device()) return {};
    if (staging_ != Staging::never && !team.planned().scenario.is_matrix) return {};
    const auto cause = reaches_device_
                           ? "staging is 'always'"
                           : fmt::format(
                                 "UCX {} has no support for this GPU's memory (it was built "
                                 "without CUDA, or UCX_TLS leaves it out)",
                                 ucx::load_module(gpu_.probe).ucx_version());
    return cause + (staging_ == Staging::never
                        ? ", and staging is 'never'"
                        : ", and a staged copy's speed is not that of GPU memory");
  }

  const Buffer& cache_memory(Memory memory) override {
    auto& cache = caches_[memory];
    if (cache.region) return cache.memory;
    const Bytes size = capacity_[memory];
    const bool is_staged = memory == Memory::device && stages_device();
    cache.memory = gpu_.allocate(memory, size);
    if (is_staged) cache.bounce = gpu_.allocate(Memory::host, size);
    cache.region = session_->expose((is_staged ? cache.bounce : cache.memory).address(), size,
                                    is_cuda_ && memory == Memory::device && !is_staged);
    return cache.memory;
  }

  [[nodiscard]] const Buffer* bounce(Memory memory) const override {
    const Buffer& copy = caches_.at(memory).bounce;
    return copy ? &copy : nullptr;
  }

  std::unique_ptr<Connection> connect(const Team& team, const Step& step) override {
    return connect_ucx(gpu_, team, step, *session_, interface_, caches_.at(team.memory()));
  }

 private:
  // That UCX has no way to a peer is a matter of set-up, and must not pass for a broken link.
  std::string find_unreachable(const Team& team) {
    const auto loopbacks = team.share(interface_.is_loopback ? ucx::loopback_identity() : "");
    const auto addresses = team.share(session_ ? session_->address() : "");
    if (!session_) return why_not_;
    if (std::ranges::count(addresses, "") != 0) return {};  // That role gives the reason.
    if (std::ranges::count(loopbacks, loopbacks.front()) != std::ssize(loopbacks)) {
      return "UCX is confined to loopback, where the other node cannot reach it";
    }
    std::string reason;
    std::vector<std::unique_ptr<ucx::Endpoint>> trials;
    for (std::size_t role = 0; role < addresses.size(); ++role) {
      try {
        if (role != team.role()) trials.push_back(session_->connect(addresses[role]));
      } catch (const Error& error) {
        if (error.status() != PP_UNAVAILABLE) throw;
        reason = fmt::format("UCX has no transport to {} (see `ucx_info -d`; it needs /sys): {}",
                             team.planned().title_of(role), error.what());
      }
    }
    trials.clear();
    ucx::ProgressLoop(*session_).run_during([&] { team.barrier(); });
    return reason;
  }

  [[nodiscard]] bool stages_device() const {
    return staging_ == Staging::always || !reaches_device_;
  }

  const DeviceSession& gpu_;
  Staging staging_;
  Capacity capacity_;
  NetworkInterface interface_;
  std::unique_ptr<ucx::Session> session_;
  std::string why_not_;
  bool is_cuda_ = false;
  bool reaches_device_ = false;
  std::map<Memory, ExposedCache> caches_;
  std::map<std::vector<int>, std::optional<std::string>> unreachable_;  // By the ranks of a case.
};

}  // namespace

std::unique_ptr<Transport> open_ucx(const DeviceSession& gpu, const Settings& settings,
                                    const Capacity& capacity) {
  return std::make_unique<UcxTransport>(gpu, settings, capacity);
}

}  // namespace peerproof::pair
