// The real inventory, captures and CUDA backend, on doubles of CUDA, NVML and sysfs.
#include <sys/wait.h>

#include <future>

#include "tests/cuda-double/double.hpp"
#include "tests/host/unruly.hpp"
#include "tests/p2p/p2p_runs.hpp"
#include "tests/topology/live/sysroot.hpp"
#include "tests/topology/runs.hpp"

namespace peerproof::test {
namespace {

Words with_doubles(const Sysroot& root, const Words& more) {
  const char* inherited = std::getenv("LD_LIBRARY_PATH");
  return Words{root.variable(), "LD_LIBRARY_PATH=" + (build_dir() / "tests/nvml-double").string() +
                                    (inherited != nullptr ? std::string(":") + inherited : "")} +
         more;
}

RunReport run_passive(const Sysroot& root, const Words& environment = {}, const Words& more = {}) {
  const Double cuda(4, with_doubles(root, environment));
  auto report = cuda.run(topology_with({"passive=true"}) + more);
  CHECK(cuda.gpus_with_contexts().empty());
  return report;
}

// What the probe found out, taken while its files still exist.
struct Inventory {
  std::string json;

  Inventory(const Sysroot& root, const Words& environment = {}, const Words& more = {}) {
    const Double cuda(4, with_doubles(root, environment));
    json = cuda.run(topology_with({"passive=true"}) + more).at("/inventory/0");
  }

