// The process between a worker and a program that it starts. See subprocess.hpp for its use.
//
// It leaves the worker's process group, so it outlives a worker that is killed, and it adopts
// every orphan of the program. So it can end them all, even those that have called setsid.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <peerproof/descriptor.hpp>
#include <peerproof/text.hpp>
#include <peerproof/units.hpp>

namespace peerproof::kit::detail {

// All is prepared before the fork, since the worker may have other threads.
struct KeeperOrders {
  char* const* arguments;
  char** variables;
  const char* directory;  // Or null.
  Seconds limit;
  Seconds grace;
  Seconds exit_wait;
};

// Sent when the program has started, and again when all is over.
struct KeeperReport {
  pid_t program = 0;
  int start_error = 0;
  int wait_status = 0;
  bool lacks_directory = false;
  bool timed_out = false;
  bool was_stopped = false;
  bool has_survivors = false;
  bool is_last = false;
};

// A byte on its socket asks the program to end. The socket's end kills it at once.
class Keeper {
 public:
  [[noreturn]] static void become(const KeeperOrders& orders, int control, int output) {
    sigset_t all;
    sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
    ::setsid();
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    // Under the worker's name, `killall peerproof` would end it before it could clean up.
    ::prctl(PR_SET_NAME, "pp-keeper");
    keep_only(control, output);
    Keeper(orders).run();
    ::_exit(0);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int control_fd = 3;

  explicit Keeper(const KeeperOrders& orders) : orders_(orders) {
    sigset_t of_children;
    sigemptyset(&of_children);
    sigaddset(&of_children, SIGCHLD);
    child_events_ = ::signalfd(-1, &of_children, SFD_CLOEXEC | SFD_NONBLOCK);
  }

  static void keep_only(int control, int output) {
    // Moved to high numbers first, since either may have the number of a target.
    control = ::fcntl(control, F_DUPFD, control_fd + 1);
    output = ::fcntl(output, F_DUPFD, control_fd + 1);
    ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
    ::dup2(output, STDOUT_FILENO);
    ::dup2(output, STDERR_FILENO);
    ::dup3(control, control_fd, O_CLOEXEC);
    close_from(control_fd + 1);
  }

  void run() {
    start();
    send_report();
    if (report_.start_error == 0 && !await(orders_.limit)) {
      report_.timed_out = !report_.was_stopped;
      if (!is_abandoned_) {
        ::kill(-report_.program, SIGTERM);
        await(orders_.grace);
      }
    }
    kill_all();
    report_.is_last = true;
    send_report();
  }

  void send_report() const { ::send(control_fd, &report_, sizeof report_, MSG_NOSIGNAL); }

  void start() {
    std::array<int, 2> failure{};
    const pid_t keeper = ::getpid();
    report_.program = ::pipe2(failure.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
    if (report_.program < 0) {
      report_.start_error = errno;
      return;
    }
    if (report_.program == 0) {
      execute(keeper);
      ::_exit(::write(failure[1], &report_, sizeof report_) < 0 ? 126 : 127);
    }
    is_running_ = true;
    ::close(failure[1]);
    if (KeeperReport failed; ::read(failure[0], &failed, sizeof failed) > 0) report_ = failed;
  }

  // Returns only if it fails.
  void execute(pid_t keeper) {
    // A script that signals its own group must not reach the keeper.
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != keeper) ::_exit(1);
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    environ = orders_.variables;
    report_.lacks_directory = orders_.directory != nullptr && ::chdir(orders_.directory) != 0;
    if (!report_.lacks_directory) ::execvp(orders_.arguments[0], orders_.arguments);
    report_.start_error = errno;
  }

  // Returns whether any child is left.
  bool reap() {
    for (signalfd_siginfo event{}; ::read(child_events_, &event, sizeof event) > 0;) continue;
    for (int status = 0;;) {
      const pid_t ended = ::waitpid(-1, &status, WNOHANG);
      if (ended <= 0) return ended == 0;
      if (ended != report_.program) continue;
      report_.wait_status = status;
      is_running_ = false;
    }
  }

  // Returns whether the program ended before the time did, and before the worker said anything.
  bool await(Seconds limit) {
    const auto start = Clock::now();
    for (reap(); is_running_; reap()) {
      const Seconds left = std::min<Seconds>(limit - (Clock::now() - start), Seconds(1));
      if (left <= Seconds::zero()) return false;
      std::array<pollfd, 2> events{{{control_fd, POLLIN, 0}, {child_events_, POLLIN, 0}}};
      ::poll(events.data(), events.size(), static_cast<int>(left.count() * 1000) + 1);
      if (events[0].revents == 0) continue;
      char request = 0;
      is_abandoned_ = ::read(control_fd, &request, 1) != 1;
      if (reap(); !is_running_) break;
      report_.was_stopped = true;
      return false;
    }
    return true;
  }

  // The children of each that dies become the keeper's own, so this reaches every generation.
  void kill_all() {
    if (is_running_ && report_.start_error == 0) ::kill(-report_.program, SIGKILL);
    for (const auto start = Clock::now(); reap();) {
      kill_children();
      report_.has_survivors = Clock::now() - start > orders_.exit_wait;
      if (report_.has_survivors) return;
      pollfd event{child_events_, POLLIN, 0};
      ::poll(&event, 1, 50);
    }
  }

  static void kill_children() {
    DIR* processes = ::opendir("/proc");
    if (processes == nullptr) return;
    while (const dirent* entry = ::readdir(processes)) {
      const pid_t pid = parse_number<pid_t>(std::data(entry->d_name)).value_or(0);
      // Only a parent may wait for a process, and until it has, the number cannot be another's.
      siginfo_t state{};
      if (pid > 0 && ::waitid(P_PID, pid, &state, WEXITED | WNOHANG | WNOWAIT) == 0) {
        ::kill(pid, SIGKILL);
      }
    }
    ::closedir(processes);
  }

  const KeeperOrders& orders_;
  KeeperReport report_;
  int child_events_ = -1;
  bool is_running_ = false;
  bool is_abandoned_ = false;
};

}  // namespace peerproof::kit::detail
