// A quick slice of the fault campaign, and proof that the campaign notices a broken checker.
#include "tests/campaign/campaign.hpp"

#include <sstream>

#include "tests/support/testing.hpp"

namespace peerproof::test {
namespace {

TEST_CASE("a slice of the campaign has no miss and no false alarm" * doctest::test_suite("long")) {
  Words kinds = campaign_kinds();
  // A hang needs a short stall limit, which an overloaded machine would trip by itself.
  std::erase(kinds, "hang");
  std::ostringstream log;
  const Tally tally = run_campaign(
      {.field = {.kinds = kinds, .stall = "60s"}, .faults = 40, .healthy = 10, .jobs = 2}, log);
  INFO(log.str(), tally.table());
  CHECK(tally.failures() == 0);
  CHECK(tally.count(Ruling::located) + tally.count(Ruling::tied) == 40);
  CHECK(tally.count(Ruling::healthy) == 10);
  CHECK(tally.with_several_faults > 5);
  CHECK(tally.with_a_class > 0);
  CHECK(tally.by_probe.size() == campaign_probes().size());
}

TEST_CASE("a seed and a number always give the same trial") {
  CHECK(draw_faulty({.seed = 5}, 9).arguments == draw_faulty({.seed = 5}, 9).arguments);
  CHECK(draw_faulty({.seed = 5}, 9).arguments != draw_faulty({.seed = 6}, 9).arguments);
}

TEST_CASE("a run that blames another link, or none, is a failure") {
  const Trial trial{.faults = {{.kind = "drop", .src = "gpu0", .dst = "gpu2", .injected = {"it"}}}};
  const auto ruling = [&](const std::string& src, const std::string& dst, const Words& suspects) {
    RunReport report;
    report.exit_code = 1;
    report.fired = {"it"};
    report.cases = {{.src = src, .dst = dst, .findings = {{"data.never-arrived", "fault"}}}};
    report.suspects = suspects;
    return judge(trial, report);
  };
  CHECK(ruling("gpu0", "gpu2", {"link gpu0 gpu2"}) == Ruling::located);
  CHECK(ruling("gpu2", "gpu0", {"link gpu0 gpu2"}) == Ruling::innocent_blamed);
  CHECK(ruling("gpu0", "gpu2", {"link gpu0 gpu2", "device gpu1"}) == Ruling::innocent_blamed);
  CHECK(ruling("", "", {}) == Ruling::not_located);
}

TEST_CASE("of several faults each must be named, and a class by its own scope") {
  const Trial trial{
      .faults = {
          {.kind = "drop", .injected = {"class"}, .scope = "pcie", .paths = {{"gpu0", "gpu1"}}},
          {.kind = "flip", .src = "gpu3", .dst = "gpu3", .injected = {"device"}}}};
  const auto ruling = [&](const Words& suspects, const Words& scopes) {
    RunReport report;
    report.exit_code = 1;
    report.fired = {"class", "device"};
    report.suspects = suspects;
    report.scopes = scopes;
    return judge(trial, report);
  };
  CHECK(ruling({"platform", "device gpu3"}, {"pcie", ""}) == Ruling::located);
  CHECK(ruling({"platform"}, {"pcie"}) == Ruling::not_located);
  CHECK(ruling({"platform", "device gpu3"}, {"all", ""}) == Ruling::innocent_blamed);
}

TEST_CASE("a mirror may pass for a drop only where the sender cannot look back") {
  const Trial trial{.faults = {{"mirror", "gpu0", "gpu2", true, true, false, {"it"}}}};
  const auto ruling = [&](const std::string& mechanism) {
    RunReport report;
    report.exit_code = 1;
    report.fired = {"it"};
    report.cases = {{.status = "fail",
                     .src = "gpu0",
                     .dst = "gpu2",
                     .mechanism = mechanism,
                     .findings = {{"data.never-arrived", "fault"}}}};
    report.suspects = {"link gpu0 gpu2"};
    return judge(trial, report);
  };
  CHECK(ruling("signal") == Ruling::located);
  CHECK(ruling("copy-push") == Ruling::wrong_shape);
}

// p2p with one of careless.cpp's flaws, under a fault from gpu0 to gpu2 or under none.
Ruling ruling_with_flaw(const std::string& flaw, const std::string& kind) {
  Trial trial{"careless",
              {"careless", "--plugin-dir", build_dir() / "tests/careless-plugin", "--machine",
               "pcie-4", "--set", "careless.sizes=4KiB", "--set", "careless.mechanisms=copy-push"}};
  if (!kind.empty()) {
    trial.arguments = trial.arguments + Words{"--inject", kind + ":src=0,dst=2,after=1"};
    trial.faults = {{kind, "gpu0", "gpu2", true, true, false, {trial.arguments.back()}}};
  }
  const std::string p2p = build_dir() / "lib/peerproof/plugins/p2p.so";
  return judge(trial,
               run(trial.arguments, {"PEERPROOF_TEST_FLAW=" + flaw, "PEERPROOF_TEST_P2P=" + p2p}));
}

TEST_CASE("without a flaw, the wrapped checker passes the same trials") {
  CHECK(ruling_with_flaw("", "") == Ruling::healthy);
  for (const char* kind : {"stale", "drop", "overrun", "mirror"}) {
    CHECK(ruling_with_flaw("", kind) == Ruling::located);
  }
}

TEST_CASE("a checker that verifies without waiting fails a healthy machine") {
  CHECK(ruling_with_flaw("no-wait", "") == Ruling::false_alarm);
}

TEST_CASE("a checker that reuses its pattern cannot be given stale data") {
  CHECK(ruling_with_flaw("one-pattern", "") == Ruling::healthy);
  CHECK(ruling_with_flaw("one-pattern", "stale") == Ruling::wrong_verdict);
}

TEST_CASE("a checker with no poison misnames a drop and misses an overrun") {
  CHECK(ruling_with_flaw("no-poison", "") == Ruling::healthy);
  CHECK(ruling_with_flaw("no-poison", "drop") == Ruling::wrong_shape);
  CHECK(ruling_with_flaw("no-poison", "overrun") == Ruling::missed);
}

TEST_CASE("a checker that verifies from the sender misses a mirror") {
  CHECK(ruling_with_flaw("senders-view", "") == Ruling::healthy);
  CHECK(ruling_with_flaw("senders-view", "mirror") == Ruling::missed);
}

}  // namespace
}  // namespace peerproof::test