  [[nodiscard]] std::string operator[](const std::string& pointer) const {
    return json_at(json, pointer);
  }
};

// The double's times mean nothing, so these tests look at no verdict on speed. Its copies are so
// small that none can outrun a link, which would discredit what NVML says of that link.
RunReport run_active(const Sysroot& root, const Words& environment) {
  return Double(4, with_doubles(root, environment))
      .run(topology_with(few_copies + one_way_only +
                         Words{"sizes=64", "engines=copy", "captures=false"}));
}

// The journal of a passive run that passes, which holds what was not checked.
std::string journal_of(const Sysroot& root, const Words& environment = {}) {
  const Double cuda(4, with_doubles(root, environment));
  const auto report = cuda.run(topology_with({"passive=true"}));
  check_passed_quietly(report);
  return read_file(report.directory / "journal.jsonl");
}

bool is_unchecked(const std::string& journal, const std::string& what) {
  return contains(journal, R"("what":")" + what + '"');
}

TEST_CASE("the inventory gives the tree, its links and the NICs") {
  const Inventory found{Sysroot()};
  CHECK(found["/live"] == "true");
  CHECK(found["/virtual_machine"] == "false");
  CHECK(found["/iommu"] == "off");
  CHECK(found["/driver"] == "550.90.07");
  CHECK(found["/devices/1/switches"] == R"(["d0b1:01:00.0"])");
  CHECK(found["/devices/1/hops/2/pci"] == "d0b1:02:01.0");
  CHECK(found["/devices/1/hops/3/generation"] == "1");
  CHECK(found["/devices/1/hops/3/max_generation"] == "4");
  CHECK(found["/devices/3/numa"] == "1");
  CHECK(found["/devices/3/bar1_bytes"] == "null");
  CHECK(found["/links/0/kind"] == "PIX");
  CHECK(found["/links/1/kind"] == "SYS");
  CHECK(found["/links/5/kind"] == "PHB");
  CHECK(found["/nics/0/name"] == "mlx5_0");
  CHECK(found["/nics/0/distances"] == R"(["PIX","PIX","SYS","SYS"])");
}

TEST_CASE("a GPU's slot is the nearest above it") {
  const Sysroot root;
  root.write("sys/bus/pci/slots/4/address", "d0b1:01:00\n");
  root.write("sys/bus/pci/slots/17/address", "d0b1:0d:00\n");
  const Inventory found(root);
  CHECK(found["/devices/0/facts/slot"] == "4");
  CHECK(found["/devices/1/facts/slot"] == "17");
  CHECK(!contains(found["/devices/2/facts"], "slot"));
}

TEST_CASE("NVML's answers reach the right GPU, however CUDA orders and hides them") {
  // CUDA's 0, 3 and 1 are the fourth, first and third GPU in PCI order.
  const Inventory found(Sysroot(), {"CUDA_VISIBLE_DEVICES=0,3,1", "NVML_DOUBLE_FABRIC=bridge"});
  CHECK(found["/devices/0/serial"] == "serial-0");
  CHECK(found["/devices/1/serial"] == "serial-2");
  CHECK(found["/devices/2/serial"] == "serial-3");
  CHECK(found["/devices/0/nvlinks/0/gpu"] == "null");
  CHECK(found["/links/0/kind"] == "SYS");
  CHECK(found["/links/2/kind"] == "NV4");
}

TEST_CASE("NVLinks to hidden switches join every pair, and a link that is down is noticed") {
  const Sysroot root;
  const Words switched{"NVML_DOUBLE_FABRIC=switch"};
  CHECK(Inventory(root, switched)["/links/2/kind"] == "NV4");
  CHECK(Inventory(root, switched)["/devices/0/nvlink_bytes_per_second"] == "25000000000.0");
  check_passed_quietly(run_passive(root, switched));
  CHECK(messages_of(run_passive(root, switched + Words{"NVML_DOUBLE_TROUBLE=link-down"}),
                    "nvlink.fewer") == "gpu1 has 3 active NVLinks; others of its model have 4.\n");
}

TEST_CASE("ACS and the IOMMU are read where they can be, and are unknown where not") {
  const Sysroot root;
  root.give_acs("d0b1:02:00.0", '\x1d');
  root.give_acs("d0b1:00:01.0", '\x01');
  root.put_in_iommu_group("d0b1:13:00.0", "DMA-FQ");
  const Inventory found(root);
  CHECK(found["/devices/0/hops/0/acs_redirect"] == "false");
  CHECK(found["/devices/0/hops/1/acs_redirect"] == "null");
  CHECK(found["/devices/0/hops/2/acs_redirect"] == "true");
  CHECK(found["/iommu"] == "translating");
  CHECK_CONTAINS(messages_of(run_passive(root), "platform.acs"), "on at d0b1:02:00.0.");
}

TEST_CASE("a masked sysfs and a driver mismatch leave things unknown, and are no failure") {
  const Scratch empty;
  const Words masked{"PEERPROOF_SYSROOT=" + empty.path().string(), "NVML_DOUBLE_TROUBLE=mismatch"};
  const Sysroot unused;
  const Inventory found(unused, masked);
  for (const char* pointer : {"/iommu", "/virtual_machine", "/devices/0/numa", "/devices/0/busy",
                              "/devices/0/hops/0/width", "/links/0/kind"}) {
    CHECK(found[pointer] == "null");
  }
  const auto report = run_passive(unused, masked);
  CHECK(report.exit_code == 0);
  CHECK_CONTAINS(messages_of(report, "topology.no-nvml"), "version mismatch");
  CHECK(run_passive(unused, masked, {"--set", "topology.expect.nvlinks=4"}).exit_code == 2);
}

TEST_CASE("a busy GPU is marked, and a lost one fails") {
  const Sysroot root;
  const Inventory found(root, {"NVML_DOUBLE_TROUBLE=busy"});
  CHECK(found["/devices/0/busy"] == "false");
  CHECK(found["/devices/1/busy"] == "true");
  const auto lost = run_passive(root, {"NVML_DOUBLE_TROUBLE=lost"});
  CHECK(lost.failed_pairs() == Names{"gpu1->gpu1"});
  CHECK(lost.fault_codes() == Names{"gpu.lost"});
  const Words lost_but_hidden{"NVML_DOUBLE_TROUBLE=lost", "CUDA_VISIBLE_DEVICES=GPU-00,GPU-02"};
  CHECK(run_passive(root, lost_but_hidden).exit_code == 0);
}

TEST_CASE("a lost GPU that CUDA does not list fails the machine, but not a run on chosen GPUs") {
  const Sysroot root;
  const Words fifth_lost{"NVML_DOUBLE_TROUBLE=fifth-lost"};
  const auto whole = run_passive(root, fifth_lost);
  CHECK(whole.fault_codes() == Names{"gpu.lost"});
  CHECK_CONTAINS(messages_of(whole, "gpu.lost"), "numbers 4");
  CHECK(whole.suspects.empty());
  CHECK(run_passive(root, fifth_lost, {"--devices", "0,1"}).exit_code == 0);
  CHECK(run_passive(root, fifth_lost + Words{"CUDA_VISIBLE_DEVICES=0,1"}).exit_code == 0);
}

TEST_CASE("an NVLink that goes down during the run is named by both of its ends") {
  const auto report =
      run_passive(Sysroot(), {"NVML_DOUBLE_FABRIC=bridge", "NVML_DOUBLE_TROUBLE=link-fails"});
  CHECK(places_of_run_faults(report) == Names{"gpu0->gpu1"});
  CHECK(messages_of(report, "nvlink.errors") ==
        "An NVLink between gpu0 and gpu1 is failing: gpu1's link 4 went down; nvlink_recoveries of "
        "gpu1's link 4 grew by 1.\n");
}

TEST_CASE("NVML's word on peer access fails NVLinked GPUs in a passive run, and no others") {
  const Sysroot root;
  const Words no_peers{"NVML_DOUBLE_TROUBLE=no-peers"};
  CHECK(run_passive(root, no_peers + Words{"NVML_DOUBLE_FABRIC=switch"}).failed_pairs() ==
        Names{"gpu1->gpu1"});
  check_passed_quietly(run_passive(root, no_peers));
  check_passed_quietly(
      run_passive(root, no_peers + Words{"NVML_DOUBLE_FABRIC=switch"}, {"--loopback", "2"}));
}

TEST_CASE("a GPU that NVML may not open has unknown NVLinks, and not none") {
  const Words forbidden{"NVML_DOUBLE_FABRIC=switch", "NVML_DOUBLE_TROUBLE=forbidden"};
  CHECK(is_unchecked(journal_of(Sysroot(), forbidden), "NVLinks"));
}

TEST_CASE("what cannot be read is listed as unchecked, where it matters") {
  const Sysroot root;
  const auto over_pcie = journal_of(root);
  CHECK(is_unchecked(over_pcie, "ACS on the PCIe switches"));
  CHECK(is_unchecked(over_pcie, "link speeds"));
  CHECK_FALSE(is_unchecked(over_pcie, "Xid events"));
  CHECK_FALSE(is_unchecked(over_pcie, "NVLink error counters"));
  const auto switched =
      journal_of(root, {"NVML_DOUBLE_FABRIC=switch", "NVML_DOUBLE_TROUBLE=no-counters"});
  CHECK_FALSE(is_unchecked(switched, "ACS on the PCIe switches"));
  CHECK(is_unchecked(switched, "NVLink error counters"));
  CHECK(is_unchecked(switched, "PCIe and ECC error counters"));
}

TEST_CASE("a GPU whose CPUs this process may not use is marked as far from its host memory") {
  const Sysroot root;
  root.write_of("d0b1:0a:00.0", "local_cpulist", "0-1000\n");
  root.write_of("d0b1:10:00.0", "local_cpulist", "1023\n");
  const auto report = run_active(root, {});
  CHECK_FALSE(report.find("host->gpu0/copy-pull").facts.contains("host_memory"));
  CHECK(report.find("host->gpu2/copy-pull").facts.contains("host_memory"));
}

TEST_CASE("loopback devices all describe one GPU, and count as one") {
  const Sysroot root;
  const Words loopback{"--loopback", "3"};
  const Inventory found(root, {"NVML_DOUBLE_FABRIC=switch"}, loopback);
  CHECK(found["/devices/2/serial"] == found["/devices/0/serial"]);
  CHECK(found["/links/0/kind"] == "X");
  CHECK(run_passive(root, {}, loopback + Words{"--set", "topology.expect.gpus=3"}).exit_code == 1);
}

TEST_CASE("a link is judged under load and not at idle") {
  const auto report = run_active(Sysroot(), {"NVML_DOUBLE_TROUBLE=slow"});
  CHECK(messages_of(report, "pcie.degraded") ==
        "Under load the link of gpu1 runs at PCIe 2 x16; both ends support PCIe 4 x16.\n");
}

TEST_CASE("only the growth of a counter is reported, and Xid events with it") {
  const Sysroot root;
  const auto report = run_passive(root, {"NVML_DOUBLE_TROUBLE=errors"});
  CHECK(messages_of(report, "counter.grew") ==
        "pcie_replays of gpu1 grew by 900 during the run.\n");
  CHECK(messages_of(report, "gpu.xid") == "gpu1 raised Xid 74 during the run (an NVLink error).\n");
  CHECK_FALSE(run_passive(root, {"NVML_DOUBLE_TROUBLE=reset-counter"}).has("counter.grew"));
}

TEST_CASE("the Xid of a GPU that falls off the bus during the run is not lost with it") {
  const auto report = run_passive(Sysroot(), {"NVML_DOUBLE_TROUBLE=falls-off"});
  CHECK(places_of_run_faults(report) == Names{"gpu1->gpu1"});
  CHECK_CONTAINS(messages_of(report, "gpu.xid"), "Xid 79");
}

TEST_CASE("an inventory that hangs in NVML ends with the run's timeout, and is named") {
  const auto report =
      run_passive(Sysroot(), {"NVML_DOUBLE_TROUBLE=serial-hangs"}, {"--timeout", "10s"});
  CHECK(report.exit_code == 2);
  CHECK(report.has("run.interrupted"));
  CHECK(report.has("inventory.unavailable"));
}

TEST_CASE("a counter that hangs in NVML meets the stall limit, and a fault found before stands") {
  const Sysroot root;
  const Words wedged{"NVML_DOUBLE_TROUBLE=counter-hangs", "CUDA_DOUBLE_DROP=0,1"};
  // The timeout is less than a worker's time to start, and so shows which limit applies.
  const auto report = Double(2, with_doubles(root, wedged))
                          .run(small_p2p({"mechanisms=copy-push", "stall=20s"}) +
                               Words{"--set", "stall=1s", "--timeout", "100s"});
  check_only_link_failed(report, "gpu0", "gpu1");
  CHECK_FALSE(report.has("run.interrupted"));
  CHECK(report.has("inventory.unavailable"));
}

TEST_CASE("every kind of measurement keeps CUDA's rules, with and without peer access") {
  const Sysroot root;
  for (const std::string no_peers : {"0", "1"}) {
    const auto report =
        Double(4, with_doubles(root, {"CUDA_DOUBLE_NO_PEERS=" + no_peers}))
            .run(topology_with(few_copies + Words{"sizes=4KiB", "concurrent_size=4KiB",
                                                  "nccl=false", "captures=false"}));
    auto codes = report.fault_codes();
    codes.erase("link.slow");
    CHECK(codes.empty());
    const std::string mechanism = no_peers == "1" ? "staged" : "copy-push";
    CHECK(report.find("gpu1->gpu3/" + mechanism + "/numa0/far-pairs").status == "pass");
  }
}

TEST_CASE("a tool that is missing, fails or hangs is noted, and is no failure") {
  const Scratch tools;
  for (const auto& [name, script] :
       {std::pair("nvidia-smi", "echo \"$@\""), std::pair("lscpu", "exit 4"),
        std::pair("numactl", "exec /bin/sleep 600")}) {
    fs::permissions(tools.file(name, std::string("#!/bin/sh\n") + script), fs::perms::owner_all);
  }
  const Sysroot root;
  const Double cuda(4, with_doubles(root, {"PATH=" + tools.path().string()}));
  const auto report =
      cuda.run(topology_with({"passive=true", "captures=true", "capture_timeout=3s"}));
  check_passed_quietly(report);
  CHECK(read_file(report.directory / "raw/nvidia-smi-topo.txt") == "topo -m\n");
  CHECK(report.at("/probes/0/facts/lscpu") == "exit code 4");
  CHECK(report.at("/probes/0/facts/numactl --hardware") == "stopped after 3 s");
  CHECK(report.at("/probes/0/facts/lspci -tv") == "not installed");
  CHECK_CONTAINS(read_file(report.directory / "raw/gpu2-sysfs.txt"), "serial: serial-2\n");
  CHECK_CONTAINS(read_file(report.directory / "raw/gpu2-sysfs.txt"), "bar1: unknown\n");
}

// Last, since a skip ends the program.
TEST_CASE("no probe starts after a call of NVML that cannot be killed" *
          doctest::test_suite("long")) {
  const Sysroot root;
  const Scratch scratch;
  const Double cuda(2, with_doubles(root, {"NVML_DOUBLE_TROUBLE=counter-hangs",
                                           "NVML_DOUBLE_PID=" + scratch / "pid"}));
  auto running = std::async(std::launch::async, [&] {
    return cuda.run(small_p2p({}) + Words{"--set", "stall=3s"});
  });
  const pid_t worker = hanging_worker(scratch / "pid");
  make_unkillable(worker);
  const RunReport report = running.get();
  waitpid(worker, nullptr, __WALL);
  CHECK(report.exit_code == 2);
  CHECK(report.has("worker.stuck"));
  CHECK(report.cases.empty());
  CHECK(cuda.gpus_with_contexts().empty());
}

}  // namespace
}  // namespace peerproof::test
