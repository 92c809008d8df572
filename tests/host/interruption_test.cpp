// Signals, the timeout, other runs, and workers that cannot be killed.
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <sstream>

#include "tests/host/unruly.hpp"

namespace peerproof::test {
namespace {

// A run whose first probe hangs until something ends it.
struct HangingRun {
  explicit HangingRun(const Words& more = {})
      : program(Words{peerproof_path(), "run", "--out", scratch.path(), "--run-id", "run", "--set",
                      "unruly.pid_file=" + scratch / "pid", "--set", "stall=10m"} +
                acting("hang") + more),
        worker(hanging_worker(scratch / "pid")) {}

  Scratch scratch;
  Program program;
  pid_t worker;
};

bool is_dead(pid_t pid) {
  const std::string status = read_file("/proc/" + std::to_string(pid) + "/status");
  return status.empty() || contains(status, "(zombie)");
}

TEST_CASE("SIGINT and SIGTERM give a partial report, marked as such") {
  for (const int signal : {SIGINT, SIGTERM}) {
    HangingRun hanging;
    kill(hanging.program.pid(), signal);
    CHECK(hanging.program.wait().exit_code == 2);
    CHECK(is_dead(hanging.worker));
    const auto report = read_run(hanging.scratch / "run");
    CHECK_CONTAINS(report.at("/reasons/0"), signal == SIGINT ? "SIGINT" : "SIGTERM");
    CHECK(report.find("forever").status == "error");
    CHECK(report.at("/probes/1/reason") == "it was not started");
  }
}

TEST_CASE("SIGKILL leaves no worker, and a journal that names what was running") {
  HangingRun hanging;
  kill(hanging.program.pid(), SIGKILL);
  hanging.program.wait();
  CHECK(eventually([&] { return is_dead(hanging.worker); }));
  const auto replay = run_peerproof({"report", hanging.scratch / "run", "--report", "json"});
  CHECK(replay.exit_code == 2);
  CHECK(json_at(replay.out, "/complete") == "false");
  CHECK(json_at(replay.out, "/cases/0/name") == "forever");
  CHECK_CONTAINS(json_at(replay.out, "/cases/0/reason"), "was running");
}

// The process, and all that it has started.
std::vector<pid_t> family_of(pid_t pid) {
  std::vector<pid_t> family{pid};
  std::istringstream children(run_program({"pgrep", "-P", std::to_string(pid)}).out);
  for (pid_t child = 0; children >> child;) {
    std::ranges::copy(family_of(child), std::back_inserter(family));
  }
  return family;
}

// Whether it maps shared memory that has a name, and so would outlive it.
bool maps_named_memory(pid_t pid) {
  std::istringstream maps(read_file("/proc/" + std::to_string(pid) + "/maps"));
  for (std::string line; std::getline(maps, line);) {
    if (contains(line, " /dev/shm/") && !line.ends_with("(deleted)")) return true;
  }
  return false;
}

TEST_CASE("SIGKILL to the run's group also ends the programs that a worker has started") {
  const Scratch scratch;
  Program program(Words{"setsid", peerproof_path(), "run", "--out", scratch.path(), "--set",
                        "unruly.pid_file=" + scratch / "pid", "--set", "stall=10m"} +
                  acting("hang-in-child"));
  const pid_t child = hanging_worker(scratch / "pid");
  REQUIRE(kill(-program.pid(), SIGKILL) == 0);
  CHECK(eventually([&] { return is_dead(child); }));
  if (!is_dead(child)) kill(child, SIGKILL);
}

TEST_CASE("SIGKILL inside a transfer between processes leaves no rank and no shared memory") {
  for (const char* probe : {"ddp-broadcast", "pair-transfer"}) {
    const Scratch out;
    Program program({peerproof_path(), "run", probe, "--machine", "pcie-4", "--inject",
                     "hang:src=0,dst=1", "--set", "stall=10m", "--out", out.path(), "--run-id",
                     "run"});
    REQUIRE(eventually([&] { return contains(read_file(out / "run/journal.jsonl"), "fired"); }));
    const auto family = family_of(program.pid());
    CHECK(family.size() >= 5);
    CHECK(std::ranges::none_of(family, maps_named_memory));
    kill(program.pid(), SIGKILL);
    CHECK(eventually([&] { return std::ranges::all_of(family, is_dead); }));
    CHECK(run_peerproof({"report", out / "run"}).exit_code == 2);
  }
}

TEST_CASE("--timeout ends a run that would hang for ten minutes, and a fault still outranks it") {
  const auto report = run(acting("hang") + Words{"--set", "stall=10m", "--timeout", "3s"});
  CHECK(report.exit_code == 2);
  CHECK(report.has("run.interrupted"));

  const auto faulty =
      run(Words{"p2p", "--devices", "0,1", "--profile", "demo", "--inject", "drop", "--set",
                "p2p.mechanisms=copy-push", "--timeout", "6s", "--set", "stall=10m", "unruly",
                "--set", "unruly.act=hang", "--machine", "pcie-4"} +
          unruly_dir());
  CHECK(faulty.has("run.interrupted"));
  CHECK(faulty.exit_code == 1);
}

TEST_CASE("a disk that fills up during the run is reported, and the console still is") {
  HangingRun hanging({"--set", "unruly.stall=3s"});
  // No file may outgrow the journal as it is now, which leaves room for the console's text.
  const auto journal = hanging.scratch.path() / "run/journal.jsonl";
  const rlimit no_more{file_size(journal), file_size(journal)};
  REQUIRE(prlimit(hanging.program.pid(), RLIMIT_FSIZE, &no_more, nullptr) == 0);
  const auto finished = hanging.program.wait();
  CHECK(finished.exit_code == 2);
  CHECK_CONTAINS(finished.out, "The journal is incomplete");
  CHECK(run_peerproof({"report", journal.parent_path()}).exit_code == 2);
}

TEST_CASE("a worker that outlives SIGKILL is reported, and its devices are left alone") {
  HangingRun hanging({"--set", "unruly.stall=3s"});
  make_unkillable(hanging.worker);
  CHECK(hanging.program.wait().exit_code == 2);
  waitpid(hanging.worker, nullptr, __WALL);
  const auto report = read_run(hanging.scratch / "run");
  CHECK(report.has("worker.stuck"));
  CHECK(report.cases.size() == 1);
  CHECK(report.at("/probes/1/status") == "skip");
}

TEST_CASE("a run waits for another on the same devices, and not for one on others") {
  const Words exclusive{"--set", "exclusive=always"};
  HangingRun first(exclusive + Words{"--devices", "0,1"});
  CHECK(run(acting("pass") + exclusive + Words{"--devices", "2,3"}).exit_code == 0);
  const auto blocked =
      run(acting("pass") + exclusive + Words{"--devices", "1,2", "--timeout", "3s"});
  CHECK(blocked.exit_code == 2);
  CHECK(blocked.has("devices.locked"));
  CHECK(blocked.cases.empty());
  kill(first.program.pid(), SIGKILL);
  first.program.wait();
  CHECK(run(acting("pass") + exclusive).exit_code == 0);
}

}  // namespace
}  // namespace peerproof::test
