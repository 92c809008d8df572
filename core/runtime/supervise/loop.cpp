#include "core/runtime/supervise/loop.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>

#include "core/base/errors.hpp"
#include "core/base/waiting.hpp"
#include "core/runtime/supervise/outside_causes.hpp"

namespace peerproof::core {

Loop::Loop() {
  sigset_t caught;
  sigemptyset(&caught);
  for (const int number : stop_signals) {
    // As under nohup, a signal that the caller ignores stays ignored.
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    if (number == SIGINT || number == SIGTERM || inherited.sa_handler != SIG_IGN) {
      sigaddset(&caught, number);
    }
  }
  sigaddset(&caught, SIGCHLD);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &caught, nullptr);
  signals_ = Descriptor(signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw_errno("signalfd");

  // Node 0 holds a socket for every other node.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 16384));
  setrlimit(RLIMIT_NOFILE, &files);
}

Loop::Watch Loop::watch(Source source) {
  auto owned = std::make_shared<const Source>(std::move(source));
  sources_.push_back(owned);
  return owned;
}

Loop::Watch Loop::watch(Channel& channel) {
  return watch({channel.fd(),
                [&channel] {
                  return static_cast<short>((channel.wants_input() ? POLLIN : 0) |
                                            (channel.has_unsent() ? POLLOUT : 0));
                },
                [&channel] {
                  channel.flush();
                  channel.fill();
                }});
}

void Loop::turn() {
  constexpr int tick_ms = 20;
  sources_.remove_if([](const auto& source) { return source.expired(); });
  std::vector<Watch> watched;
  std::vector<pollfd> fds;
  for (const auto& each : sources_) {
    Watch source = each.lock();
    if (const short events = source->events(); events != 0) {
      fds.push_back({source->fd, events, 0});
      watched.push_back(std::move(source));
    }
  }
  fds.push_back({signals_.get(), POLLIN, 0});
  poll(fds.data(), fds.size(), tick_ms);
  for (std::size_t index = 0; index < watched.size(); ++index) {
    if (fds[index].revents != 0) watched[index]->on_ready();
  }
  if (fds.back().revents != 0) read_signals();
  if (now() >= stop_) request_stop(deadline_reason_);
  if (background_) background_();
}

void Loop::set_deadline(Instant stop, Instant end, std::string why) {
  stop_ = stop;
  end_ = end;
  deadline_reason_ = std::move(why);
  // The other half of the time for clean-up is for saying that a stream was not served.
  end_waits_at(stop + (end - stop) / 2);
}

void Loop::request_stop(const std::string& reason) {
  if (!stopping()) stop_reason_ = reason;
}

void Loop::read_signals() {
  signalfd_siginfo info{};
  while (read(signals_.get(), &info, sizeof(info)) == sizeof(info)) {
    if (info.ssi_signo == SIGCHLD) continue;
    end_waits_at(std::min(stop_, now() + Seconds(5)));
    request_stop("interrupted by " + signal_name(static_cast<int>(info.ssi_signo)));
  }
}

}  // namespace peerproof::core
