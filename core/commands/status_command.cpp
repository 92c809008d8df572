#include <fmt/core.h>

#include <ctime>
#include <set>

#include "core/base/errors.hpp"
#include "core/commands/commands.hpp"
#include "core/results/document.hpp"
#include "core/results/journal.hpp"
#include "core/results/run_store.hpp"
#include "core/results/verdict.hpp"
#include "core/run/reporting.hpp"
#include "core/supervise/loop.hpp"

namespace peerproof::core {
namespace {

// A clock that has been set back a little does not void a result.
constexpr Seconds clock_slack{300};

Outcome say_unknown(const std::string& why) {
  print("UNKNOWN " + why + "\n");
  return Outcome::inconclusive;
}

std::string format_age(Seconds age) {
  const double minutes = age.count() / 60;
  if (minutes < 2) return fmt::format("{:.0f} s", age.count());
  if (minutes < 120) return fmt::format("{:.0f} min", minutes);
  return minutes < 48 * 60 ? fmt::format("{:.0f} h", minutes / 60)
                           : fmt::format("{:.0f} days", minutes / 1440);
}

Seconds age_of(const Record& record) {
  return Seconds(static_cast<double>(std::time(nullptr)) -
                 record.header.at("started_unix").get<double>() - record.seconds);
}

struct StoredRun {
  Path directory;
  Record record;
};

// The newest run, unless an earlier one failed and none since has passed any of its failing
// cases: a lighter check must not hide a proven fault.
StoredRun run_to_show(const std::vector<Path>& runs, Seconds max_age) {
  StoredRun newest{runs.front(), read_journal(runs.front())};
  std::set<std::pair<std::string, std::string>> passed_since;
  for (const Path& run : runs) {
    const Record record = run == newest.directory ? newest.record : read_journal(run);
    if (age_of(record) > max_age) break;
    const bool is_cleared =
        std::any_of(record.cases.begin(), record.cases.end(), [&](const CaseRecord& each) {
          return each.has_fault() && passed_since.contains({each.probe, each.name});
        });
    if (judge(record).outcome == Outcome::fault && !is_cleared) return {run, record};
    for (const CaseRecord& each : record.cases) {
      if (each.passed()) passed_since.emplace(each.probe, each.name);
    }
  }
  return newest;
}

}  // namespace

Outcome status_command(const Options& options, const std::string& max_age) {
  const auto limit = parse_duration(max_age);
  if (!limit) throw InputError("--max-age: '" + max_age + "' is not a duration such as 24h");
  Loop loop;
  const Plan plan = make_plan(loop, options);
  const auto runs = health_runs(plan.out_dir());
  if (runs.empty()) return say_unknown("no run on hardware without injected faults");
  const auto [directory, record] = run_to_show(runs, *limit);
  const Seconds age = age_of(record);
  if (age > *limit) return say_unknown("the last run is stale: " + format_age(age) + " old");
  if (age < -clock_slack) return say_unknown("the last run is dated in the future");
  // That run may have found a fault.
  if (judge(record).outcome != Outcome::fault &&
      lost_a_journal_since(plan.out_dir(), runs.front())) {
    return say_unknown("a later run left no journal");
  }

  ReportTargets line{{"line"}};
  if (!write_reports(loop, plan, make_document(record, directory), line).empty()) {
    line.front().text = verdict_name(judge(record).outcome) + "\n";
  }
  print(line.front().text);
  return judge(record).outcome;
}

}  // namespace peerproof::core
