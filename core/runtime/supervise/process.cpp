#include "core/runtime/supervise/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "core/base/errors.hpp"
#include "core/runtime/wire/loader_path.hpp"
#include "core/runtime/wire/worker_protocol.hpp"

namespace peerproof::core {
namespace {

// The kernel kills the worker's whole group when the pipe's other end closes. The parent-death
// signal alone would spare the programs that a plugin starts.
void hold_lifeline(int fd) {
  fcntl(fd, F_SETOWN, -getpid());
  fcntl(fd, F_SETSIG, SIGKILL);
  fcntl(fd, F_SETFL, O_ASYNC);
}

// The supervisor's own descriptors may be all that the limit allows.
void close_all_but(std::array<int, 6> kept) {
  std::ranges::sort(kept);
  for (int fd = STDERR_FILENO + 1; fd < kept.back(); ++fd) {
    if (!std::ranges::binary_search(kept, fd)) close(fd);
  }
  close_from(kept.back() + 1);
}

// The supervisor has one thread, so the child may do anything before exec.
[[noreturn]] void become_worker(pid_t parent, std::array<int, 6> fds, const Words& environment) {
  setpgid(0, 0);
  hold_lifeline(fds.back());
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);

  close_all_but(fds);
  // Moved to high numbers first, since a source may have the number of another's target.
  constexpr int first_unused = 7;
  for (int& fd : fds) fd = fcntl(fd, F_DUPFD, first_unused);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  for (int target = 1; target < first_unused; ++target) dup2(fds.at(target - 1), target);
  close_from(first_unused);

  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGTERM, SIG_DFL);
  // Dumping a process with a GPU context takes long enough to look like a hang.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);

  for (const auto& entry : environment) {
    const auto equals = entry.find('=');
    if (equals == std::string::npos) {
      unsetenv(entry.c_str());
    } else {
      setenv(entry.substr(0, equals).c_str(), entry.substr(equals + 1).c_str(), 1);
    }
  }
  narrow_loader_path();
  execl("/proc/self/exe", "peerproof", worker_flag, nullptr);
  _exit(127);
}

}  // namespace

Process::Process(const std::array<int, 5>& fds, const Words& environment) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("a pipe for a worker");
  const Descriptor held(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw_errno("starting a worker");
  if (pid_ == 0)
    become_worker(parent, {fds[0], fds[1], fds[2], fds[3], fds[4], held.get()}, environment);
  setpgid(pid_, pid_);
}

Process::~Process() {
  if (!reap()) signal(SIGKILL);
}

void Process::signal(int number) const {
  if (status_) return;
  kill(-pid_, number);
  kill(pid_, number);  // In case a plugin left the group.
}

std::optional<int> Process::reap() {
  if (status_) return status_;
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == pid_) {
    // While it is a zombie its group's number cannot belong to anyone else.
    signal(SIGKILL);
    int status = 0;
    waitpid(pid_, &status, 0);
    status_ = status;
  }
  return status_;
}

bool Process::has_been_stopped() {
  siginfo_t info{};
  if (status_ || waitid(P_PID, pid_, &info, WSTOPPED | WCONTINUED | WNOHANG) != 0) return false;
  if (info.si_pid != pid_) return is_stopped_;
  is_stopped_ = info.si_code != CLD_CONTINUED;
  return true;
}

}  // namespace peerproof::core
