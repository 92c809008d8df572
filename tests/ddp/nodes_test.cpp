// The probe across simulated nodes, each under a supervisor of its own.
#include "tests/support/nodes.hpp"
#include "tests/ddp/rehearsal.hpp"

namespace peerproof::test {
namespace {

// Node 0's merged report.
RunReport across_nodes(int count, const Words& arguments, const Words& environment = {}) {
  Nodes nodes(count);
  RunReport report =
      nodes.start_all(Words{"ddp-broadcast"} + small_sizes() + arguments, environment).wait();
  CHECK(nodes.exit_codes == std::set{report.exit_code});
  return report;
}

TEST_CASE("the world spans the nodes") {
  const auto report = across_nodes(3, {"--machine", "no-p2p-2"});
  INFO(report.out, report.err);
  REQUIRE(report.exit_code == 0);
  CHECK(report.find("world-2").path == "staged");
  CHECK(report.find("world-6").path == "network");
  CHECK(report.find("world-6").facts.at("transport") == "NET/simulated and SHM/simulated");
}

TEST_CASE("settings cross to the other nodes, and cure a fault of GPUDirect") {
  const auto report = across_nodes(2, {"--machine", "single", "--inject", "zeros:transport=gdr"});
  INFO(report.out, report.err);
  CHECK(report.find("world-2").path == "network");
  CHECK(tries_of(report) == Words{"world-2 failed with NCCL_PROTO=^LL128",
                                  "world-2 passed with NCCL_NET_GDR_LEVEL=LOC"});
}

TEST_CASE("a bad node among eight is singled out" * doctest::test_suite("long")) {
  for (const std::string fault : {"flip:node=5", "crash:node=0", "hang:node=3"}) {
    const std::string guilty = std::string("node") + fault.back();
    const ProcessTag tag;
    const Words stall = fault.starts_with("hang") ? setting("stall=3s") : Words{};
    const auto report =
        across_nodes(8, Words{"--machine", "single", "--inject", fault} + stall, {tag.variable()});
    INFO(report.out, report.err);
    REQUIRE(report.faults_fired > 0);
    CHECK(report.exit_code == 1);
    CHECK(report.suspects == Words{"node " + guilty});
    // Four pairs, and then two more to tell the bad node from its first partner.
    CHECK(std::ranges::count(report.cases, "network", &ReportedCase::path) <= 3 + 6);
    for (const auto& pair : located_pairs(report)) CHECK_CONTAINS(pair, guilty);
    CHECK(tag.survivors() == 0);
  }
}

TEST_CASE("a bad link inside one of several nodes is found") {
  const auto report = across_nodes(
      4, {"--machine", "pcie-4", "--devices", "0,1", "--inject", "zeros:node=2,src=1,dst=0"});
  INFO(report.out, report.err);
  REQUIRE(report.faults_fired > 0);
  CHECK(report.find("world-8").facts.at("guilty_nodes") == "node2");
  CHECK(report.find("world-8").facts.at("without_p2p") == "passed");
  CHECK(report.find("node2/gpu1->node2/gpu0/collective").has("data.zeros"));
  CHECK(report.find("node2/gpu0->node2/gpu1/collective").status == "pass");
  CHECK(report.suspects == Words{"link node2/gpu1 node2/gpu0"});
}

TEST_CASE("the node on which a world failed is searched, though no pair of nodes fails") {
  // The second node has no room, so its rehearsal with the first proves nothing.
  const Scratch scratch;
  const std::string full =
      scratch.file("full.toml", R"(gpus = [{count = 2, free_memory = "4KiB"}])");
  const Words arguments =
      Words{"ddp-broadcast", "--devices", "0,1", "--inject", "zeros:node=0,src=1,dst=0"} +
      small_sizes();
  Nodes nodes(2);
  nodes.start(0, arguments + Words{"--machine", "pcie-4"});
  nodes.start(1, arguments + Words{"--machine", full});
  const auto report = nodes.wait();
  INFO(report.out, report.err);
  REQUIRE(report.faults_fired > 0);
  CHECK_FALSE(report.find("node0->node1/collective").failed());
  CHECK(report.find("node0/gpu1->node0/gpu0/collective").has("data.zeros"));
  CHECK_FALSE(report.has("ddp.not-repeated"));
  CHECK(located_pairs(report) == Names{"node0/gpu1->node0/gpu0"});
  CHECK(report.suspects == Words{"link node0/gpu1 node0/gpu0"});
}

TEST_CASE("a node whose every pair fails is one suspect") {
  for (const int count : {2, 4}) {
    const auto report = across_nodes(
        count, {"--machine", "pcie-4", "--devices", "0,2", "--inject", "zeros:node=1"});
    INFO(report.out, report.err);
    REQUIRE(report.faults_fired > 0);
    CHECK(report.suspects == Words{"node node1"});
  }
}

}  // namespace
}  // namespace peerproof::test
