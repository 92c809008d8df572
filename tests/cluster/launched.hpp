// Launchers, with two simulated nodes whose home has no key yet.
#pragma once

#include <unistd.h>

#include "tests/support/testing.hpp"

namespace peerproof::test {

inline Words joining(const Scratch& home) {
  return {peerproof_path(), "run",      "--join", "p2p",       "ddp-broadcast", "--profile", "demo",
          "--machine",      "no-p2p-2", "--set",  "stall=30s", "--out",         home.path()};
}

inline Words with_no_key(const Scratch& home) {
  return {"PEERPROOF_TOKEN", "HOME=" + home.path().string()};
}

// For launchers that listen on every interface. The names n0 and n1 are this machine there.
inline Words in_own_network() {
  const Words command{"unshare", geteuid() == 0 ? "-nm" : "-rnm", "sh",
                      build_dir() / "tests/cluster/own-network.sh"};
  if (run_program(command + Words{"true"}).exit_code != 0) {
    skip_all("this machine allows no network namespace");
  }
  return command;
}

inline void require_installed(const std::string& program) {
  if (run_program({"sh", "-c", "command -v " + program}).exit_code != 0) {
    skip_all(program + " is not installed");
  }
}

inline void check_joined(const Finished& launcher, const std::string& directory) {
  INFO(launcher.out, launcher.err);
  REQUIRE(launcher.exit_code == 0);
  CHECK(read_run(directory).find("world-4").status == "pass");
  CHECK(read_run(directory + "-node1").verdict == "pass");
}

}  // namespace peerproof::test
