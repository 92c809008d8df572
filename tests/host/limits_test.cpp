// Files past a limit and plugins that flood, with each process's memory and CPU time capped.
#include "tests/host/unruly.hpp"

namespace peerproof::test {
namespace {

Finished run_capped(const Words& arguments, [[maybe_unused]] unsigned mebibytes = 128) {
#ifdef __SANITIZE_ADDRESS__
  const Words caps{"prlimit", "--cpu=120"};  // Its shadow memory is larger than any cap.
#else
  const Words caps{"prlimit", "--cpu=20", "--data=" + std::to_string(mebibytes << 20U)};
#endif
  return run_program(caps + Words{peerproof_path()} + arguments);
}

void check_capped_refusal(const Words& arguments, const std::string& cause) {
  const auto finished = run_capped(arguments);
  CHECK(finished.exit_code == 3);
  CHECK_CONTAINS(finished.err.substr(0, 2000), cause);
}

// "@" in the text stands for a running number.
std::string numbered(const std::string& text, int count) {
  std::string whole;
  for (int number = 0; number < count; ++number)
    whole += replaced(text, "@", std::to_string(number));
  return whole;
}

std::string hollow_file(const Scratch& scratch, const std::string& name) {
  std::string path = scratch.file(name, "");
  std::filesystem::resize_file(path, 20ULL << 30U);
  return path;
}

TEST_CASE("a profile past a limit is refused within the caps") {
  const Scratch scratch;
  check_capped_refusal({"validate", hollow_file(scratch, "p.toml")}, "limit of 1 MiB");
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"devices = [" + numbered("@,", 4097) + "]", "4096"},
           {"devices = " + std::string(500'000, '['), "nested"},
           {"[" + std::string(400'000, 'a') + "]\n" + numbered("k@=1\n", 50'000), "p.toml:1: past"},
           {numbered("k@=1\n", 100'000), "limit of 10000 keys"}}) {
    check_capped_refusal({"validate", scratch.file("p.toml", text)}, cause);
  }
  for (int level = 0; level <= 32; ++level) {
    write_file(scratch / (std::to_string(level) + ".toml"),
               "extends = '" + std::to_string(level + 1) + ".toml'");
  }
  check_capped_refusal({"validate", scratch / "0.toml"}, "more than 32 deep");
  write_file(scratch / "2.toml", "\nextends = '0.toml'");
  check_capped_refusal({"validate", scratch / "0.toml"}, "2.toml:2: `extends` forms a loop");
}

TEST_CASE("a machine file past a limit is refused within the caps") {
  const Scratch scratch;
  check_capped_refusal({"devices", "--machine", hollow_file(scratch, "m")}, "limit of 16 MiB");
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"gpus = [{}]\n#" + std::string(300'000, 'x'), "256 KiB"},
           {"gpus = [{count = 2000000000}]", "256"},
           {"gpus = [{count = 2}]\nnvlinks = [{pairs = [[0, 1]], count = 2000000000}]", "256"},
           {numbered("<pci>", 150'000), "m:1: "},
           {numbered("GPU@ ", 100'000) + "CPU Affinity\n", "256"}}) {
    check_capped_refusal({"devices", "--machine", scratch.file("m", text)}, cause);
  }
}

TEST_CASE("a journal or report past its limit is refused within the caps") {
  const Scratch scratch;
  hollow_file(scratch, "run/report.json");
  check_capped_refusal({"compare", scratch / "run"}, "limit of 1 GiB");
  hollow_file(scratch, "run/journal.jsonl");
  check_capped_refusal({"report", scratch / "run"}, "limit of 4 GiB");
}

TEST_CASE("a plugin that floods is cut off within the caps, and the reports are written") {
  for (const std::string act : {"output", "events", "names", "findings"}) {
    const Scratch out;
    const auto finished =
        run_capped(Words{"run", "--out", out.path(), "--run-id", "run"} + acting("flood-" + act));
    INFO(act, finished.err);
    CHECK(finished.exit_code == (act == "output" ? 0 : 2));
    const auto report = read_run(out / "run");
    CHECK(report.has("probe.error") == (act != "output"));
    CHECK(!report.has("report.failed"));
    CHECK(report.at("/probes/1/status") == "pass");
    CHECK(file_size(report.directory / "journal.jsonl") < (70U << 20U));
    CHECK(file_size(report.directory / "raw/peerproof.log") < (1U << 20U));
    if (act == "output") CHECK(file_size(report.directory / "raw/unruly.out") < (5U << 20U));
  }
}

#ifndef __SANITIZE_ADDRESS__
TEST_CASE("a plugin that floods with cases is cut off within 256 MiB" *
          doctest::test_suite("long")) {
  const Scratch out;
  const auto finished = run_capped(Words{"run", "--out", out.path()} + acting("flood-cases"), 256);
  CHECK(finished.exit_code == 2);
  CHECK_CONTAINS(finished.out, "stopped after more than 50000 cases");
  CHECK_CONTAINS(finished.out, "steady PASS");
  CHECK(!contains(finished.out, "report.failed"));
}
#endif

}  // namespace
}  // namespace peerproof::test
