// One rank's collectives. Each is verified in full on the rank's own device.
#pragma once

#include <functional>

#include "plugins/probes/ddp-broadcast/logbook.hpp"
#include "plugins/probes/ddp-broadcast/options.hpp"

namespace peerproof::ddp {

// A first run connects and loads kernels, so its time says little. A later one starts on all
// ranks at once, with its work already queued.
enum class Timing { first_run, aligned };

class Exercises {
 public:
  Exercises(const Probe& probe, const Options& options, const Device& device, std::uint64_t serial,
            Logbook& logbook);

  void join(std::span<const Device> members);
  // Once all ranks are idle.
  void leave();

  // Broadcasts rank 0's value, and returns what this rank then holds.
  [[nodiscard]] std::uint64_t share_batch_size(std::uint64_t value);
  void broadcast_parameters(int root);
  // The time of one broadcast among a few in a row.
  Seconds broadcast(Bytes size, int root, Timing timing);
  // Sums new gradients and adds them to the parameters. Returns the time of the all-reduces.
  Seconds step(std::int64_t number, Timing timing);
  [[nodiscard]] std::uint64_t checksum_of_parameters();

 private:
  // Data that has guard bytes around it.
  struct Parcel {
    pp_span span;
    pp_pattern pattern;
    pp_mismatch mismatch;
  };

  [[nodiscard]] const Communicator& world() const;
  pp_pattern next_pattern();
  pp_addends next_addends();
  Seconds timed(Timing timing, std::size_t collectives, const std::function<void()>& queue);
  Seconds broadcast_parcels(int root, Timing timing);
  void check_parcels(int root);
  void fill_addends(pp_span span, const pp_addends& addends);
  void check_sum(pp_span span, const pp_addends& addends);

  const Options& options_;
  Logbook& logbook_;
  DeviceApi devices_;
  CollectiveApi collectives_;
  Ranks ranks_;
  std::uint64_t seed_;
  std::uint64_t next_label_;
  bool gun_is_warm_ = false;
  // The stream writes these two, and may still owe them when an exception passes.
  std::vector<Parcel> parcels_;
  pp_mismatch around_sum_{};
  Buffer parameters_;
  Buffer gradients_;
  Buffer slots_;
  Buffer starting_gun_;
  Stream stream_;
  Marker start_;
  Marker stop_;
  std::optional<Communicator> world_;
};

}  // namespace peerproof::ddp
