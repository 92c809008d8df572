#include "plugins/probes/topology/speed/rig.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "plugins/common/devices/devices.hpp"
#include "plugins/probes/topology/declarations.hpp"

namespace peerproof::topology {
namespace {

// Spare slots let copies run back to back. Pinning host memory is slow, so it gets fewer.
constexpr Bytes roomy_device_landing = 2_GiB;
constexpr Bytes roomy_host_landing = 32_MiB;

}  // namespace

const Marker& Lane::marker(std::size_t index) {
  auto found = markers_.find(index);
  if (found == markers_.end()) found = markers_.emplace(index, api_.marker(device_)).first;
  return found->second;
}

Rig::Rig(const Site& site) : site_(&site), api_(site.probe()) {
  const auto& probe = site.probe();
  probe.progress(PP_ACTIVITY_STARTUP, "making contexts and buffers");
  activate_all(api_, site.devices());
  const Bytes budget = memory_budget();
  choose_sizes(budget);
  const Bytes source_size = Slots::room_for(largest_, 1);
  const Bytes spare = budget > source_size ? budget - source_size : 0;
  for (const auto& device : site.devices()) {
    sources_.push_back(api_.allocate(device, source_size));
    landings_.push_back(api_.allocate(device, landing_size(std::min(spare, roomy_device_landing))));
    // Now, while the other start-up work is still running.
    host_buffer(first_on_node_of(device), 0);
    if (probe.get(param::both_ways)) host_buffer(first_on_node_of(device), 1);
  }
}

// What each device may use: half of what is free, or a quarter beside someone else's job.
Bytes Rig::memory_budget() const {
  Bytes budget = std::numeric_limits<Bytes>::max();
  for (const auto& device : site_->devices()) {
    const Bytes ours = ours_of(api_.free_memory(device), device);
    budget = std::min(budget, ours / 2 / sharers_of(device, site_->devices()));
  }
  return budget;
}

void Rig::choose_sizes(Bytes budget) {
  const auto& probe = site_->probe();
  const auto for_these_devices = [&](const pp_param& param, Bytes size) {
    return probe.is_default(param) ? api_.limit_default(size) : size;
  };
  std::set<Bytes> wanted;
  for (const Bytes size : probe.get(param::sizes)) {
    wanted.insert(for_these_devices(param::sizes, size));
  }
  if (probe.get(param::concurrency)) {
    concurrent_size_ = for_these_devices(param::concurrent_size, probe.get(param::concurrent_size));
  }
  largest_ = std::max(*wanted.rbegin(), concurrent_size_);
  if (2 * Slots::room_for(largest_, 1) > budget) {
    const Bytes fitting = std::min(largest_, std::max(Slots::page, std::bit_floor(budget / 3)));
    if (probe.run().attempt == 0) {
      probe.finding(
          {"memory.short", fmt::format("Little GPU memory is free, so copies of {} were cut to {}.",
                                       format_bytes(largest_), format_bytes(fitting))});
    }
    largest_ = fitting;
    concurrent_size_ = std::min(concurrent_size_, fitting);
  }
  for (const Bytes size : wanted) {
    if (sizes_.empty() || sizes_.back() < largest_) sizes_.push_back(std::min(size, largest_));
  }
}

Bytes Rig::landing_size(Bytes limit) const {
  const auto& probe = site_->probe();
  const auto copies = static_cast<Bytes>(probe.get(param::warmups) + probe.get(param::cycles));
  const Bytes fitting = std::max<Bytes>(1, limit / Slots::stride(largest_));
  return Slots::room_for(largest_, std::min({copies, fitting, longest_batch}));
}

const Device& Rig::first_on_node_of(const Device& device) const {
  return *std::ranges::find(site_->devices(), device.info().numa,
                            [](const Device& each) { return each.info().numa; });
}

Lane& Rig::lane(const Device& device, std::size_t index) {
  return lanes_.try_emplace({device.index(), index}, api_, device).first->second;
}

const Buffer& Rig::host_buffer(const Device& near, std::size_t index) {
  Buffer& buffer = host_buffers_[{near.index(), index}];
  if (!buffer) buffer = api_.allocate(near, landing_size(roomy_host_landing), PP_MEMORY_PINNED);
  return buffer;
}

const Buffer& Rig::source(const Device& device) const { return sources_.at(device.index()); }
const Buffer& Rig::landing(const Device& device) const { return landings_.at(device.index()); }

void Rig::enable_peer_access(std::span<const Flow> flows) {
  decltype(peers_) needed;
  for (const auto& flow : flows) {
    if (flow.joins_two_gpus() && !flow.is_staged) needed.emplace(flow.src, flow.dst);
  }
  if (std::ssize(site_->devices()) - 1 > api_.table().peer_limit) {
    std::erase_if(peers_, [&](const auto& pair) {
      if (needed.contains(pair)) return false;
      api_.set_peer_access(*pair.first, *pair.second, false);
      return true;
    });
  }
  for (const auto& pair : needed) {
    if (peers_.contains(pair)) continue;
    site_->probe().progress(PP_ACTIVITY_TRANSFER, "enabling peer access", pair.first->id(),
                            pair.second->id());
    api_.set_peer_access(*pair.first, *pair.second, true);
    peers_.insert(pair);
  }
}

}  // namespace peerproof::topology
