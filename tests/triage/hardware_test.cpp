// The output of lspci and nvidia-smi.
#include "tests/triage/samples.hpp"

namespace peerproof::test {
namespace {

const std::string module = "NVIDIA A100-SXM4-80GB";

std::string topology_table(int gpus, const auto& kind_between) {
  std::string text;
  for (int gpu = 0; gpu < gpus; ++gpu) text += "\tGPU" + std::to_string(gpu);
  text += "\tCPU Affinity\n";
  for (int row = 0; row < gpus; ++row) {
    text += "GPU" + std::to_string(row);
    for (int column = 0; column < gpus; ++column) {
      text += std::string("\t") +
              (row == column ? "X" : kind_between(std::min(row, column), std::max(row, column)));
    }
    text += "\t0-7\n";
  }
  return text;
}

TEST_CASE("idle links, old error bits, and ports on no GPU's path raise nothing") {
  check_quiet(lspci_listing);
  check_quiet(with_prefix("> alpha: ", lspci_listing));
  // After grep, the second link is another device's.
  check_quiet(pci_gpu("03:00.0", "2000000000") + "\t\tLnkSta:\tSpeed 16GT/s, Width x1\n");
}

TEST_CASE("lspci shows a lost GPU, a narrow link, an uncorrected error and ACS") {
  const auto changed = [](const char* from, const char* to) {
    return triage({with_first_changed(lspci_listing, from, to)});
  };
  const Words first_gpu{"device 0000:03:00.0"};
  CHECK(changed("(rev a1)", "(rev ff)").suspects == first_gpu);
  const char* idle = "2.5GT/s (downgraded), Width x16";
  CHECK(changed(idle, "16GT/s, Width x2 (downgraded)").suspects == first_gpu);
  CHECK(changed(idle, "2.5GT/s, Width x2 (downgraded)").action == "watch");
  CHECK(changed("CmpltTO-", "CmpltTO+").codes == Words{"pcie.aer"});
  const Triaged redirected = changed("ReqRedir-", "ReqRedir+");
  CHECK(redirected.action == "none");
  CHECK_CONTAINS(redirected.text, "1 port on the GPUs' paths: 0000:00:01.0.");
}

TEST_CASE("one lane is no fault of a GPU on Grace") {
  const std::string narrow =
      with_first_changed(lspci_listing, "2.5GT/s (downgraded), Width x16", "16GT/s, Width x1");
  const auto named = [&](const std::string& name) {
    return with_first_changed(narrow, "3D controller: NVIDIA Corporation",
                              "3D controller: NVIDIA Corporation " + name);
  };
  for (const char* name : {"GH100 [GH200 120GB / 480GB]", "GB100 [HGX GB200]", "Device 2342"})
    check_quiet(named(name));
  for (const char* name : {"GH100 [H200 SXM 141GB]", "GB202 [GeForce RTX 5090]"})
    CHECK(triage({named(name)}).suspects == Words{"device 0000:03:00.0"});
}

TEST_CASE("a port is down only if like GPUs use theirs") {
  const auto states = [](const std::string& model, int gpus, const auto& is_down) {
    return nvlink_listing(model, gpus, 12, [&](int gpu, int link) {
      return is_down(gpu, link) ? "<inactive>" : "25 GB/s";
    });
  };
  check_quiet(states(module, 8, [](int, int) { return false; }));
  check_quiet(states("NVIDIA H100 NVL", 2, [](int, int link) { return link > 7; }));
  check_quiet(states("NVIDIA A100 80GB PCIe", 3, [](int gpu, int) { return gpu == 2; }));
  CHECK(triage({states(module, 8, [](int gpu, int link) {
          return gpu == 5 && link == 3;
        })}).suspects == Words{"device gpu5"});
  CHECK(triage({states(module, 4, [](int gpu, int link) {
          return gpu > 1 && link == 3;
        })}).suspects == Words{"link gpu2 gpu3"});
  const std::string lone = states(module, 1, [](int, int link) { return link == 3; });
  CHECK(triage({lone}).action == "watch");
  CHECK(triage({lone}, {"--machine", "nvswitch-8"}).suspects == Words{"device gpu0"});
}

TEST_CASE("errors at the two ends of an NVLink name that link") {
  const auto errors = [](int links) {
    return nvlink_listing(module, 3, links, [](int gpu, int link) {
      return gpu == 0 && link == 1   ? "Replay Errors: 90"
             : gpu == 2 && link == 0 ? "CRC Errors: 65535"
                                     : "CRC Errors: 0";
    });
  };
  const Triaged result = triage({errors(2)});
  CHECK(result.suspects == Words{"link gpu0 gpu2"});
  CHECK(result.document["next"] == "peerproof run --devices gpu0,gpu2");
  CHECK(triage({with_first_changed(errors(2), "65535", "40000")}).suspects == result.suspects);
  CHECK(triage({with_first_changed(errors(2), "65535", "12")}).action == "none");
  // With this many ports the far ends may be switches, unless `nvlink -R` says otherwise.
  CHECK(triage({errors(12)}).suspects == Words{"device gpu2"});
  const std::string far_ends = nvlink_listing(module, 3, 2, [](int gpu, int link) {
    return "Remote Device 00000000:A" + std::to_string((gpu + link + 1) % 3) + ":00.0: Link " +
           std::to_string(1 - link);
  });
  CHECK(triage({errors(12), far_ends}).suspects == Words{"link gpu0 gpu2"});
  check_quiet(nvlink_listing("NVIDIA B200", 2, 3, [](int, int link) {
    return std::array{"Tx packets: 65535", "FEC Errors - 0: 4294967295", "Rx Errors: 0"}.at(link);
  }));
}

TEST_CASE("the interleaved lines of two hosts are read apart") {
  const Words bad = lines_of(nvlink_listing(
      module, 2, 2, [](int gpu, int) { return gpu == 0 ? "<inactive>" : "25 GB/s"; }));
  const Words good = lines_of(nvlink_listing(module, 3, 1, [](int, int) { return "25 GB/s"; }));
  std::string text;
  for (std::size_t line = 0; line < bad.size(); ++line)
    text += "alpha: " + bad[line] + "\nbeta: " + good.at(line) + "\n";
  CHECK(triage({text}).suspects == Words{"device alpha/gpu0"});
}

TEST_CASE("a topology shows a fault only where all other pairs are alike") {
  CHECK(triage({topology_table(8, [](int a, int b) {
          return a == 6 || b == 6 ? "NV16" : "NV18";
        })}).suspects == Words{"device gpu6"});
  CHECK(triage({topology_table(4, [](int a, int b) {
          return a == 1 && b == 3 ? "NV3" : "NV4";
        })}).suspects == Words{"link gpu1 gpu3"});
  check_quiet(topology_table(8, [](int, int) { return "NV18"; }));
  check_quiet(topology_table(8, [](int a, int b) { return a / 2 == b / 2 ? "NV12" : "SYS"; }));
  check_quiet(topology_table(5, [](int, int b) { return b == 4 ? "PHB" : "NV4"; }));
}

TEST_CASE("nvidia-smi's query shows what the driver asks for") {
  const std::string query =
      "GPU 00000000:3B:00.0\n    Product Name   : NVIDIA H100\n    GPU Recovery Action : None\n"
      "        Pending  : No\n        Remapping Failure Occurred : No\n";
  check_quiet(query);
  CHECK(triage({with_first_changed(query, "None", "Reset")}).action == "reset-gpu");
  CHECK(triage({with_first_changed(query, "Occurred : No", "Occurred : Yes")}).action == "service");
  CHECK(triage({"Unable to determine the device handle for GPU0000:3B:00.0: Unknown Error\n"})
            .suspects == Words{"device 0000:3b:00.0"});
}

}  // namespace
}  // namespace peerproof::test
