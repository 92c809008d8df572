#include "tests/campaign/judge.hpp"

#include <algorithm>
#include <array>

namespace peerproof::test {
namespace {

// `place` is "src->dst", where an end that the run does not know is empty.
bool is_innocent(const std::string& place, const PlantedFault& fault) {
  const auto arrow = place.find("->");
  const std::string src = place.substr(0, arrow);
  const std::string dst = place.substr(arrow + 2);
  if (fault.is_device()) return !src.empty() && src != fault.src && dst != fault.dst;
  return (!src.empty() && src != fault.src) || (!dst.empty() && dst != fault.dst);
}

// A bad device that struck on some of its links only may be reported as those links.
bool is_guilty(const std::string& suspect, const PlantedFault& fault) {
  if (!fault.is_device()) return suspect == "link " + fault.src + " " + fault.dst;
  return suspect == "device " + fault.src || suspect.starts_with("link " + fault.src + " ") ||
         (suspect.starts_with("link ") && suspect.ends_with(" " + fault.src));
}

bool is_named_in_tie(const PlantedFault& fault, const RunReport& report) {
  if (!fault.may_tie || report.suspects.size() != 1) return false;
  const std::string why = report.at("/suspects/0/why");
  return why.find(fault.src, why.find("could also be")) != std::string::npos;
}

// A mirror shows as one only where it struck a transfer whose sender can look at the destination.
std::string expected_code(const PlantedFault& fault, const RunReport& report) {
  const bool sender_could_look = std::ranges::any_of(report.cases, [](const ReportedCase& each) {
    return each.failed() && each.mechanism != "staged" && each.mechanism != "signal";
  });
  return code_of_kind(fault.kind == "mirror" && !sender_could_look ? "drop" : fault.kind);
}

Ruling judge_caught(const PlantedFault& fault, const RunReport& report) {
  const auto blames_innocent = [&](const auto& place) { return is_innocent(place, fault); };
  const auto names_guilty = [&](const auto& suspect) { return is_guilty(suspect, fault); };
  const bool is_exact = std::ranges::all_of(report.suspects, names_guilty);
  if (std::ranges::any_of(report.failed_pairs(), blames_innocent) ||
      !(is_exact || is_named_in_tie(fault, report))) {
    return Ruling::innocent_blamed;
  }
  if (fault.has_shape && !report.fault_codes().contains(expected_code(fault, report))) {
    return Ruling::wrong_shape;
  }
  if (report.suspects.empty()) return Ruling::not_located;
  return is_exact ? Ruling::located : Ruling::tied;
}

}  // namespace

const char* name_of(Ruling ruling) {
  constexpr std::array names{"healthy",     "located",      "tied",        "never fired",
                             "FALSE ALARM", "MISSED",       "NOT LOCATED", "INNOCENT BLAMED",
                             "WRONG SHAPE", "WRONG VERDICT"};
  return names.at(static_cast<std::size_t>(ruling));
}

Ruling judge(const Trial& trial, const RunReport& report) {
  const bool has_failed = report.exit_code == 1 || !report.fault_codes().empty();
  if (report.faults_fired == 0 && has_failed) return Ruling::false_alarm;
  if (!trial.fault) return report.exit_code == 0 ? Ruling::healthy : Ruling::wrong_verdict;
  if (report.faults_fired == 0) {
    const bool is_right = report.exit_code == 2 && !report.verdict.empty();
    return is_right && !trial.fault->must_fire ? Ruling::never_fired : Ruling::wrong_verdict;
  }
  if (!has_failed) return Ruling::missed;
  return report.exit_code == 1 ? judge_caught(*trial.fault, report) : Ruling::wrong_verdict;
}

}  // namespace peerproof::test
