// What the tests and the benchmark of `engine` share.
#pragma once

#include <iomanip>
#include <sstream>
#include <thread>

#include <peerproof/kit/port.hpp>
#include "tests/support/run_report.hpp"

namespace peerproof::test {

inline Words set_engine(const std::string& key, const std::string& value) {
  return {"--set", "engine." + key + "=" + value};
}

inline Words set_engine(const std::string& key, const Words& items) {
  std::ostringstream list;
  for (const auto& item : items) list << std::quoted(item) << ",";
  return set_engine(key, "[" + list.str() + "]");
}

// A server that runs by itself, and is named by its URL.
class RunningServer {
 public:
  explicit RunningServer(const Words& command, const Words& environment = {})
      : program_(command + Words{"--port", std::to_string(port_)}, environment) {
    for (int attempt = 0; !is_listening(); ++attempt) {
      if (attempt == 6000) throw std::runtime_error(command.front() + " does not listen");
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }

 private:
  [[nodiscard]] bool is_listening() const {
    const Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(static_cast<std::uint16_t>(port_)),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    return ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
           0;
  }

  int port_ = kit::free_port();
  Program program_;
};

}  // namespace peerproof::test
