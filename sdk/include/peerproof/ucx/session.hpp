// What the optional UCX module offers a probe. Only the module calls UCX, so the probe loads
// where UCX is not installed. Work advances in Session::progress.
#pragma once

#include <cstddef>
#include <memory>
#include <peerproof/non_movable.hpp>
#include <peerproof/units.hpp>
#include <string>

namespace peerproof::ucx {

class Interface : public NonMovable {
 public:
  Interface() = default;
};

// Memory that UCX may use on this side, and that peers reach with its key.
class Region : public Interface {
 public:
  [[nodiscard]] virtual std::string key() const = 0;
};

struct Piece {
  Bytes local_offset = 0;
  Bytes remote_offset = 0;
  Bytes size = 0;
};

// Nothing may be in flight when it is destroyed, unless its session survives errors.
class Endpoint : public Interface {
 public:
  // Sets the two regions of put and get. The connection must be complete: flush first.
  virtual void attach(const Region& local, const std::string& remote_key) = 0;
  virtual void put(const Piece& piece) = 0;
  virtual void get(const Piece& piece) = 0;
  // A finished put has only left. It has arrived once a later flush has finished.
  virtual void flush() = 0;
  [[nodiscard]] virtual std::size_t unfinished() = 0;
  // Empty unless an operation or the connection has failed.
  [[nodiscard]] virtual std::string failure() const = 0;
  // UCX's own account of how it carried the first piece of the latest size or regions.
  [[nodiscard]] virtual std::string protocol() const = 0;
};

struct Options {
  std::string net_devices;  // As UCX_NET_DEVICES and UCX_TLS. Empty leaves the environment's.
  std::string transports;
  // Otherwise UCX ends the process when an RDMA peer fails. It rules out zero-copy over TCP.
  bool survives_errors = false;
};

// It must outlive its regions and endpoints. Use it from one thread.
class Session : public Interface {
 public:
  // If not, UCX would take a GPU pointer for host memory, and crash.
  [[nodiscard]] virtual bool supports_cuda() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Region> expose(void* address, Bytes size, bool is_cuda) = 0;

  [[nodiscard]] virtual std::string address() const = 0;
  // Throws PP_UNAVAILABLE if the two addresses have no transport in common.
  [[nodiscard]] virtual std::unique_ptr<Endpoint> connect(const std::string& address) = 0;

  // On a port that the kernel picks. Both are the bytes of a sockaddr; the result has the port.
  [[nodiscard]] virtual std::string listen(const std::string& socket_address) = 0;
  [[nodiscard]] virtual std::unique_ptr<Endpoint> dial(const std::string& socket_address) = 0;
  // Closes the listener and the connections that it accepted.
  virtual void stop_listening() = 0;

  // Also serves peers, which over TCP get nothing done otherwise. False if there was no work.
  virtual bool progress() = 0;
  // Sleeps until there may be work, or wake is called, which any thread may do.
  virtual void sleep(std::chrono::milliseconds limit) = 0;
  virtual void wake() = 0;
};

// The module's one export. These classes are no stable ABI, hence the version.
struct Module {
  const char* peerproof_version;
  const char* (*ucx_version)();
  int (*uncaught_exceptions)();
  std::unique_ptr<Session> (*open)(const Options& options);
  // What UCX logged as an error since the last call, of this thread or about that device; or
  // nothing. It keeps them once a session that survives errors has been asked for.
  std::string (*take_error_line)(const std::string& device);
};

inline constexpr const char* module_symbol = "peerproof_pair_ucx";

}  // namespace peerproof::ucx
