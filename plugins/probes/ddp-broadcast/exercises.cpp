#include "plugins/probes/ddp-broadcast/exercises.hpp"

#include <fmt/core.h>

namespace peerproof::ddp {
namespace {

// Also keeps every span as aligned as an allocation of its own would be.
constexpr Bytes guard_bytes = 512;
constexpr Bytes starting_gun_bytes = 256;
// A library has room for only so much queued work, and would wait for a held stream.
constexpr std::size_t most_held_collectives = 32;

Bytes slot_size(Bytes size) {
  return (size + guard_bytes - 1) / guard_bytes * guard_bytes + 2 * guard_bytes;
}
Bytes slot_count(Bytes size) { return std::clamp<Bytes>(64_MiB / size, 1, 4); }

Bytes room_for(const std::vector<Bytes>& sizes) {
  Bytes room = 0;
  for (const Bytes size : sizes) room = std::max(room, slot_count(size) * slot_size(size));
  return room;
}

pp_span slot(const Buffer& buffer, Bytes size, Bytes index = 0) {
  return buffer.span(index * slot_size(size) + guard_bytes, size);
}

}  // namespace

Exercises::Exercises(const Probe& probe, const Options& options, const Device& device,
                     std::uint64_t serial, Logbook& logbook)
    : options_(options),
      logbook_(logbook),
      devices_(probe),
      collectives_(probe),
      ranks_(probe),
      seed_(probe.seed()),
      next_label_(serial << 28U),
      parameters_(devices_.allocate(device, slot_size(options.gradients))),
      gradients_(devices_.allocate(device, slot_size(options.gradients))),
      slots_(devices_.allocate(device, room_for(options.sizes))),
      starting_gun_(devices_.allocate(device, slot_size(starting_gun_bytes))),
      stream_(devices_.stream(device)),
      start_(devices_.marker(device)),
      stop_(devices_.marker(device)) {}

void Exercises::join(std::span<const Device> members) {
  // The host ends this wait, by its allowance for start-up, which grows with the GPU count.
  world_.emplace(collectives_.join(ranks_, members, Seconds::max())).set_limit(options_.deadline);
}

void Exercises::leave() { world_.value().leave_to_exit(); }

const Communicator& Exercises::world() const {
  if (!world_) throw Error(PP_FAILED, "a collective came before the communicator");
  return *world_;
}

// A collective has no one pair, so earlier data of any root is named stale.
pp_pattern Exercises::next_pattern() { return {seed_, PP_TRANSFER(0, 0, next_label_++), 0}; }

pp_addends Exercises::next_addends() { return {next_pattern(), ranks_.rank(), ranks_.size()}; }

std::uint64_t Exercises::share_batch_size(std::uint64_t value) {
  logbook_.enter(PP_ACTIVITY_TRANSFER, "the broadcast of the batch size");
  parcels_ = {{slot(slots_, sizeof value), next_pattern(), {}}};
  Parcel& parcel = parcels_.front();
  stream_.poison(parcel.span, parcel.pattern, guard_bytes);
  if (ranks_.rank() == 0) stream_.write(parcel.span, &value);
  world().broadcast(stream_, parcel.span, 0);
  stream_.verify(parcel.span, parcel.pattern, guard_bytes, parcel.mismatch);
  world().finish(stream_);
  stream_.read(parcel.span, &value);
  // The value is no pattern: the lead compares it between the ranks.
  parcel.mismatch = {.guard_bytes_wrong = parcel.mismatch.guard_bytes_wrong};
  check_parcels(0);
  return value;
}

void Exercises::broadcast_parameters(int root) {
  logbook_.enter(PP_ACTIVITY_TRANSFER, "the broadcast of the parameters");
  parcels_ = {{slot(parameters_, options_.gradients), next_pattern(), {}}};
  broadcast_parcels(root, Timing::first_run);
}

Seconds Exercises::broadcast(Bytes size, int root, Timing timing) {
  logbook_.enter(PP_ACTIVITY_TRANSFER,
                 fmt::format("a broadcast of {} from rank {}", format_bytes(size), root));
  parcels_.clear();
  for (Bytes index = 0; index < slot_count(size); ++index) {
    parcels_.push_back({slot(slots_, size, index), next_pattern(), {}});
  }
  return broadcast_parcels(root, timing) / parcels_.size();
}

Seconds Exercises::broadcast_parcels(int root, Timing timing) {
  for (const auto& parcel : parcels_) {
    stream_.poison(parcel.span, parcel.pattern, guard_bytes);
    if (root == ranks_.rank()) stream_.fill(parcel.span, parcel.pattern);
  }
  const Seconds took = timed(timing, parcels_.size(), [&] {
    for (const auto& parcel : parcels_) world().broadcast(stream_, parcel.span, root);
  });
  for (auto& parcel : parcels_) {
    stream_.verify(parcel.span, parcel.pattern, guard_bytes, parcel.mismatch);
  }
  world().finish(stream_);
  check_parcels(root);
  return took;
}

void Exercises::check_parcels(int root) {
  for (const auto& parcel : parcels_) {
    logbook_.count(root == ranks_.rank() ? 0 : parcel.span.size, parcel.mismatch, root,
                   [&] { return stream_.diagnose(parcel.span, parcel.pattern, parcel.mismatch); });
  }
}

Seconds Exercises::step(std::int64_t number, Timing timing) {
  logbook_.enter(PP_ACTIVITY_TRANSFER, fmt::format("the all-reduce of step {}", number));
  const pp_span whole = slot(gradients_, options_.gradients);
  const pp_addends addends = next_addends();
  fill_addends(whole, addends);
  const Seconds took = timed(timing, whole.size / options_.bucket + 1, [&] {
    for (Bytes done = 0; done < whole.size; done += options_.bucket) {
      const Bytes size = std::min(options_.bucket, whole.size - done);
      world().all_reduce(stream_, gradients_.span(whole.offset + done, size));
    }
  });
  check_sum(whole, addends);
  collectives_.accumulate(stream_, slot(parameters_, whole.size), whole);
  return took;
}

void Exercises::fill_addends(pp_span span, const pp_addends& addends) {
  stream_.poison(span, addends.pattern, guard_bytes);
  collectives_.fill_addends(stream_, span, addends);
}

void Exercises::check_sum(pp_span span, const pp_addends& addends) {
  stream_.verify(span, addends.pattern, guard_bytes, around_sum_);
  world().finish(stream_);
  SumCheck found = collectives_.verify_sum(stream_, span, addends);
  found.mismatch.guard_bytes_wrong = around_sum_.guard_bytes_wrong;
  logbook_.count(span.size, found.mismatch, no_root, [&] {
    return found.mismatch.bytes_wrong != 0
               ? found.damage
               : stream_.diagnose(span, addends.pattern, found.mismatch);
  });
}

// The clock starts after a small all-reduce, which no rank leaves before the last has come.
Seconds Exercises::timed(Timing timing, std::size_t collectives,
                         const std::function<void()>& queue) {
  const pp_span gun = slot(starting_gun_, starting_gun_bytes);
  const pp_addends addends = next_addends();
  if (timing == Timing::aligned) {
    fill_addends(gun, addends);
    if (gun_is_warm_ && collectives <= most_held_collectives) stream_.hold();
    world().all_reduce(stream_, gun);
    gun_is_warm_ = true;
  }
  stream_.record(start_);
  queue();
  stream_.record(stop_);
  world().finish(stream_);
  if (timing == Timing::aligned) check_sum(gun, addends);
  return stop_.since(start_);
}

std::uint64_t Exercises::checksum_of_parameters() {
  logbook_.enter(PP_ACTIVITY_LOCAL, "the checksum of the parameters");
  return collectives_.checksum(stream_, slot(parameters_, options_.gradients));
}

}  // namespace peerproof::ddp
