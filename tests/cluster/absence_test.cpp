// Nodes that never come, come late or die, and what is checked without them.
#include <csignal>

#include "tests/collectives/runs.hpp"
#include "tests/host/unruly.hpp"
#include "tests/support/nodes.hpp"

namespace peerproof::test {
namespace {

const Words patient{"--machine", "single", "--set", "stall=2m"};

void await_in_journal(const Nodes& nodes, const std::string& run, const std::string& words) {
  const std::string journal = nodes.out() + "/" + run + "/journal.jsonl";
  REQUIRE(eventually([&] { return contains(read_file(journal), words); }));
}

// The fault keeps that node inside a transfer.
void kill_once_it_hangs(const Nodes& nodes, const Program& victim, const std::string& run) {
  await_in_journal(nodes, run, R"("count":1)");
  kill(victim.pid(), SIGKILL);
}

TEST_CASE("under srun an absent node is named by its host, and the rest rehearse together") {
  const Scratch out;
  const std::string coordinator = "127.0.0.1:" + std::to_string(kit::free_port());
  std::list<Program> programs;
  for (const std::string node : {"0", "1", "3"}) {
    programs.emplace_back(
        Words{peerproof_path(), "run", "ddp-broadcast", "--join", "--coordinator", coordinator,
              "--out", out.path(), "--run-id", "run", "--set", "join_timeout=4s"} +
            patient + small_sizes() + setting("worlds=all"),
        Words{"PEERPROOF_TOKEN=" + out.path().string(), "RANK", "SLURM_PROCID=" + node,
              "SLURM_STEP_NUM_TASKS=4", "SLURM_STEP_NODELIST=rack[08-11]"});
  }
  for (auto& program : programs) CHECK(program.wait().exit_code == 2);
  const RunReport report = read_run(out / "run");
  CHECK(report.at("/reasons") == R"(["Did not join in time: node2 (rack10)."])");
  CHECK(report.at("/missing_hosts") == R"(["rack10"])");
  CHECK(report.find("world-3").status == "pass");
  CHECK_CONTAINS(report.at("/unchecked"), R"({"what":"node2","why":"did not join"})");

  const auto redacted = run_peerproof({"report", out / "run", "--redact", "--report", "json"});
  CHECK_CONTAINS(redacted.out, "node2 (redacted)");
  CHECK(!contains(redacted.out, "rack10"));
}

TEST_CASE("a fault among the rest is a fault, and a timeout leaves them time to find it") {
  const Words arguments = Words{"ddp-broadcast", "--timeout", "12s", "--inject", "flip:node=1"} +
                          patient + small_sizes();
  Nodes nodes(3);
  nodes.start(0, arguments);
  nodes.start(1, arguments);
  const RunReport report = nodes.wait();
  INFO(report.out, report.err);
  CHECK(nodes.exit_codes == std::set{1});
  CHECK(report.has("join.missing"));
  CHECK(report.find("world-2").failed());
}

TEST_CASE("a latecomer checks itself, and a world is repeated without a node that dies in it") {
  const Words arguments =
      Words{"steady", "ddp-broadcast", "--inject", "hang:node=1", "--set", "join_timeout=4s"} +
      patient + unruly_dir() + small_sizes();
  Nodes nodes(4);
  nodes.start(0, arguments);
  const Program& victim = nodes.start(1, arguments);
  nodes.start(2, arguments);
  await_in_journal(nodes, "run", "join.missing");
  nodes.start(3, arguments);
  await_in_journal(nodes, "run-node3", "run_begin");
  kill_once_it_hangs(nodes, victim, "run-node1");
  const RunReport report = nodes.wait();
  INFO(report.out, report.err);
  CHECK(nodes.exit_codes == std::set{2, 128 + SIGKILL});
  CHECK(report.suspects.empty());
  CHECK_CONTAINS(report.at("/reasons"), "came late");
  CHECK_CONTAINS(report.at("/reasons"), "node1 was left out of the worlds");
  CHECK_CONTAINS(report.at("/unchecked"), "part of node1");
  CHECK(report.find("world-2").status == "pass");
  CHECK(report.find("world-2").metrics.at("gpus") == 2);
  const RunReport late = read_run(nodes.out() + "/run-node3");
  CHECK(late.at("/reasons") == report.at("/reasons"));
  CHECK(report.find("node3/" + late.cases.at(0).name.substr(6)).status == "pass");
}

TEST_CASE("a world that passed with a node that then died is repeated with the next") {
  const Words arguments =
      Words{"ddp-broadcast", "--inject", "hang:node=1,ranks=3"} + patient + small_sizes();
  Nodes nodes(3);
  nodes.start(0, arguments);
  const Program& victim = nodes.start(1, arguments);
  nodes.start(2, arguments);
  kill_once_it_hangs(nodes, victim, "run-node1");
  const RunReport report = nodes.wait();
  CHECK(report.exit_code == 2);
  CHECK(report.find("world-3").status == "skip");
  CHECK(report.find("world-2-without-1").status == "pass");
}

TEST_CASE("collectives go on without a node that dies") {
  const Words arguments =
      Words{"collectives", "--inject", "hang:node=2"} + patient + with("sizes=4KiB");
  Nodes nodes(3);
  nodes.start(0, arguments);
  nodes.start(1, arguments);
  kill_once_it_hangs(nodes, nodes.start(2, arguments), "run-node2");
  const RunReport report = nodes.wait();
  INFO(report.out, report.err);
  CHECK(nodes.exit_codes == std::set{2, 128 + SIGKILL});
  CHECK(report.with_status("pass").size() == every_operation.size());
  CHECK(report.find("all-reduce").metrics.at("gpus") == 2);
  CHECK(report.has("join.lost"));
  CHECK(report.at("/missing_hosts/0") == report.at("/host"));
}

TEST_CASE("when node 0 dies in a probe, the others check themselves and do not pass") {
  const Words arguments = Words{"ddp-broadcast", "steady", "--inject", "hang:node=0"} + patient +
                          unruly_dir() + small_sizes();
  Nodes nodes(2);
  const Program& victim = nodes.start(0, arguments);
  Program& survivor = nodes.start(1, arguments);
  kill_once_it_hangs(nodes, victim, "run");
  const Finished finished = survivor.wait();
  CHECK(finished.exit_code == 2);
  CHECK_CONTAINS(finished.err, "its own results are in " + nodes.out() + "/run-node1");
  const RunReport own = read_run(nodes.out() + "/run-node1");
  CHECK(own.has("join.lost"));
  CHECK(!own.with_status("pass").empty());
}

}  // namespace
}  // namespace peerproof::test
