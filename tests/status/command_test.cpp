// `status` and `clear`, and retention as a run does it.
#include "tests/status/real_runs.hpp"
#include "tests/support/nodes.hpp"

namespace peerproof::test {
namespace {

namespace fs = std::filesystem;

const std::string link_line = "FAIL gpu0->gpu2: data.never-arrived (service)\n";
const std::string long_ago = R"(1s/"started_unix":[0-9]+/"started_unix":1000000000/)";

TEST_CASE("status gives the last real result, and unknown when there is none or it is stale") {
  const Store store;
  CHECK(store.ask("status").exit_code == 2);
  run_peerproof(Words{"run", "--out", store.out()} + one_mechanism + broken_link);
  CHECK(store.line().starts_with("UNKNOWN"));

  store.add("passed", one_mechanism);
  CHECK(store.line().starts_with("PASS 4 GPUs"));
  CHECK(store.ask("status").exit_code == 0);
  edit_lines(store.journal("passed"), long_ago);
  const auto stale = store.ask("status", {"--exit-codes", "nagios"});
  CHECK(stale.out.starts_with("UNKNOWN the last run is stale"));
  CHECK(stale.exit_code == 3);
}

TEST_CASE("status does not fall back on an earlier pass when a later journal is lost or damaged") {
  const Store store;
  store.add("passed", one_mechanism);
  const std::string earlier = store.journal("passed");
  fs::last_write_time(earlier, fs::last_write_time(earlier) - std::chrono::minutes(1));
  write_file(store.journal("later"), "");
  CHECK(store.line().starts_with("UNKNOWN"));
  store.add("damaged", one_mechanism);
  edit_lines(store.journal("damaged"), "9s/.*/garbage/");
  CHECK(store.ask("status").exit_code == 2);
}

TEST_CASE("a fault outlasts age, damage to other runs and a retest of another link") {
  const Store store;
  store.add("failed", one_mechanism + broken_link + Words{"--inject", "flip:src=3,dst=1"});
  edit_lines(store.journal("failed"), long_ago);
  CHECK(store.ask("status").exit_code == 1);
  store.add("retest", one_mechanism + Words{"--devices", "1,3"});
  write_file(store.journal("damaged"), "garbage\n");
  CHECK(store.line() == link_line);
  store.add("mended", one_mechanism + Words{"--devices", "2,0"});
  CHECK(store.line().starts_with("PASS"));
}

TEST_CASE("a run that was cut off keeps its faults, and one with a ruined journal too") {
  const Store store;
  store.add("cut", one_mechanism + broken_link);
  edit_lines(store.directory("cut") + "/report.json",
             R"(s/"simulated"/"hardware"/; s/"injected":\[[^]]*/"injected":[/)");
  edit_lines(store.journal("cut"), R"(/"severity":"fault"/q)");
  CHECK(store.line() == link_line);
  write_file(store.journal("cut"), "garbage\n");
  CHECK(store.line() == link_line);
  store.add("mended", one_mechanism);
  CHECK(store.ask("status").exit_code == 0);
}

TEST_CASE("the listed retest clears what all the probes found, once the link is mended" *
          doctest::test_suite("long")) {
  for (const char* fault : {"drop:src=0,dst=1", "slow:src=0,dst=1,factor=20"}) {
    const Store store;
    const Words all{"--profile", "demo", "--machine", "pcie-4", "--set", "stall=60s"};
    REQUIRE(store.add("failed", all + Words{"--inject", fault}).exit_code == 1);
    edit_lines(store.journal("failed"), R"(1s/,"--inject","[^"]*"//)");
    store.add("quick", {"--profile", "quick", "--machine", "pcie-4", "--set", "p2p.sizes=64"});
    const auto json = store.ask("status", {"--json"});
    CHECK(json.exit_code == 1);
    CHECK(json_at(json.out, "/standing/0/place") == "gpu0->gpu1");
    const std::string command = json_at(json.out, "/standing/0/retests/0/command");
    const std::string listing = store.ask("status", {"--list"}).out;
    CHECK_CONTAINS(listing, command);
    CHECK_CONTAINS(listing, json_at(json.out, "/standing/0/id") + "  gpu0->gpu1");
    run_program({"sh", "-c", (build_dir() / "bin" / command).string() + " --run-id retest"});
    relabel(store.directory("retest"));
    CHECK_CONTAINS(store.ask("status", {"--list"}).out, "No fault stands.");
  }
}

TEST_CASE("clear closes the faults named, records who and why, and spares later ones") {
  const Store store;
  store.add("failed", one_mechanism + broken_link + Words{"--inject", "flip:src=3,dst=1"});
  for (const Words& bad : {Words{}, {"--reason", " "}, {"gpu1", "gpu7", "--reason", "typo"}}) {
    CHECK(store.ask("clear", bad).exit_code == 3);
  }
  CHECK(json_at(store.ask("status", {"--json"}).out, "/cleared") == "[]");

  const auto cleared =
      run_peerproof({"clear", "gpu3->gpu1", "--reason", "new \"riser\"\n", "--out", store.out()},
                    {"SUDO_USER=kim"});
  CHECK_CONTAINS(cleared.out, "gpu3->gpu1");
  CHECK(store.line() == link_line);
  const std::string json = store.ask("status", {"--json"}).out;
  CHECK(json_at(json, "/cleared/0/reason") == "new \"riser\"\n");
  CHECK(json_at(json, "/cleared/0/who").starts_with("kim as "));
  CHECK(json_at(json, "/cleared/0/when").ends_with("Z"));

  CHECK(store.ask("clear", {json_at(json, "/standing/0/id"), "--reason", "x"}).exit_code == 0);
  CHECK(store.line().starts_with("UNKNOWN the faults were cleared"));
  store.add("again", one_mechanism + broken_link);
  CHECK(store.line() == link_line);
  store.add("elsewhere", one_mechanism + Words{"--devices", "1,3"});
  CHECK(store.ask("clear", {"--reason", "all"}).exit_code == 0);
  CHECK(store.ask("status").exit_code == 0);
}

TEST_CASE("each host of a shared folder has its own status, and retention spares the others") {
  const Store store;
  store.add("failed", one_mechanism + broken_link);
  store.add("foreign", one_mechanism);
  edit_lines(store.journal("foreign"), R"(s/"host":"[^"]*"/"host":"other.example.org"/)");
  for (const char* id : {"a", "b", "c"}) {
    const auto lighter =
        store.add(id, one_mechanism + Words{"--devices", "1,3", "--set", "keep_runs=1"});
    CHECK_CONTAINS(lighter.err, "an earlier fault still stands: gpu0->gpu2");
  }
  CHECK(store.line() == link_line);
  CHECK(store.ask("status", {"--host", "other"}).exit_code == 0);
  CHECK(!fs::exists(store.directory("a")));

  fs::remove_all(store.directory("b"));
  fs::remove_all(store.directory("c"));
  fs::remove_all(store.directory("failed"));
  CHECK(store.line().starts_with("UNKNOWN"));
  CHECK(run_peerproof({"status", "--out", store.out()}, {"NODE_NAME=other"}).exit_code == 0);
}

TEST_CASE("a run across nodes leaves each fault with the host whose parts failed") {
  for (const char* probe : {"p2p", "ddp-broadcast"}) {
    const Words arguments{probe,       "--profile", "demo",  "--machine", "pcie-4",
                          "--devices", "2,3",       "--set", "stall=60s"};
    Nodes nodes(2);
    nodes.start_all(arguments + Words{"--inject", "flip:src=2,dst=3,node=1"});
    REQUIRE(nodes.wait().suspects == Words{"link node1/gpu2 node1/gpu3"});
    const std::string host = R"(s/"host":"[^"]*"/"host":"other"/)";
    for (const char* id : {"/run", "/run-node1"}) {
      relabel(nodes.out() + id);
      edit_lines(nodes.out() + id + "/journal.jsonl", R"(/"node":1,"t"/)" + host);
    }
    const Words status{"status", "--out", nodes.out()};
    const Words of_other = status + Words{"--host", "other"};
    CHECK(run_peerproof(status).exit_code == 2);
    CHECK(run_peerproof(of_other).out == "FAIL gpu2->gpu3: data.bit-flip (service)\n");

    run_peerproof(Words{"run", "--out", nodes.out(), "--set", "keep_runs=1"} + one_mechanism);
    CHECK(fs::exists(nodes.out() + "/run"));
    CHECK(run_peerproof(of_other).exit_code == 1);
  }
}

TEST_CASE("a run stored by 0.1.0 counts") {
  const Store store;
  fs::create_directories(store.out());
  fs::copy(build_dir() / "tests/format-1/run", store.directory("old"), fs::copy_options::recursive);
  relabel(store.directory("old"));
  edit_lines(store.journal("old"), R"(s/"host":"[^"]*"/"host":")" + this_host() + "\"/");
  const auto status = store.ask("status");
  CHECK(status.exit_code == 1);
  CHECK(status.out.starts_with("FAIL gpu"));
  CHECK(status.out.size() <= 80);
}

}  // namespace
}  // namespace peerproof::test
