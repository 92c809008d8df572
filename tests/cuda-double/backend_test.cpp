// The real program, probe and CUDA backend, on the double's GPUs.
#include "tests/cuda-double/double.hpp"
#include "tests/p2p/p2p_runs.hpp"

namespace peerproof::test {
namespace {

TEST_CASE("the backend keeps the contract on two GPUs, also under faults") {
  for (const char* program : {"tests/test-contract", "tests/test-faults"}) {
    const Finished finished = Double(2).execute(program, {"--test-suite=gpu"});
    INFO(finished.out, finished.err);
    CHECK(finished.exit_code == 0);
  }
}

TEST_CASE("p2p passes on 2, 8 and 16 GPUs" * doctest::test_suite("long")) {
  check_all_passed(Double(2).run(p2p_with({"sizes=1,7,64,1021,4KiB,70001", "rounds=4"})), 2);
  for (const int gpus : {8, 16}) {
    check_all_passed(Double(gpus).run(p2p_with({"sizes=100", "rounds=1"})), gpus);
  }
}

TEST_CASE("loopback uses the first GPU alone, and says what it is") {
  const Double machine(3);
  const RunReport report = machine.run(small_p2p() + Words{"--loopback", "3"});
  check_all_passed(report, 3);
  CHECK(report.evidence == "loopback");
  CHECK_CONTAINS(report.at("/unchecked"), "two real GPUs");
  CHECK(machine.gpus_with_contexts() == Names{"0"});
}

TEST_CASE("devices are listed in PCI order, with no context") {
  const Double machine(3);
  const std::string listing = machine.execute("bin/peerproof", {"devices", "--json"}).out;
  CHECK(json_at(listing, "/devices/0/pci") == "d0b1:0a:00.0");
  CHECK(json_at(listing, "/devices/0/ordinal") == "2");
  CHECK(json_at(listing, "/devices/2/uuid") == "GPU-02ababab-abab-abab-abab-abababababab");
  CHECK(machine.gpus_with_contexts().empty());
}

TEST_CASE("CUDA_VISIBLE_DEVICES reorders and hides, and the right hardware is still blamed") {
  // CUDA's ordinals 1 and 5 are the fifth and the first GPU in PCI order.
  const Double machine(6, {"CUDA_VISIBLE_DEVICES=1,5,GPU-02ab", "CUDA_DOUBLE_DROP=4,2"});
  const RunReport report = machine.run(small_p2p());
  check_only_link_failed(report, "gpu2", "gpu1");
  CHECK(report.fault_codes() == Names{"data.never-arrived"});
  CHECK(report.find("gpu2->gpu1/kernel-write").status == "pass");
  CHECK(report.at("/devices/2/pci") == "d0b1:16:00.0");
  CHECK(report.at("/devices/2/ordinal") == "0");
  CHECK(machine.gpus_with_contexts() == Names{"0", "2", "4"});
  CHECK_FALSE(report.has("cuda.hidden-devices"));
}

TEST_CASE("a bad entry in CUDA_VISIBLE_DEVICES is pointed out") {
  const RunReport report = Double(4, {"CUDA_VISIBLE_DEVICES=0,1,9,2"}).run(small_p2p());
  check_all_passed(report, 2);
  CHECK(report.has("cuda.hidden-devices"));
}

TEST_CASE("GPUs that are not selected get no context") {
  const Double machine(4);
  check_all_passed(machine.run(small_p2p() + Words{"--devices", "2,0"}), 2);
  CHECK(machine.gpus_with_contexts() == Names{"0", "2"});
}

TEST_CASE("a sticky error in queued work costs its own pair") {
  const RunReport report =
      Double(4, {"CUDA_DOUBLE_STICKY=1,3"}).run(small_p2p({"mechanisms=copy-push,kernel-read"}));
  check_only_link_failed(report, "gpu1", "gpu3");
  CHECK(report.fault_codes() == Names{"transfer.error"});
}

TEST_CASE("a sticky error on the very first pair blames none of those after it") {
  const RunReport report =
      Double(3, {"CUDA_DOUBLE_STICKY=0,1"}).run(small_p2p({"mechanisms=copy-push,staged"}));
  check_only_link_failed(report, "gpu0", "gpu1");
  CHECK(report.with_status("pass").size() == report.cases.size() - 1);
}

TEST_CASE("a bit in the first byte, the last, or an odd tail is given with its offset") {
  struct Flip {
    std::string end;
    int size;
    int offset;
    std::string bit;  // Of a word that lies within the transfer.
  };
  for (const Flip& flip : {Flip{"FIRST", 4096, 0, "Bit 5 "},
                           {"LAST", 4096, 4095, "Bit 29 "},
                           {"LAST", 4099, 4098, "Bit 29 "}}) {
    const RunReport report = Double(2, {"CUDA_DOUBLE_FLIP_" + flip.end + "=1,0"})
                                 .run(p2p_with({"sizes=" + std::to_string(flip.size), "rounds=1",
                                                "mechanisms=copy-push"}));
    check_only_link_failed(report, "gpu1", "gpu0");
    CHECK(report.fault_codes() == Names{"data.bit-flip"});
    const ReportedCase& failed = report.find("gpu1->gpu0/copy-push");
    CHECK(failed.metrics.at("first_offset") == flip.offset);
    CHECK_CONTAINS(failed.findings.at(0).message, flip.bit);
  }
}

TEST_CASE("a GPU whose copies to or from the host fail is blamed in place of its links") {
  for (const std::string ends : {"1,-1", "-1,1"}) {
    const RunReport report = Double(4, {"CUDA_DOUBLE_FLIP_LAST=" + ends})
                                 .run(small_p2p({"mechanisms=copy-push,staged"}));
    INFO(report.out);
    CHECK(report.find(ends == "1,-1" ? "gpu1->gpu3/staged" : "gpu3->gpu1/staged").failed());
    CHECK(report.suspects == Words{"device gpu1"});
  }
}

TEST_CASE("work that never ends is a hang, which freeing memory does not wait for") {
  const RunReport report = Double(3, {"CUDA_DOUBLE_STUCK=2,0"}).run(small_p2p({"stall=2s"}));
  check_only_link_failed(report, "gpu2", "gpu0");
  const ReportedFinding& hang = report.find("gpu2->gpu0/copy-push").findings.at(0);
  CHECK(hang.code == "transfer.hang");
  CHECK_CONTAINS(hang.message, "did not end within");
}

TEST_CASE("lost flags blame their own direction, also where they are acknowledgements") {
  const RunReport report = Double(3, {"CUDA_DOUBLE_LOST_FLAGS=2,1"}).run(small_p2p());
  CHECK(report.failed_pairs() == Names{"gpu2->gpu1"});
  CHECK(report.suspects == Words{"link gpu2 gpu1"});
  CHECK(report.find("gpu2->gpu1/signal").has("transfer.hang"));
  CHECK(report.find("gpu2->gpu1/write-signal").status != "pass");
  CHECK(report.find("gpu1->gpu2/signal").status == "skip");
  CHECK_CONTAINS(report.find("gpu1->gpu2/signal").reason, "acknowledgement of round 1");
}

TEST_CASE("a kernel that a busy host launches late is no fault of the link") {
  const Words signal = small_p2p({"mechanisms=signal", "signal_wait=300ms"});
  const RunReport once = Double(2, {"CUDA_DOUBLE_LATE_PUBLISHERS=1"}).run(signal);
  CHECK(once.with_status("pass").size() == 8);
  const RunReport always = Double(2, {"CUDA_DOUBLE_LATE_PUBLISHERS=3"}).run(signal);
  CHECK(always.fault_codes().empty());
  CHECK_CONTAINS(always.find("gpu0->gpu1/signal").reason, "too busy");
}

TEST_CASE("what a machine does not offer is skipped, with the reason") {
  struct Lack {
    std::string setting;
    std::size_t skipped;
    std::string reason;
  };
  for (const Lack& lack : {Lack{"CUDA_DOUBLE_NO_PEERS=1", 30, "no peer access"},
                           Lack{"CUDA_DOUBLE_NO_VMM=1", 2, "cuMemCreate"},
                           Lack{"CUDA_DOUBLE_EXCLUSIVE=1", 10, "compute mode"}}) {
    const Double machine(2, {lack.setting});
    const RunReport report = machine.run(small_p2p());
    CHECK(report.exit_code == 0);
    CHECK(report.with_status("skip").size() == lack.skipped);
    const int driver_copies = report.has("p2p.no-peer-access") ? 2 : 0;
    CHECK(report.with_status("pass").size() == cases_on(report, 2) - lack.skipped + driver_copies);
    CHECK_CONTAINS(report.find("gpu0->gpu1/vmm").reason, lack.reason);
  }
}

TEST_CASE("GPUs that have every feature are checked by all sixteen mechanisms") {
  const RunReport report = Double(2).run(small_p2p());
  check_all_passed(report, 2);
  CHECK(report.cases.size() == 38);
}

TEST_CASE("a feature that the GPUs lack is never used, and is listed with the reason") {
  const RunReport old = Double(2, {"CUDA_DOUBLE_OLD=1"}).run(small_p2p());
  check_all_passed(old, 2);
  CHECK(old.cases.size() == 28);
  for (const char* reason : {"compute capability 9.0", "no native atomics", "no memory pools",
                             "no NVLink multicast", "no fabric handles"}) {
    CHECK_CONTAINS(old.at("/unchecked"), reason);
  }
  const RunReport refused =
      Double(2, {"CUDA_DOUBLE_NO_IMEX=1", "CUDA_DOUBLE_NO_TEAMS=1"}).run(small_p2p());
  CHECK(refused.exit_code == 0);
  CHECK(refused.with_status("skip").size() == 2);
  CHECK_CONTAINS(refused.at("/unchecked"), "no IMEX channel");
  CHECK_CONTAINS(refused.at("/unchecked"), "no multicast team can be made");
}

TEST_CASE("a switch that loses one direction fails that direction's stores and sums") {
  const RunReport report =
      Double(3, {"CUDA_DOUBLE_DROP=2,0"}).run(small_p2p({"mechanisms=multicast"}));
  check_only_link_failed(report, "gpu2", "gpu0");
  const ReportedCase& failed = report.find("gpu2->gpu0/multicast");
  CHECK(failed.has("data.never-arrived"));
  CHECK(failed.metrics.at("transfers_wrong") == failed.metrics.at("transfers"));
}

TEST_CASE("each set-up error is inconclusive, and has its own remedy") {
  struct Problem {
    Words environment;
    std::string code;
    std::string remedy;
  };
  const auto error = [](int number) { return "CUDA_DOUBLE_START_ERROR=" + std::to_string(number); };
  for (const Problem& problem : std::vector<Problem>{
           {{error(35), "CUDA_DOUBLE_DRIVER=0"}, "cuda.no-driver", "Install the NVIDIA driver"},
           {{error(35), "CUDA_DOUBLE_DRIVER=11040"}, "cuda.old-driver", "Upgrade the driver"},
           {{error(34)}, "cuda.stub-library", "stubs folder"},
           {{error(802)}, "cuda.not-ready", "fabric manager"},
           {{error(803)}, "cuda.driver-mismatch", "reboot"},
           {{error(804)}, "cuda.driver-mismatch", "cuda-compat"},
           {{error(999)}, "cuda.cannot-start", "nvidia_uvm"},
           {{"CUDA_DOUBLE_GPUS=0"}, "cuda.no-device", "nvidia-smi"},
           {{"CUDA_VISIBLE_DEVICES="}, "cuda.no-device", "CUDA_VISIBLE_DEVICES"},
           {{"CUDA_DOUBLE_NO_KERNELS=1"}, "cuda.no-kernel-image", "CMAKE_CUDA_ARCHITECTURES"}}) {
    const RunReport report = Double(2, problem.environment).run(small_p2p());
    CAPTURE(problem.code);
    CHECK(report.exit_code == 2);
    CHECK(report.has(problem.code));
    CHECK(report.cases.empty());
    CHECK_CONTAINS(report.out, problem.remedy);
  }
}

}  // namespace
}  // namespace peerproof::test
