// Tells damage from rounding. docs/model.md gives the rule in words.
#pragma once

#include "reference.hpp"

namespace peerproof::engine {

// The root mean square of the differences in log-probability, over the tokens that either side
// lists. Infinite if either is not finite.
double distance(const Step& one, const Step& other);

struct Limits {
  double noise = 0;   // As measured.
  double agrees = 0;  // For the median distance of a prompt's steps, like the next.
  double differs = 0;
  double spike = 0;  // For one step.
};

Limits limits_of(const Reference& reference);

// Why nothing can be compared with it, or "".
std::string flaw_of(const Reference& reference);

// The candidate's steps for each passage.
using Round = std::vector<Steps>;

// The gravest last.
enum class Agreement { agrees, unclear, differs, not_finite };

struct PassageResult {
  Agreement agreement = Agreement::agrees;
  double median = 0;  // The largest of any round, like the next.
  double largest = 0;
  std::size_t changed_tokens = 0;  // In the first round.
  // Unless it agrees: where it first went past a limit.
  std::size_t round = 0;
  std::size_t step = 0;
};

struct Judgement {
  Agreement agreement = Agreement::agrees;
  std::vector<PassageResult> passages;
  std::size_t worst = 0;      // The first of the gravest passages.
  std::size_t bad_steps = 0;  // In all rounds.
};

Judgement judge(const Reference& reference, const std::vector<Round>& rounds);

}  // namespace peerproof::engine
