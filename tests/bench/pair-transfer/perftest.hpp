// UCX's own benchmark, found on PATH, between two processes on loopback.
#pragma once

#include <optional>
#include <peerproof/units.hpp>

#include "tests/support/program.hpp"

namespace peerproof::bench {

struct UcxTest {
  std::string transports;  // As UCX_TLS.
  bool writes = true;
  bool on_gpu = false;
  Bytes size = 0;
  Bytes batch = 0;

  [[nodiscard]] test::Words environment() const {
    // The last only shortens UCX's start, as the probe does.
    return {"UCX_TLS=" + transports, "UCX_NET_DEVICES=lo", "UCX_PROTO_ENABLE=y",
            "UCX_MEM_BISTRO_GRACE_DURATION=5ms"};
  }
};

bool has_perftest();

// Bytes a second over `batches` times the test's batch, after one more to warm up.
double perftest_bandwidth(const UcxTest& test, int batches);

}  // namespace peerproof::bench
