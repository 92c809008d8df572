// What someone sees who has no GPU, or one.
#include "tests/support/testing.hpp"

namespace peerproof::test {
namespace {

TEST_CASE("on one GPU a bare run shows that GPU's results, and one reason why it is no pass") {
  const RunReport report = run({"--machine", "single"});
  INFO(report.out);
  CHECK(report.exit_code == 2);
  CHECK(report.err.empty());
  CHECK(lines_of(report.out).size() <= 14);
  CHECK_CONTAINS(line_with(report.out, "Memory:"), "1 MiB checked");
  CHECK_CONTAINS(line_with(report.out, "Under load:"), "100 TFLOP/s");
  CHECK_CONTAINS(line_with(report.out, "Host link:"), "GB/s to the GPU");
  CHECK_CONTAINS(line_with(report.out, "Why:"), "one GPU, so no link");
  CHECK_CONTAINS(line_with(report.out, "What to do:"), "--profile single-gpu");
  CHECK(!contains(report.out, "needs 2 GPUs"));
}

TEST_CASE("single-gpu passes, says that no link was checked, and fails a bad GPU") {
  const Words single{"--machine", "single", "--profile", "single-gpu"};
  const RunReport healthy = run(single);
  CHECK(healthy.exit_code == 0);
  CHECK_CONTAINS(healthy.out, "memory PASS (<1%)   load PASS   topology PASS   health PASS");
  CHECK_CONTAINS(healthy.out, "links between GPUs (there is one GPU)");
  for (const char* fault : {"stuck:device=0", "flip:mechanism=compute", "flip:src=host,dst=0"}) {
    const RunReport faulty = run(single + Words{"--inject", fault});
    INFO(faulty.out);
    CHECK(faulty.exit_code == 1);
    CHECK(faulty.faults_fired > 0);
    REQUIRE(faulty.suspects.size() == 1);
    CHECK_CONTAINS(faulty.suspects.front(), "gpu0");
  }
  CHECK(!contains(run(single + Words{"--inject", "stuck:device=0"}).out, "Memory:"));
}

TEST_CASE("a container's run can go by its machine's name, and redaction hides that too") {
  const Words named{"PEERPROOF_HOST_NAME=gpu-node-17"};
  const Words passive{"--machine", "single", "--profile", "passive"};
  CHECK(run(passive, named).at("/host") == "gpu-node-17");
  CHECK(!contains(run(passive + Words{"--redact"}, named).at(""), "gpu-node-17"));
}

}  // namespace
}  // namespace peerproof::test
