// Orders the pairs of `count` things, numbered from 0, so that many can be checked at once.
#pragma once

#include <cstdint>
#include <vector>

namespace peerproof::schedule {

// What took a worker down may be rare, so a pair that is tried alone for it gets at least these.
inline constexpr std::uint64_t suspect_rounds = 64;

// Each hang costs a deadline, and three are enough to tell a link from a device or the platform.
inline constexpr int most_hung_pairs = 3;

struct Pair {
  int src = 0;
  int dst = 0;

  [[nodiscard]] Pair reversed() const { return {dst, src}; }
  bool operator==(const Pair& other) const = default;
};

using Round = std::vector<Pair>;

// Every pair with src < dst, once, in the fewest rounds in which no thing appears twice.
std::vector<Round> unordered_rounds(int count);

// Every ordered pair, once: each unordered round, followed by its reverse.
std::vector<Round> ordered_rounds(int count);

// Every ordered pair, once, in rounds in which no thing has more than `partner_limit` partners.
// Both directions of a pair share a round. Up to partner_limit + 1 things need one round.
std::vector<Round> crowded_rounds(int count, int partner_limit);

}  // namespace peerproof::schedule
