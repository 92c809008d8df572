// GPUs whose data goes over NVLink-C2C, beside a PCIe link of one lane.
#include "tests/topology/runs.hpp"

namespace peerproof::test {
namespace {

TEST_CASE("the PCIe link beside a C2C link is not judged, and a slow C2C link is") {
  const Scratch scratch;
  const auto machine = [&](const std::string& link) {
    return scratch.file(link + ".toml",
                        "gpus = [{count = 4, width = 1, max_width = 16, "
                        "nvswitch_links = 18, host_link = '" +
                            link + "'}]");
  };
  CHECK(run({"topology", "--machine", machine("pcie")}).has("pcie.degraded"));

  const Words grace{"topology", "--machine", machine("C2C")};
  for (const std::string passive : {"false", "true"}) {
    const RunReport healthy = run(grace + Words{"--set", "topology.passive=" + passive, "--set",
                                                "topology.expect.pcie_width=16"});
    INFO(healthy.out);
    CHECK(healthy.exit_code == 0);
    CHECK(healthy.at("/warnings") == "false");
    CHECK_CONTAINS(healthy.at("/probes/0/trees"), "NVLink-C2C");
  }

  // It is then slower than that one lane.
  const RunReport slow = run(grace + Words{"--inject", "slow:src=host,dst=2,factor=1000"});
  INFO(slow.out);
  CHECK(slow.faults_fired > 0);
  CHECK(slow.fault_codes() == Names{"link.slow"});
  CHECK(slow.failed_pairs() == Names{"host->gpu2"});
  CHECK(!slow.has("pcie.degraded"));
  CHECK(!contains(slow.out, "PCIe"));
}

}  // namespace
}  // namespace peerproof::test
