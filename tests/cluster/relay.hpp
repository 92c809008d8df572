// A run of two real nodes, with the test between them on loopback.
#pragma once

#include <poll.h>

#include "core/runtime/join/job_key.hpp"
#include "core/runtime/join/key_exchange.hpp"
#include "core/runtime/join/launch.hpp"
#include "core/runtime/join/tcp.hpp"
#include "tests/cluster/roll_call.hpp"
#include "tests/host/unruly.hpp"

namespace peerproof::test {

// A connection to a port of this test's own node 0, once it listens.
inline Descriptor connect_to(int port) {
  Descriptor socket;
  const sockaddr_in address{
      AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  REQUIRE(eventually([&] {
    socket = Descriptor(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    return connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
  }));
  return socket;
}

inline bool becomes_readable(int fd, int milliseconds = 60'000) {
  pollfd watched{fd, POLLIN, 0};
  return poll(&watched, 1, milliseconds) == 1;
}

inline void write_to(const Descriptor& socket, std::string_view bytes) {
  send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

// What has arrived, or "" once the other side has closed.
inline std::string read_from(const Descriptor& socket) {
  REQUIRE(becomes_readable(socket.get()));
  std::string bytes(64_KiB, '\0');
  bytes.resize(std::max<ssize_t>(recv(socket.get(), bytes.data(), bytes.size(), 0), 0));
  return bytes;
}

inline core::Credentials credentials(int node, const std::string& token) {
  return {node, core::fingerprint(""), core::stretch(token, "")};
}

inline core::KeyExchange::State exchange_keys(core::Channel& channel,
                                              const core::Credentials& own) {
  core::KeyExchange exchange(channel, own);
  while (exchange.advance() == core::KeyExchange::State::waiting) {
    REQUIRE(becomes_readable(channel.fd()));
    channel.fill();
  }
  return exchange.state();
}

// Node 1 dials the test, which dials node 0.
class Relay {
 public:
  // It may change what `sender` sent before that is passed on.
  using EditBytes = std::function<void(int sender, std::string& bytes)>;
  using EditFrame = std::function<void(int sender, core::Frame& frame)>;

  explicit Relay(const Words& arguments = roll_call()) {
    const int own_port = kit::free_port();
    const Descriptor listener = core::listen_on("127.0.0.1", {own_port});
    nodes.start(0, arguments);
    nodes.start(1, arguments, {}, own_port);
    sockets_[0] = connect_to(nodes.port());
    REQUIRE(becomes_readable(listener.get()));
    sockets_[1] = core::accept_from(listener);
  }

  // Without the key, as a network that misbehaves.
  RunReport pass_bytes(const EditBytes& edit) {
    for (bool is_open = true; is_open;) {
      const int sender = next_sender({sockets_[0].get(), sockets_[1].get()});
      std::string bytes = read_from(sockets_.at(sender));
      is_open = !bytes.empty();
      if (is_open) edit(sender, bytes);
      write_to(sockets_.at(1 - sender), bytes);
    }
    sockets_ = {};
    return nodes.wait();
  }

  // With the key, so that each node takes the test for the other.
  RunReport pass_frames(const EditFrame& edit) {
    std::deque<core::Channel> channels;
    for (const int node : {0, 1}) {
      channels.emplace_back(std::move(sockets_.at(node)), core::stranger_frame_limit);
      REQUIRE(exchange_keys(channels.back(), credentials(1 - node, nodes.token())) ==
              core::KeyExchange::State::proved);
    }
    while (!channels[0].closed() && !channels[1].closed()) {
      const int sender = next_sender({channels[0].fd(), channels[1].fd()});
      channels[sender].fill();
      while (auto frame = channels[sender].next()) {
        edit(sender, *frame);
        channels[1 - sender].send(std::move(*frame));
      }
    }
    channels.clear();
    return nodes.wait();
  }

  [[nodiscard]] RunReport report_of_node_1() const { return read_run(nodes.out() + "/run-node1"); }

  Nodes nodes{2};

 private:
  static int next_sender(std::array<int, 2> fds) {
    std::array<pollfd, 2> watched{{{fds[0], POLLIN, 0}, {fds[1], POLLIN, 0}}};
    REQUIRE(poll(watched.data(), watched.size(), 60'000) > 0);
    return watched[0].revents != 0 ? 0 : 1;
  }

  std::array<Descriptor, 2> sockets_;  // By the node at the far end.
};

}  // namespace peerproof::test
