#pragma once

#include <unistd.h>

#include <array>
#include <climits>
#include <peerproof/text.hpp>

namespace peerproof {

[[nodiscard]] inline std::string kernels_host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

// A container has a name of its own, so PEERPROOF_HOST_NAME can give its machine's.
[[nodiscard]] inline std::string host_name() {
  const std::string given = variable("PEERPROOF_HOST_NAME");
  return given.empty() ? kernels_host_name() : given;
}

}  // namespace peerproof
