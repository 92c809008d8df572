// Whole runs on simulated nodes, whose bytes really cross UCX on loopback.
#include <fmt/core.h>

#include "tests/fabric/trial.hpp"
#include "tests/support/nodes.hpp"
#include "tests/support/testing.hpp"

namespace peerproof::test {
namespace {

bool has_ucx() { return exists(build_dir() / "lib/peerproof/pair-transfer-ucx.so"); }

RunReport run_joined(const ClusterModel& model, const Words& more = {}) {
  const Scratch scratch;
  const std::string machine = scratch.file(
      "machine.toml", fmt::format("gpus = [{{count = {0}}}]\nnics = [{{count = {0}}}]\n"
                                  "network = {{nodes_per_leaf = {1}, noise_percent = 10}}\n",
                                  model.rails, model.nodes_per_leaf));
  Words arguments{"fabric", "--machine", machine, "--seed", std::to_string(model.seed)};
  for (const std::string& fault : model.faults) arguments = arguments + Words{"--inject", fault};
  const RunReport report = model.nodes == 1 ? run(arguments + more)
                                            : Nodes(model.nodes).start_all(arguments + more).wait();
  CHECK(report.fired.size() == model.faults.size());
  return report;
}

}  // namespace

TEST_CASE("joined: healthy nodes pass, with a case for each port" * doctest::skip(!has_ucx())) {
  const RunReport report = run_joined({.nodes = 3, .rails = 2});
  CHECK(report.exit_code == 0);
  CHECK(report.with_status("pass").size() == 6);
  const ReportedCase& port = report.find("node2/nic1");
  CHECK(port.facts.at("transport") == "simulated");
  CHECK(port.metrics.at("bytes_verified") > 0);
  CHECK(port.metrics.at("bandwidth") == doctest::Approx(23.75e9).epsilon(0.15));
}

TEST_CASE("joined: a slow node and a corrupting NIC are named, mapped and to be drained" *
          doctest::skip(!has_ucx())) {
  const RunReport report = run_joined(
      {.nodes = 6, .rails = 2, .faults = {"slow:dst=node5,factor=10", "flip:nic=node2/nic1"}});
  CHECK(report.suspects == Words{"nic node2/nic1", "node node5"});
  CHECK(report.with_status("pass").size() == 9);
  CHECK(report.at("/drain/0") == report.at("/host"));
  CHECK_CONTAINS(report.out, "Drain: " + report.at("/host"));
  const std::string page = run_peerproof({"report", report.directory, "--report", "html"}).out;
  CHECK_CONTAINS(page, "class=\"heat\"");
  CHECK_CONTAINS(line_with(page, "rail1 (nic1): FAIL"), "node2");
}

TEST_CASE("joined: a topology file names the leaves" * doctest::skip(!has_ucx())) {
  const Scratch scratch;
  const std::string file = scratch.file(
      "topology.conf", "SwitchName=East Nodes=node[0,2]\nSwitchName=West Nodes=node[1,3]\n");
  const RunReport report = run_joined({.nodes = 4, .rails = 2, .faults = {"drop:leaf=west"}},
                                      {"--set", "fabric.topology=" + file});
  CHECK(report.suspects == Words{"leaf West"});
  CHECK(report.at("/drain") == "[]");
}

TEST_CASE("joined: a node whose process dies is named, and the others are checked" *
          doctest::skip(!has_ucx())) {
  const RunReport report = run_joined({.nodes = 3, .rails = 2, .faults = {"crash:nic=node1/nic0"}});
  CHECK(report.suspects == Words{"node node1"});
  CHECK(report.with_status("pass").size() == 4);
}

TEST_CASE("on one node, each kind of fault names its NIC" * doctest::skip(!has_ucx())) {
  for (const auto& [fault, code] : std::map<std::string, std::string>{{"stale", "data.stale"},
                                                                      {"overrun", "data.overrun"},
                                                                      {"hang", "transfer.hang"},
                                                                      {"error", "transfer.error"},
                                                                      {"slow", "link.slow"}}) {
    INFO(fault);
    const RunReport report = run_joined({.nodes = 1, .faults = {fault + ":nic=2"}});
    CHECK(report.suspects == Words{"nic nic2"});
    CHECK(report.fault_codes() == Names{code});
  }
}

TEST_CASE("a fault of GPU memory alone is laid to GPUDirect, unless that GPU fails by itself" *
          doctest::skip(!has_ucx())) {
  const ClusterModel model{.nodes = 1, .faults = {"flip:device=1"}};
  const RunReport alone = run_joined(model);
  CHECK(alone.suspects == Words{"nic nic1"});
  CHECK_CONTAINS(alone.at("/suspects/0/why"), "only with the memory of gpu1");
  CHECK(run_joined(model, {"p2p", "--profile", "demo"}).suspects == Words{"device gpu1"});
}

TEST_CASE("an interface without RDMA is checked over TCP, with a warning" *
          doctest::skip(!has_ucx())) {
  const RunReport report = run_joined({.nodes = 2, .rails = 1}, {"--set", "fabric.interface=lo"});
  CHECK(report.exit_code == 0);
  CHECK(report.has("fabric.not-rdma"));
  CHECK(report.cases.front().facts.at("transport") == "tcp");
}

TEST_CASE("two nodes on real GPUs check an interface, and catch a fault on it" *
          doctest::test_suite("gpu") * doctest::skip(!has_ucx())) {
  const Words arguments =
      Words{"fabric", "--set", "fabric.interface=lo", "--set", "exclusive=never"} + gpu_flags(1);
  const RunReport healthy = Nodes(2).start_all(arguments).wait();
  INFO(healthy.out);
  CHECK(healthy.exit_code == 0);
  CHECK(healthy.with_status("warn").size() == 2);
  CHECK(healthy.find("node1/nic1").facts.at("transport") == "tcp");
  const RunReport faulty =
      Nodes(2).start_all(arguments + Words{"--inject", "flip:src=node0,dst=node1"}).wait();
  INFO(faulty.out);
  CHECK(faulty.fired.size() == 1);
  CHECK(faulty.fault_codes() == Names{"data.bit-flip"});
}

// PEERPROOF_JOINED_TRIALS asks for more.
TEST_CASE("campaign: whole joined runs have just their suspects" * doctest::test_suite("long") *
          doctest::skip(!has_ucx())) {
  const int count = parse_number<int>(variable("PEERPROOF_JOINED_TRIALS")).value_or(3);
  for (int number = 0; number < count; ++number) {
    const NetworkTrial trial = draw_trial(5000 + number, number % 3, 12, 3);
    const RunReport report = run_joined(trial.model);
    INFO(trial.text());
    CHECK(report.exit_code == (trial.suspects.empty() ? 0 : 1));
    CHECK(Names(report.suspects.begin(), report.suspects.end()) == trial.suspects);
  }
}

}  // namespace peerproof::test
