// One cause ends in one suspect, however many probes it broke.
#include "tests/support/testing.hpp"

namespace peerproof::test {
namespace {

// A loaded test machine must not be taken for a hang.
const Words patient_demo{"--profile", "demo", "--set", "stall=30s"};

RunReport demo_with(const Words& faults) {
  Words arguments =
      patient_demo + Words{"--machine", "pcie-4", "--set", "reporter.console.width=80"};
  for (const auto& fault : faults) arguments = arguments + Words{"--inject", fault};
  return run(arguments);
}

std::size_t paragraphs_in(const std::string& console) {
  std::size_t count = 0;
  for (auto at = console.find("\nFAIL "); at != std::string::npos;
       at = console.find("\nFAIL ", at + 1)) {
    ++count;
  }
  return count;
}

TEST_CASE("the demo passes with all its probes") {
  const auto report = demo_with({});
  INFO(report.out, report.err);
  CHECK(report.exit_code == 0);
  Names probes;
  for (const auto& each : report.with_status("pass")) probes.insert(each.probe);
  CHECK(probes.contains("memory"));
  CHECK(probes.size() >= 6);
}

TEST_CASE("a bad link, GPU, switch and platform each end in the one right suspect" *
          doctest::test_suite("long")) {
  const std::vector<std::pair<Words, std::string>> causes{
      {{"drop:src=0,dst=2"}, "link gpu0 gpu2"},
      {{"flip:device=1"}, "device gpu1"},
      {{"stuck:device=1,at=97%"}, "device gpu1"},
      {{"drop:src=0,dst=1", "drop:src=1,dst=0"}, "switch 0000:11:00.0"},
      {{"drop"}, "platform"}};
  for (const auto& [faults, suspect] : causes) {
    const auto report = demo_with(faults);
    INFO(report.out, report.err);
    CHECK(report.exit_code == 1);
    CHECK(report.faults_fired > 0);
    CHECK(report.suspects == Words{suspect});
    CHECK(paragraphs_in(report.out) == 1);
    CHECK(lines_of(report.out).size() <= 25);
    CHECK(report.at("/action") == report.at("/suspects/0/action"));
    // Going round the direct path helps only where the devices themselves are sound.
    CHECK(contains(report.at("/suspects/0/advice"), "NCCL_P2P_DISABLE=1") ==
          faults[0].starts_with("drop"));
  }
}

TEST_CASE("the advice fits what the inventory saw, on bare metal or in a VM") {
  const auto suspect_on = [](const std::string& is_virtual) {
    const Scratch scratch;
    const std::string machine =
        "iommu = 'translating'\nacs_redirect = true\nvirtual_machine = " + is_virtual +
        "\ngpus = [{count = 3, switch = 'a', bar1 = '256MiB'}]\n";
    return run(patient_demo + Words{"p2p", "--machine", scratch.file("m.toml", machine), "--inject",
                                    "zeros:src=0,dst=1"})
        .at("/suspects/0");
  };
  const std::string bare = suspect_on("false");
  for (const char* words : {"the IOMMU is translating", "ACS redirect is on at", "256 MiB of BAR1",
                            "iommu=pt", "Copies through the host are correct."}) {
    CHECK_CONTAINS(bare, words);
  }
  const std::string guest = suspect_on("true");
  CHECK_CONTAINS(guest, "ask the provider");
  CHECK(!contains(guest, "iommu=pt"));
}

Finished selftest(const Words& machine) {
  const Scratch out;
  return run_peerproof(Words{"selftest", "--out", out.path()} + machine);
}

TEST_CASE("selftest catches every kind of fault" * doctest::test_suite("long")) {
  const auto finished = selftest({"--machine", "pcie-4"});
  CHECK_CONTAINS(finished.out, "14 of 14 kinds");
  CHECK(finished.exit_code == 0);
  CHECK_CONTAINS(selftest({"--machine", "no-p2p-2"}).out, "12 of 14 kinds");
  CHECK(selftest({"--machine", "single"}).exit_code == 2);
}

TEST_SUITE("gpu") {
  TEST_CASE("selftest catches every kind of fault on hardware") {
    const auto finished = selftest(gpu_flags(2));
    INFO(finished.out, finished.err);
    CHECK(finished.exit_code == 0);
  }

  TEST_CASE("the default profile passes on hardware") {
    const auto report = run(gpu_flags(2));
    INFO(report.out, report.err);
    CHECK(report.exit_code == 0);
  }
}

}  // namespace
}  // namespace peerproof::test
