// The campaign in one process: see cluster_model.hpp for what is real in it.
#include "tests/fabric/trial.hpp"
#include "tests/support/testing.hpp"

namespace peerproof::test {

TEST_CASE("campaign: 500 faulty clusters, half with two faults, have just their suspects" *
          doctest::test_suite("long")) {
  std::set<std::string> sorts;
  for (int number = 0; number < 500; ++number) {
    NetworkTrial trial = draw_trial(number, 1 + number % 2, 32, 6);
    const ModelRun run = run_model(trial.model);
    INFO(trial.text());
    CHECK(run.fired.size() == trial.model.faults.size());
    CHECK(run.verdict == "fail");
    CHECK(joined({run.suspects.begin(), run.suspects.end()}) ==
          joined({trial.suspects.begin(), trial.suspects.end()}));
    sorts.merge(trial.sorts);
  }
  CHECK(sorts.size() == 12);
}

TEST_CASE("campaign: 250 healthy clusters with 10% noise raise no alarm" *
          doctest::test_suite("long")) {
  for (int number = 0; number < 250; ++number) {
    const NetworkTrial trial = draw_trial(1000 + number, 0, 32, 6);
    const ModelRun run = run_model(trial.model);
    INFO(trial.text());
    CHECK(run.verdict == "pass");
    CHECK(run.codes.empty());
  }
}

}  // namespace peerproof::test
