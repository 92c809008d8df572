#include "tests/bench/pair-transfer/perftest.hpp"

#include <sstream>
#include <stdexcept>
#include <thread>

#include <peerproof/kit/port.hpp>

namespace peerproof::bench {
namespace {

using test::operator+;  // NOLINT(misc-unused-using-decls)

// The last line: iterations, three latencies, then average and overall MiB a second.
double overall_bandwidth(const std::string& output) {
  std::istringstream line(output.substr(output.rfind('\n', output.find_last_not_of('\n')) + 1));
  std::string field;
  for (int column = 0; column < 6; ++column) std::getline(line, field, ',');
  return std::stod(field) * 1_MiB;
}

}  // namespace

bool has_perftest() {
  return test::run_program({"sh", "-c", "command -v ucx_perftest"}).exit_code == 0;
}

double perftest_bandwidth(const UcxTest& test, int batches) {
  const auto port = std::to_string(kit::free_port());
  const Bytes count = test.batch / test.size;
  const test::Words options{"-p", port,
                            "-t", test.writes ? "ucp_put_bw" : "ucp_get",
                            "-m", test.on_gpu ? "cuda" : "host",
                            "-s", std::to_string(test.size),
                            "-w", std::to_string(count),
                            "-n", std::to_string(count * batches),
                            "-O", "128",  // As many as the probe has in flight.
                            "-f", "-v"};
  const test::Words program{"timeout", "60", "ucx_perftest"};
  test::Program server(program + options, test.environment());
  test::Finished client;
  // Until the server listens, the client is refused at once.
  for (int attempt = 0; attempt < 50 && client.exit_code != 0 && client.seconds < 10; ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    client = test::run_program(program + test::Words{"127.0.0.1"} + options, test.environment());
  }
  if (client.exit_code != 0) throw std::runtime_error("ucx_perftest: " + client.out + client.err);
  server.wait();
  return overall_bandwidth(client.out);
}

}  // namespace peerproof::bench
