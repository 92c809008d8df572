#include "options.hpp"

#include <fmt/core.h>
#include <peerproof/collective.h>

#include <peerproof/kit/session.hpp>
#include <peerproof/text.hpp>
#include <set>

namespace peerproof::ddp {
namespace {

Bytes whole_words(Bytes size) { return size / 4 * 4; }

std::size_t parse_world(const std::string& text, std::size_t device_count) {
  if (text == "all") return std::max<std::size_t>(device_count, 2);
  const std::size_t size = parse_number<std::size_t>(text).value_or(0);
  if (size < 2 || size > PP_MAX_MEMBERS) {
    throw Error(PP_BAD_INPUT, fmt::format("worlds: \"{}\" is neither \"all\" nor a number from 2 "
                                          "to {}",
                                          text, int{PP_MAX_MEMBERS}));
  }
  return size;
}

}  // namespace

Options::Options(const Probe& probe)
    : is_crowded(kit::sharers_of(probe.devices().front(), probe.devices()) > 2),
      model{static_cast<std::uint64_t>(probe.get(param::depth))},
      iterations(is_crowded && probe.is_default(param::iterations) ? 2
                                                                   : probe.get(param::iterations)),
      gradients(probe.get(param::gradients)),
      bucket(probe.get(param::bucket)) {
  const auto limit_default = [&](Bytes size) {
    return DeviceApi(probe).limit_default(is_crowded ? std::min(size, 1_MiB) : size);
  };
  if (probe.get(param::full_model)) {
    gradients = sizeof(float) * model.parameters();
  } else if (probe.is_default(param::gradients)) {
    // The bucket shrinks in step, so that slow devices see as many buckets.
    const Bytes divisor = gradients / limit_default(gradients);
    gradients /= divisor;
    if (probe.is_default(param::bucket)) bucket /= divisor;
  }
  gradients = whole_words(gradients);
  bucket = whole_words(bucket);

  std::set<Bytes> distinct;
  for (const Bytes size : probe.get(param::sizes)) {
    distinct.insert(probe.is_default(param::sizes) ? limit_default(size) : size);
  }
  sizes.assign(distinct.rbegin(), distinct.rend());
  if (is_crowded && probe.is_default(param::sizes)) sizes = std::vector{sizes.front()};
}

std::vector<std::size_t> world_sizes(const Probe& probe, std::size_t device_count) {
  std::set<std::size_t> sizes;
  for (const auto& text : probe.get(param::worlds)) {
    sizes.insert(parse_world(text, device_count));
  }
  return {sizes.begin(), sizes.end()};
}

void check_settings(const Probe& probe) {
  const auto refuse = [](const std::string& reason) { throw Error(PP_BAD_INPUT, reason); };
  if (world_sizes(probe, probe.devices().size()).empty()) refuse("worlds: the list is empty");
  if (probe.get(param::sizes).empty()) refuse("sizes: the list is empty");

  worlds::check_library(probe);

  const auto depth = static_cast<std::uint64_t>(probe.get(param::depth));
  const Bytes needed = MemoryModel{depth}.bytes_for(1);
  if (needed > probe.get(param::budget)) {
    refuse(fmt::format("budget: a model of depth {} needs {} for a batch of one, more than {}",
                       depth, format_bytes(needed), format_bytes(probe.get(param::budget))));
  }
}

}  // namespace peerproof::ddp
