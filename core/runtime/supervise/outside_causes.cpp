#include "core/runtime/supervise/outside_causes.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

namespace peerproof::core {
namespace {

const char* usual_sender_of(int signal) {
  switch (signal) {
    case SIGKILL:
      return " (the OOM killer, a hard limit on CPU time, or another process)";
    case SIGXCPU:
      return " (the limit on CPU time, ulimit -t)";
    case SIGXFSZ:
      return " (the limit on a file's size, ulimit -f)";
    case SIGSYS:
      return " (a filter on system calls, such as a container's)";
    default:
      return comes_from_outside(signal) ? " (from another process)" : "";
  }
}

}  // namespace

// glibc has these names only since 2.32.
std::string signal_name(int signal) {
  constexpr std::array<const char*, 31> names{
      "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
      "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
      "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
  static_assert(SIGBUS == 7 && SIGUSR1 == 10 && SIGSYS == names.size());
  return signal >= 1 && signal <= SIGSYS ? fmt::format("SIG{}", names.at(signal - 1))
                                         : fmt::format("signal {}", signal);
}

bool comes_from_outside(int signal) {
  constexpr std::array own_mistakes{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
  return std::ranges::count(own_mistakes, signal) == 0;
}

std::string describe_exit(int wait_status) {
  if (!WIFSIGNALED(wait_status)) {
    return fmt::format("exited with code {} before it had finished", WEXITSTATUS(wait_status));
  }
  const int signal = WTERMSIG(wait_status);
  return fmt::format("was killed by {}{}", signal_name(signal), usual_sender_of(signal));
}

std::string limit_named_in(std::string_view error) {
  constexpr const char* memory = "a limit on memory (ulimit -v, -d or -l)";
  constexpr const char* files = "the limit on open files (ulimit -n)";
  constexpr std::array<std::pair<int, const char*>, 6> limits{
      {{EMFILE, files},
       {EAGAIN, "a limit on processes and threads (ulimit -u or -v)"},
       {EFBIG, "the limit on a file's size (ulimit -f)"},
       {ENOSPC, "the size of a file system, such as /dev/shm"},
       {EDQUOT, "a disk quota"},
       {ENOMEM, memory}}};
  for (const auto& [number, limit] : limits) {
    if (error.find(std::strerror(number)) != std::string_view::npos) return limit;
  }
  // The kernel drops a descriptor that is sent to a process with no room for it.
  if (error.find("without its descriptor") != std::string_view::npos) return files;
  return error.find("std::bad_alloc") != std::string_view::npos ? memory : "";
}

}  // namespace peerproof::core
