// Which NCCL the CUDA backend opens.
#include <unistd.h>

#include "tests/cuda-double/double.hpp"
#include "tests/libraries/environments.hpp"

namespace peerproof::test {
namespace {

const std::string in_torch = site_packages + "nvidia/nccl/lib/libnccl.so.2";

std::string refusal(const Words& environment, const Words& flags = {}) {
  const RunReport report =
      Double(2, no_environment + environment).run(Words{"ddp-broadcast"} + flags);
  CHECK(report.exit_code >= 2);
  return report.out + report.err;
}

TEST_CASE("PyTorch's NCCL comes before the system's, and a named file before both") {
  const Environments all(build_dir() / "tests/old-nccl.so");
  const std::string torchs = all.put("venv" + in_torch);
  const std::string systems = all.put("system/libnccl.so.2");
  const std::string named = all.put("named.so");
  const Words both{"VIRTUAL_ENV=" + all.venv("venv"), "LD_LIBRARY_PATH=" + all / "system"};
  CHECK_CONTAINS(refusal(both), torchs + " is NCCL 2.10.3");
  CHECK_CONTAINS(refusal(both, {"--set", "libraries=system"}), systems + " is NCCL");
  CHECK_CONTAINS(refusal(both, {"--set", "ddp-broadcast.library=" + named}), named + " is NCCL");
}

TEST_CASE("an NCCL that is there and does not load is an error, and no reason to take another") {
  const Environments all(build_dir() / "tests/old-nccl.so");
  const std::string broken = all.file("venv" + in_torch, "not a library");
  const std::string systems = all.put("system/libnccl.so.2");
  const std::string said =
      refusal({"VIRTUAL_ENV=" + all.venv("venv"), "LD_LIBRARY_PATH=" + all / "system"});
  CHECK_CONTAINS(said, broken);
  CHECK(!contains(said, systems));
}

TEST_CASE("root refuses a named NCCL that others can write" * doctest::skip(geteuid() != 0)) {
  const Environments all(build_dir() / "tests/old-nccl.so");
  const std::string named = all.put("libnccl.so.2");
  fs::permissions(named, fs::perms::all);
  CHECK_CONTAINS(refusal({}, {"--set", "ddp-broadcast.library=" + named}), "refused as root");
}

}  // namespace
}  // namespace peerproof::test
