// Profiles and flags: their layers, and what is refused before anything runs.
#include "tests/host/unruly.hpp"

namespace peerproof::test {
namespace {

Finished validate(const std::string& profile, const Words& more = {},
                  const Words& environment = {}) {
  return run_peerproof(Words{"validate", profile, "--show"} + more + unruly_dir(), environment);
}

// "VALUE # ORIGIN" of a key in `validate --show`.
std::string shown(const Finished& validated, const std::string& key) {
  const std::string text = "\n" + validated.out;
  const auto start = text.find("\n" + key + " = ");
  if (start == std::string::npos) return validated.err;
  std::string line = text.substr(start + key.size() + 4);
  line.erase(line.find('\n'));
  while (contains(line, "  ")) line = replaced(line, "  ", " ");
  return line;
}

TEST_CASE("every shipped profile is valid") {
  std::size_t count = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(build_dir() / "share/peerproof/profiles")) {
    const auto validated = run_peerproof({"validate", file.path().stem()});
    INFO(validated.err);
    CHECK(validated.exit_code == 0);
    ++count;
  }
  CHECK(count >= 9);
}

TEST_CASE("a bad profile is refused with its file, line and cause") {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"[probe.unruly]\nruonds = 2",
       ":3: probe unruly: unknown key 'ruonds'; did you mean 'rounds'?"},
      {"timout = '1s'", ":2: unknown key 'timout'; did you mean 'timeout'?"},
      {"[unruly]\nrounds = 2", "did you mean 'probe.unruly.rounds'?"},
      {"[probe.p2q]", ":2: unknown probe 'p2q'; did you mean 'p2p'?"},
      {"reporters = ['consol']", ":2: reporters: unknown reporter 'consol'"},
      {"[probe.unruly]\nrounds = 'two'", ":3: probe.unruly.rounds: \"two\" is not valid here"},
      {"[probe.unruly]\nrounds = 0", ":3: probe.unruly.rounds: 0 is out of range"},
      {"[probe.unruly]\nsizes = [-1]", ":3: probe.unruly.sizes: -1 is not valid"},
      {"[probe.unruly]\nsizes = ['2GiB']", "out of range; expected a size"},
      {"[probe.unruly]\nsizes = ['99999999999999999999TB']",
       ":3: probe.unruly.sizes: \"99999999999999999999TB\" is not valid"},
      {"[probe.unruly]\nsizes = [99999999999999999999]", "bad.toml:3: "},
      {"devices = [1, 'gpu1']", "bad.toml:2: gpu1 is listed twice"},
      {"[probe.unruly]\nsizes = [64MiB]", ":3: "},
      {"devices = [0, 0]", ":2: devices: '0' is listed twice"},
      {"busy = 'skp'", "did you mean 'skip'?"},
      {"extends = 'bad.toml'", ":2: `extends` forms a loop"},
      {"extends = 'quik'", ":2: unknown profile 'quik'; did you mean 'quick'?"},
      {"[probe.unruly]\nrounds = 2\nact = 'dance'", "bad.toml:4: unruly: no such act: dance"},
      {"# " + std::string(2U << 20U, 'x'), "larger than the limit of 1 MiB"},
      {replaced(std::string(100'000, '.'), ".", "a.") + "a = 1", ":2: more than 1000 dots"}};
  for (const auto& [text, message] : mistakes) {
    const Scratch scratch;
    const auto report = run(Words{"--machine", "pcie-4", "--profile",
                                  scratch.file("bad.toml", "probes = ['unruly']\n" + text + "\n")} +
                            unruly_dir());
    CHECK(report.exit_code == 3);
    CHECK_CONTAINS(report.err, message);
    CHECK(!exists(report.directory));
  }
}

TEST_CASE("all of a profile's mistakes are listed at once, even in probes that will not run") {
  const Scratch scratch;
  const auto validated = validate(
      scratch.file("two.toml", "probes = ['steady']\nstall = true\n[probe.unruly]\nx = 1\n"));
  CHECK(validated.exit_code == 3);
  CHECK_CONTAINS(validated.err, "two.toml:2: stall");
  CHECK_CONTAINS(validated.err, "two.toml:4: probe unruly");
  CHECK_CONTAINS(validate(scratch.file("none.toml", "")).err, "no probes");
  CHECK_CONTAINS(validate(scratch.file("none.toml", "\nprobes = []")).err,
                 "none.toml:2: no probes");
}

TEST_CASE("a bad command line is refused with its cause") {
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{"p2q"}, "did you mean 'p2p'?"},
      {{"--set", "unruly.rounds"}, "expected PROBE.KEY=VALUE"},
      {{"--set", "unruly.round=2"}, "did you mean 'rounds'?"},
      {{"--devices", "0,7"}, "unknown device '7'"},
      {{"--devices", "1,gpu1"}, "gpu1 is listed twice"},
      {{"--devices", ""}, "the value is empty"},
      {{"--devices", ","}, "the value is empty"},
      {{"--devices", "0,00000000:13:00.0"}, "gpu0 is listed twice"},
      {{"--timeout", "soon"}, "expected a duration"},
      {{"--seed", "-1"}, "not a whole number"},
      {{"--loopback", "2"}, "excludes"},
      {{"--inject", "dorp"}, "drop"},
      {{"--report", "jnuit"}, "did you mean 'junit'?"},
      {{"--plugin-dir", "/no/such/place"}, "no such plugin directory"},
      {{"--node", "1"}, "--join"}};
  for (const auto& [flags, message] : mistakes) {
    const auto report = run(acting("pass") + flags);
    CHECK(report.exit_code == 3);
    CHECK_CONTAINS(report.err, message);
    CHECK(!exists(report.directory));
  }
  CHECK_CONTAINS(run({"--machine", "pcie4"}).err, "did you mean 'pcie-4'?");
  CHECK_CONTAINS(run_peerproof({"rnu"}).err, "did you mean 'run'?");
}

TEST_CASE("a profile extends one that lies in its own plugin directories") {
  const Scratch scratch;
  const std::string base = scratch.file("acme/profiles/board.toml", "probes = ['p2p']\n");
  const std::string top = scratch.file("top.toml", "plugin_dirs = ['acme']\nextends = 'board'\n");
  CHECK_CONTAINS(shown(validate(top, {}), "probes"), base);
}

TEST_CASE("defaults, extends, the profile and --set lie on each other in that order") {
  const Scratch scratch;
  const std::string base = scratch.file(
      "base.toml",
      "probes = ['unruly']\nstall = '1m'\n[probe.unruly]\nsizes = [1, 2]\nrounds = 5\n");
  const std::string top = scratch.file(
      "top.toml", "extends = 'base.toml'\n[probe.unruly]\nsizes = ['64 MB']\nrounds = 6\n");
  const auto validated = validate(top, {"--set", "unruly.rounds=7"});
  CHECK(shown(validated, "probe.unruly.act") == "\"pass\" # default");
  CHECK(shown(validated, "stall") == "\"60s\" # " + base + ":2");
  CHECK(shown(validated, "probe.unruly.sizes") == "[\"62500KiB\"] # " + top + ":3");
  CHECK(shown(validated, "probe.unruly.rounds") == "7 # --set");
  for (const char* typed : {"1k,64m", "1 KiB, 64MiB", "[1024, \"64M\"]", "[1KiB,64MiB]"}) {
    CHECK(shown(validate(top, {"--set", std::string("unruly.sizes=") + typed}),
                "probe.unruly.sizes") == "[\"1KiB\", \"64MiB\"] # --set");
  }
}

TEST_CASE("a profile as Windows saves it means the same") {
  const Scratch scratch;
  const std::string clean = "probes = [\"unruly\"]\n\n[probe.unruly]\nsizes = [\"4KiB\"]\n";
  const std::string expected = validate(scratch.file("p.toml", clean)).out;
  CHECK_CONTAINS(expected, "4KiB");
  CHECK(validate(scratch.file("p.toml", "\xef\xbb\xbf" + replaced(clean, "\n", " \t\r\n"))).out ==
        expected);
  const std::string utf16("\xff\xfep\0=\0\x31\0", 8);
  CHECK_CONTAINS(validate(scratch.file("p.toml", utf16)).err, "UTF-8");
}

TEST_CASE(
    "a site overrides a shipped profile, and names plugin directories, without editing ours") {
  const Scratch site;
  const Words environment{"PEERPROOF_CONFIG_DIR=" + site.path().string()};
  const std::string own =
      site.file("profiles/quick.toml", "extends = 'quick'\nprobe.p2p.rounds = 9\n");
  write_file(site / "peerproof.toml",
             "keep_runs = 7\nplugin_dirs = ['" + unruly_dir().back() + "']\n");
  const auto validated = run_peerproof({"validate", "quick", "--show"}, environment);
  CHECK(shown(validated, "probe.p2p.rounds") == "9 # " + own + ":2");
  CHECK_CONTAINS(shown(validated, "busy"), "share/peerproof/profiles/quick.toml");
  CHECK_CONTAINS(shown(validated, "keep_runs"), "7 # ");
  CHECK(run({"steady", "--machine", "single"}, environment).exit_code == 0);
}

TEST_CASE("--devices selects and orders by number, id or UUID, and never renumbers") {
  const std::string listing = run_peerproof({"devices", "--machine", "pcie-4", "--json"}).out;
  const auto report =
      run(acting("fault") + Words{"--devices", "3,gpu1," + json_at(listing, "/devices/2/uuid")});
  CHECK(report.failed_pairs() == Names{"gpu3->gpu1"});
  CHECK(report.at("/devices/2/id") == "gpu2");
  CHECK_CONTAINS(report.cases.at(0).repeat, "--devices 3,1 --seed " + report.at("/seed"));
}

TEST_CASE("a busy device is spared or left out, as the profile says") {
  const Scratch scratch;
  const Words machine{"steady", "--machine",
                      scratch.file("m.toml", "gpus = [{busy = true}, {}]\n")};
  CHECK(run(machine + unruly_dir()).at("/devices/0/busy") == "true");
  const Words skipping = machine + unruly_dir() + Words{"--set", "busy=skip"};
  const auto report = run(skipping);
  CHECK(report.exit_code == 0);
  CHECK(report.at("/devices/0/id") == "gpu1");
  CHECK(run(skipping + Words{"--devices", "0"}).exit_code == 2);
}

}  // namespace
}  // namespace peerproof::test
