// A run on one GPU has no links to tell of, so it shows what that GPU did.
#pragma once

#include "plugins/common/report/document.hpp"

namespace peerproof::report {

inline constexpr const char* no_pair_reason =
    "This run has one GPU, so no link between GPUs was checked.";
inline constexpr const char* no_pair_remedy =
    "For a verdict on this GPU alone: peerproof run --profile single-gpu. With --loopback 2 it "
    "plays both ends of the other checks.";

// Whether the run has one GPU, and that is all which this reason for a skip says.
bool lacks_second_gpu(const Document& document, const std::string& reason);

// The figures of its memory, its arithmetic and its host link, from the cases that passed. Empty
// for any other number of GPUs.
std::vector<NamedText> figures_of_one_gpu(const Document& document);

}  // namespace peerproof::report
