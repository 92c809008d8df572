// Runs of the probes in plugins/unruly.cpp.
#pragma once

#include <sys/ptrace.h>

#include <chrono>
#include <thread>

#include "tests/support/testing.hpp"

namespace peerproof::test {

inline Words unruly_dir() { return {"--plugin-dir", build_dir() / "tests/host-plugins"}; }

// The probe that misbehaves, then the one that never does.
inline Words acting(const std::string& act) {
  return Words{"unruly", "steady", "--machine", "pcie-4", "--set", "unruly.act=" + act} +
         unruly_dir();
}

template <typename Condition>
bool eventually(Condition holds) {
  for (int tries = 0; tries < 6000 && !holds(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return holds();
}

// Waits for the act `hang` to write its process id.
inline pid_t hanging_worker(const std::string& pid_file) {
  REQUIRE(eventually([&] { return read_file(pid_file).ends_with('\n'); }));
  return std::stoi(read_file(pid_file));
}

// Its parent cannot reap a traced process until the tracer has: to it, the worker never dies.
inline void make_unkillable(pid_t worker) {
  if (ptrace(PTRACE_SEIZE, worker, nullptr, nullptr) != 0) {
    skip_all("this machine does not allow ptrace");
  }
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace peerproof::test
