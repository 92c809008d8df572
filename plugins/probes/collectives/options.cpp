#include "options.hpp"

#include <fmt/core.h>

#include <peerproof/kit/session.hpp>
#include <set>

namespace peerproof::collectives {
namespace {

// By Mode.
constexpr auto mode_names = std::to_array<std::string_view>({"separate", "in-place", "graph"});

// All sizes of an operation are in memory and on the stream at once.
constexpr std::size_t most_sizes = 64;
// Beyond this, connecting every pair of ranks could be taken for a hang.
constexpr std::size_t most_ranks_to_all = 256;

// The places of the words among `names`, each once.
template <typename Item>
std::vector<Item> chosen(const std::vector<std::string>& words,
                         std::span<const std::string_view> names) {
  std::vector<Item> items;
  for (const std::string& word : words) {
    const auto item = static_cast<Item>(std::ranges::find(names, word) - names.begin());
    if (std::ranges::count(items, item) == 0) items.push_back(item);
  }
  return items;
}

std::vector<Bytes> rising_sizes(const Probe& probe) {
  const std::vector<Bytes> given = probe.get(param::sizes);
  const std::set<Bytes> distinct(given.begin(), given.end());
  return {distinct.begin(), distinct.end()};
}

}  // namespace

Options::Options(const Probe& probe)
    : plan{chosen<pp_operation>(probe.get(param::operations), collective::operation_names),
           chosen<pp_element>(probe.get(param::types), collective::element_names),
           chosen<Mode>(probe.get(param::modes), mode_names), rising_sizes(probe)},
      rounds(static_cast<std::uint64_t>(probe.get(param::rounds))) {
  const std::vector<Device>& devices = probe.devices();
  const Bytes slow_limit = DeviceApi(probe).table().default_size_limit;
  // Ranks on one GPU take turns, so each of their collectives lasts for many milliseconds.
  const Bytes sharers = kit::sharers_of(devices.front(), devices);
  if (probe.is_default(param::sizes)) {
    if (slow_limit != 0) plan.cut_to(slow_limit / 4);
    if (sharers > 1) plan.cut_to(4_MiB / sharers);
    if (sharers > 4) plan.sizes = std::vector{plan.sizes.at(1), plan.sizes.back()};
    // The slowest networks must still carry all sizes within the stall limit.
    if (probe.run().node_count > 1) plan.cut_to(32_MiB);
  }
  if (probe.is_default(param::rounds)) {
    rounds = slow_limit != 0 || sharers > 1 ? 1 : plan.combinations();
    patience = Seconds(1);
  }
  if (probe.is_default(param::operations) && devices.size() > most_ranks_to_all) {
    omits_all_to_all = std::erase(plan.operations, PP_OPERATION_ALL_TO_ALL) != 0;
  }
}

void check_settings(const Probe& probe) {
  const auto require_some = [&](const auto& list) {
    if (!probe.get(list).empty()) return;
    throw Error(PP_BAD_INPUT, fmt::format("{}: the list is empty", list.name));
  };
  require_some(param::operations);
  require_some(param::types);
  require_some(param::modes);
  require_some(param::sizes);
  if (const std::size_t count = rising_sizes(probe).size(); count > most_sizes) {
    throw Error(PP_BAD_INPUT,
                fmt::format("sizes: there are {}, and {} is the most", count, most_sizes));
  }
  worlds::check_library(probe);
}

}  // namespace peerproof::collectives
