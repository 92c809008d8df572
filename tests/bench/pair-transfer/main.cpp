// pair-transfer beside the limit of a contiguous copy, one copy call a block, and ucx_perftest.
#include <fmt/core.h>

#include <csignal>
#include <sstream>

#include "tests/bench/figures.hpp"
#include "tests/bench/pair-transfer/perftest.hpp"
#include "tests/support/run_report.hpp"

namespace peerproof::bench {
namespace {

using namespace peerproof::test;

constexpr int timed_batches = 5;

// ucx_perftest puts both of its ends on one GPU, so the probe does too.
Words on_one_gpu() { return {"--loopback", "2"}; }
Words on_simulator() { return {"--machine", "pcie-4"}; }

RunReport run_probe(Words arguments, const Words& settings, const Words& environment = {}) {
  for (const auto& setting : settings)
    arguments = arguments + Words{"--set", "pair-transfer." + setting};
  auto report = run(Words{"pair-transfer"} + arguments, environment);
  if (report.exit_code != 0) throw std::runtime_error(report.out + report.err);
  return report;
}

void scattered_blocks() {
  heading("pair-transfer: 512 MiB in scattered 32 KiB blocks over ipc (loopback, not a link)");
  const auto report =
      run_probe(on_one_gpu(), {"transports=ipc", "scenarios=matrix", "matrix.sizes=32KiB",
                               "matrix.ipc_batch=512MiB", "matrix.baselines=true",
                               fmt::format("matrix.batches={}", timed_batches)});
  for (const std::string verb : {"writes", "reads"}) {
    const auto rate = [&](const char* method) {
      return report.find(fmt::format("gpu0->gpu1/matrix-device-{}-device{}/ipc", verb, method))
          .metrics.at("bandwidth");
    };
    const Figure ours{"one kernel " + verb + " the whole list", rate("")};
    compare(ours, {"one contiguous copy", rate("-contiguous")}, Unit::bytes_per_second,
            at_least(0.8));
    compare(ours, {"one copy call a block", rate("-copy-calls")}, Unit::bytes_per_second,
            at_least(100));
  }
}

void beside_perftest(const UcxTest& test, const Words& devices) {
  const auto cell =
      fmt::format("{0}-{1}-{0}", test.on_gpu ? "device" : "host", test.writes ? "writes" : "reads");
  // Either side then runs for long enough to be timed.
  const int batches =
      std::max(timed_batches, test.on_gpu ? 0 : static_cast<int>(640_MiB / test.batch));
  const Words settings{"transports=ucx",
                       "scenarios=matrix",
                       "matrix.cells=" + cell,
                       fmt::format("matrix.sizes={}", test.size),
                       fmt::format("matrix.ucx_batch={}", test.batch),
                       fmt::format("matrix.batches={}", batches),
                       "matrix.samples=1",
                       "required=false"};
  const auto name =
      fmt::format("{}, {} in lists of {}", cell, format_bytes(test.size), format_bytes(test.batch));
  std::string transport;
  std::vector<double> ours;
  std::vector<double> theirs;
  // In turn, since either side's speed varies by tens of percent with where its processes land.
  for (int turn = 0; turn < 9; ++turn) {
    const auto measured = run_probe(devices, settings, test.environment()).cases.at(0);
    if (measured.status != "pass") return cannot_run(name, measured.reason);
    transport = measured.facts.at("ucx_transport");
    ours.push_back(measured.metrics.at("bandwidth"));
    theirs.push_back(perftest_bandwidth(test, batches));
  }
  compare({name + " over " + transport, median(ours)}, {"ucx_perftest", median(theirs)},
          Unit::bytes_per_second, at_least(test.on_gpu ? 0.9 : 0.85));
}

void one_sided_transfers(bool has_gpu) {
  heading("pair-transfer: UCX beside ucx_perftest (loopback, not a link)");
  if (!has_perftest()) return cannot_run("ucx", "ucx_perftest is not on PATH");
  // ucx_perftest reuses one buffer, which stays in the CPU's cache. Short lists come nearer to
  // that.
  for (const UcxTest& test :
       {UcxTest{"tcp", true, false, 32_KiB, 8_MiB}, UcxTest{"tcp", true, false, 32_KiB, 128_MiB},
        UcxTest{"tcp", false, false, 32_KiB, 128_MiB}}) {
    beside_perftest(test, has_gpu ? on_one_gpu() : on_simulator());
  }
  if (!has_gpu) return cannot_run("GPU memory", "there is no GPU");
  // Long lists, since each starts with the shared GPU changing from one process to the other.
  beside_perftest({"tcp,cuda_copy,cuda_ipc", true, true, 32_KiB, 256_MiB}, on_one_gpu());
  beside_perftest({"tcp,cuda_copy,cuda_ipc", true, true, 4_MiB, 4_GiB}, on_one_gpu());
  for (const bool writes : {true, false}) {
    beside_perftest({"tcp,cuda_copy", writes, true, 32_KiB, 16_MiB}, on_one_gpu());
  }
}

double peak_gpu_memory(const Words& settings) {
  Program watcher(
      {"nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "-lms", "20"});
  run_probe(on_one_gpu(), settings);
  ::kill(watcher.pid(), SIGINT);
  std::istringstream samples(watcher.wait().out);
  double peak = 0;
  for (double mebibytes = 0; samples >> mebibytes;) peak = std::max(peak, mebibytes * 1_MiB);
  if (peak == 0) throw std::runtime_error("nvidia-smi gave no figure for the memory in use");
  return peak;
}

void whole_runs(bool has_gpu) {
  heading("pair-transfer: the default run, start to exit");
  const auto seconds = [](const Words& devices, const Words& settings) {
    return median_of(3, [&] { return run_probe(devices, settings).seconds; });
  };
  show({"on a simulated machine", seconds(on_simulator(), {})}, Unit::seconds, at_most(1));
  if (!has_gpu) return cannot_run("on a GPU", "there is no GPU");
  show({"--loopback 2, ipc alone", seconds(on_one_gpu(), {"transports=ipc"})}, Unit::seconds,
       at_most(3));
  show({"--loopback 2, ipc and ucx", seconds(on_one_gpu(), {})}, Unit::seconds, at_most(6));
  // The same four processes, with caches of a few KiB.
  const double contexts = peak_gpu_memory(
      {"transports=ipc", "scenarios=xpyd", "shape.layers=1", "shape.kv_heads=1", "rounds=200"});
  show({"GPU memory beyond the contexts, all four processes together",
        peak_gpu_memory({}) - contexts},
       Unit::bytes, at_most(1_GiB));
}

}  // namespace
}  // namespace peerproof::bench

int main() {
  using namespace peerproof::bench;
  return run_benchmark([] {
    const bool has_gpu = peerproof::test::count_gpus() > 0;
    one_sided_transfers(has_gpu);
    whole_runs(has_gpu);
    if (has_gpu) {
      scattered_blocks();
    } else {
      cannot_run("scattered blocks over ipc", "there is no GPU");
    }
  });
}
