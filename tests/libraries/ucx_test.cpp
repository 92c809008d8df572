// The search for a user's library, shown on copies of the system's UCX.
#include <unistd.h>

#include "tests/libraries/environments.hpp"

namespace peerproof::test {
namespace {

const Words one_transfer{"pair-transfer",
                         "--machine",
                         "no-p2p-2",
                         "--set",
                         "pair-transfer.transports=ucx",
                         "--set",
                         "pair-transfer.scenarios=push-blocks"};
const std::string in_libucx = site_packages + "libucx/lib/libucp.so.0";

std::string library_of(const RunReport& report) {
  INFO(report.out, report.err);
  REQUIRE(report.exit_code == 0);
  CHECK(report.at("/probes/0/facts/ucx_version").starts_with("1."));
  return report.at("/probes/0/facts/ucx_library");
}

std::string used(const Words& environment, const Words& flags = {}) {
  return library_of(run(one_transfer + flags, no_environment + environment));
}

const std::string& systems_ucx() {
  if (!exists(build_dir() / "lib/peerproof/pair-transfer-ucx.so")) skip_all("UCX was not built");
  static const std::string path = used({});
  return path;
}

TEST_CASE("the active environment comes first, however it is made active") {
  const Environments all(systems_ucx());
  const std::string in_venv = all.put("a [b] {c}" + in_libucx);
  const std::string venv = all.venv("a [b] {c}");
  const std::string in_conda = all.put("conda/lib/libucp.so.0");
  const std::string conda = "CONDA_PREFIX=" + all.conda("conda");
  CHECK(used({conda}) == in_conda);
  CHECK(used({conda, "VIRTUAL_ENV=" + venv}) == in_venv);
  CHECK(used({"PATH=/nonexistent:" + venv + "/bin"}) == in_venv);
  CHECK(used({"PYTHONPATH=" + venv + site_packages}) == in_venv);
  // An environment that lacks it is followed by the system, and not by another on the PATH.
  CHECK(used({"VIRTUAL_ENV=" + all.venv("bare"), "PATH=" + venv + "/bin"}) == systems_ucx());
}

TEST_CASE("a virtual environment has its base's packages only if it says so") {
  const Environments all(systems_ucx());
  const std::string in_base = all.put("base" + in_libucx);
  const std::string start = "home = " + all / "base/bin" + "\r\ninclude-system-site-packages = ";
  CHECK(used({"VIRTUAL_ENV=" + all.venv("open", start + "true\r\n")}) == in_base);
  CHECK(used({"VIRTUAL_ENV=" + all.venv("closed", start + "false\r\n")}) == systems_ucx());
}

TEST_CASE("NIXL's renamed UCX is preferred") {
  const Environments all(systems_ucx());
  static_cast<void>(all.put("venv" + in_libucx));
  const std::string nixls = all.put("venv" + site_packages + "nixl_cu13.libs/libucp-1a2b.so.0.0.0");
  CHECK(used({"VIRTUAL_ENV=" + all.venv("venv")}) == nixls);
}

TEST_CASE("the setting names the system, an environment, a folder or a file") {
  const Environments all(systems_ucx());
  const std::string other = all.put("other" + in_libucx);
  const std::string own = all.put("opt/lib/libucp.so.0");
  const std::string active = all.put("venv" + in_libucx);
  const auto with = [&](const std::string& places) {
    return used({"VIRTUAL_ENV=" + all.venv("venv")}, {"--set", "libraries=" + places});
  };
  CHECK(with("System") == systems_ucx());
  CHECK(with(all.venv("other")) == other);
  CHECK(with(all / "opt/") == own);
  CHECK(with(own) == own);
  CHECK(with(all.venv("bare") + ",...") == active);

  const RunReport absent = run(one_transfer + Words{"--set", "libraries=" + all.venv("bare")});
  CHECK(absent.exit_code == 2);
  CHECK_CONTAINS(absent.out, "libucp.so.0 is in none of `libraries`");
  for (const std::string bad : {"lib", "/no/such/place", "[]"}) {
    const Finished refused = run_peerproof({"validate", "demo", "--set", "libraries=" + bad});
    CHECK(refused.exit_code == 3);
    CHECK_CONTAINS(refused.err, "libraries");
  }
}

TEST_CASE("nothing is loaded from the current directory") {
  const std::string& expected = systems_ucx();
  const Environments here(build_dir() / "tests/pair-transfer/dying-ucx.so");
  for (const std::string name : {"libucp.so.0", "libuct.so.0", "lib/libucp.so.0"})
    static_cast<void>(here.put(name));
  static_cast<void>(here.put(here.venv("venv") + in_libucx));
  const auto run_here = [&](const Words& environment) {
    const Scratch out;
    RunReport report;
    static_cast<Finished&>(report) =
        run_program(Words{"/usr/bin/env", "--chdir", here.path(), peerproof_path(), "run"} +
                        one_transfer + Words{"--out", out.path(), "--run-id", "run"},
                    no_environment + environment);
    return report.exit_code == 0 ? read_run(out / "run").at("/probes/0/facts/ucx_library") : "";
  };
  CHECK(run_here({"LD_LIBRARY_PATH=/opt:", "PYTHONPATH=.", "PATH=venv/bin"}) == expected);
  CHECK(run_here({"LD_LIBRARY_PATH=lib;.", "VIRTUAL_ENV=venv"}) == expected);
  // The same files do end a process that loads them.
  CHECK(run_here({"LD_LIBRARY_PATH=" + here.path().string()}).empty());
}

TEST_CASE("a program that a probe starts gets LD_LIBRARY_PATH as the user set it") {
  const RunReport report = run({"command", "--set", "command.run=printenv LD_LIBRARY_PATH", "--set",
                                "command.require=^lib:/opt:$"},
                               {"LD_LIBRARY_PATH=lib:/opt:"});
  CHECK(report.exit_code == 0);
}

TEST_CASE("root passes over what another user can write, and says so" *
          doctest::skip(geteuid() != 0)) {
  const Environments all(systems_ucx());
  const std::string library = all.put("venv" + in_libucx);
  const std::string folder = std::filesystem::path(library).parent_path();
  const std::string module = all.file(folder + "/ucx/libuct_own.so.0", "");
  const std::string venv = all.venv("venv");
  for (const std::string& part : {library, module, venv}) {
    REQUIRE(chown(part.c_str(), 4321, 4321) == 0);
    for (const std::string& way : {"VIRTUAL_ENV=" + venv, "LD_LIBRARY_PATH=" + folder}) {
      const RunReport report = run(one_transfer, no_environment + Words{way});
      CHECK(std::filesystem::equivalent(library_of(report), systems_ucx()));
      CHECK_CONTAINS(report.at("/unchecked"), "other users can write " + part);
    }
    REQUIRE(chown(part.c_str(), 0, 0) == 0);
  }
}

}  // namespace
}  // namespace peerproof::test
