#include "plugins/probes/pair-transfer/team.hpp"

#include <fmt/core.h>

#include "plugins/common/devices/devices.hpp"

namespace peerproof::pair {

Buffer Station::allocate(Memory memory, Bytes size) const {
  if (memory == Memory::host) return api.allocate(device, size, PP_MEMORY_PINNED);
  if (device.is_busy() && size > ours_of(api.free_memory(device), device)) {
    throw Error(PP_OUT_OF_MEMORY,
                fmt::format("{} is more than half of what another program has left free on {}",
                            format_bytes(size), device.id()));
  }
  return api.allocate(device, size);
}

std::vector<Message> Team::exchange_with_descriptor(const std::string& mine, int fd) const {
  for (std::size_t role = 0; role < job_.ranks.size(); ++role) {
    if (role != role_) ranks_.send(job_.ranks[role], mine, fd);
  }
  std::vector<Message> all;
  all.reserve(job_.ranks.size());
  for (std::size_t role = 0; role < job_.ranks.size(); ++role) {
    all.push_back(role == role_ ? Message{mine} : ranks_.receive(job_.ranks[role]));
  }
  return all;
}

std::vector<std::string> Team::exchange(const std::string& mine) const {
  std::vector<std::string> all;
  for (auto& message : exchange_with_descriptor(mine, -1)) all.push_back(std::move(message.bytes));
  return all;
}

void Team::announce(const Flow& flow) const {
  probe_.progress(PP_ACTIVITY_TRANSFER,
                  fmt::format("a transfer from {} to {}", job_.title_of(flow.sender),
                              job_.title_of(flow.receiver)),
                  job_.place_of(flow.sender), job_.place_of(flow.receiver));
}

void Team::announce(pp_activity activity, const std::string& work) const {
  probe_.progress(activity, work + " in " + job_.title_of(role_));
}

}  // namespace peerproof::pair
