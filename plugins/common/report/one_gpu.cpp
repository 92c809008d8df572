#include "plugins/common/report/one_gpu.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace peerproof::report {
namespace {

// The highest among the cases that passed, with this source and this destination.
std::optional<double> highest(const Document& document, const char* metric, const std::string& src,
                              const std::string& dst) {
  std::optional<double> found;
  for (const Case& each : document.cases) {
    const bool has_passed = each.outcome == Outcome::pass || each.outcome == Outcome::warn;
    if (has_passed && each.src == src && each.dst == dst)
      found = std::max(found, each.metric(metric));
  }
  return found;
}

}  // namespace

bool lacks_second_gpu(const Document& document, const std::string& reason) {
  const auto says = [&](const char* words) { return reason.find(words) != std::string::npos; };
  return document.devices.size() == 1 && !document.spans_nodes() &&
         (says("needs two GPUs") || says(" 2 GPUs, and 1 is selected"));
}

std::vector<NamedText> figures_of_one_gpu(const Document& document) {
  if (document.devices.size() != 1) return {};
  const std::string& gpu = document.devices.front().id;
  const auto own = [&](const char* metric) { return highest(document, metric, gpu, gpu); };
  const auto with = [](std::optional<double> value, const char* unit, const char* words) {
    return value ? quantity_text(*value, unit) + words : "";
  };
  const auto whole = [](std::optional<double> value, double unit, const char* words) {
    return value ? fmt::format("{:.0f} {}", *value / unit, words) : "";
  };
  return {{"Memory", with(own("bytes_covered"), "B", " checked, every bit as 0 and as 1")},
          {"Under load", joined({whole(own("rate"), 1e12, "TFLOP/s with every answer checked"),
                                 whole(own("power"), 1, "W"), whole(own("temperature"), 1, "C")})},
          {"Host link",
           joined({with(highest(document, "bandwidth", "host", gpu), "B/s", " to the GPU"),
                   with(highest(document, "bandwidth", gpu, "host"), "B/s", " from it")})}};
}

}  // namespace peerproof::report
