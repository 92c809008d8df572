// The probe on simulated machines that have no fault.
#include "tests/decode/decode_runs.hpp"
#include "tests/decode/model_writer.hpp"

namespace peerproof::test {
namespace {

Words on_gpus(const Scratch& scratch, const std::string& gpus) {
  return on_machine(scratch.file("machine.toml", "gpus = [" + gpus + "]\n"));
}

TEST_CASE("the built-in model passes, and each GPU sends and receives on both paths") {
  const RunReport report = run_decode(on_machine("pcie-4"), {"every_pair=false"});
  INFO(report.out, report.err);
  REQUIRE(report.exit_code == 0);
  CHECK(report.with_status("pass").size() == report.cases.size());
  CHECK_CONTAINS(report.at("/probes/0/trees"), "tokens are not language");
  CHECK_CONTAINS(report.at("/probes/0/trees"), "not your own inference engine");
  CHECK(report.find("gpu0/repeat").facts.at("logits_compared") == "bit for bit");
  CHECK(report.find("gpu3/agreement").facts.at("baseline") == "gpu0");
  CHECK(report.find("split/gpu3,gpu2,gpu1,gpu0/staged").facts.at("layers") ==
        "gpu3 0-1, gpu2 2-3, gpu1 4-5, gpu0 6-7");
  Names ends;
  for (const auto& hop : hop_cases(report)) {
    ends.insert({hop.src + " sends " + hop.path, hop.dst + " receives " + hop.path});
    // 30 bytes of prompt and 15 tokens that are fed back, each 32 floats wide.
    CHECK(hop.metrics.at("bytes_verified") == 45 * 32 * 4);
  }
  CHECK(ends.size() == 16);
}

TEST_CASE("the built-in model's answer varies from step to step, and with the seed") {
  Names answers;
  // With the first seed, the weights alone would give one token 16 times.
  for (const char* seed : {"6241", "1", "2"}) {
    const std::string answer = probe_fact(
        run({"decode-equivalence", "--machine", "single", "--seed", seed}, {"PEERPROOF_MODEL"}),
        "answer_ids");
    Names tokens;
    for (int step = 0; step < 16; ++step)
      tokens.insert(json_at(answer, "/" + std::to_string(step)));
    CHECK(tokens.size() == 16);
    answers.insert(answer);
  }
  CHECK(answers.size() == 3);
}

TEST_CASE("every_pair covers each directed pair, also with more GPUs than layers and peers") {
  const Scratch scratch;
  const RunReport report = run_decode(on_gpus(scratch, "{count = 11}"),
                                      {"every_pair=true", "tokens=2", "mechanisms=kernel-read"});
  CHECK(report.exit_code == 0);
  CHECK(hop_cases(report).size() == 110);
  CHECK(report.with_status("pass").size() == report.cases.size());
}

TEST_CASE("a board without peer access passes on staged copies, and not on nothing") {
  const RunReport report = run_decode(on_machine("no-p2p-2"));
  CHECK(report.exit_code == 0);
  CHECK(report.find("gpu0->gpu1/copy-push").status == "skip");
  CHECK(report.find("gpu0->gpu1/staged").status == "pass");
  CHECK(run_decode(on_machine("no-p2p-2"), {"mechanisms=copy-push"}).exit_code == 2);
}

TEST_CASE("one GPU alone shows its baseline, and is not a pass") {
  const RunReport report = run_decode(on_machine("single"));
  CHECK(report.exit_code == 2);
  CHECK(report.find("gpu0/repeat").status == "pass");
  CHECK_CONTAINS(report.at("/probes/0/trees"), probe_fact(report, "answer_ids").substr(0, 20));
  CHECK_CONTAINS(report.out, "no link between GPUs was checked");
}

TEST_CASE("a model that fits on no GPU is refused before loading, with the figures") {
  const RunReport report = run_decode(on_machine("no-p2p-2"), {"memory_budget=1MiB"});
  CHECK(report.exit_code == 2);
  CHECK(report.cases.empty());
  CHECK_CONTAINS(report.at("/probes/0"), "KV cache 1 MiB");
  CHECK_CONTAINS(report.at("/probes/0"), "gpu1 may use 922 KiB");
}

TEST_CASE("a small GPU takes the layers that its free memory or its budget allows") {
  const Scratch scratch;
  for (const RunReport& report :
       {run_decode(on_gpus(scratch, R"({free_memory = "600KiB"}, {})")),
        // Another program keeps half.
        run_decode(on_gpus(scratch, R"({free_memory = "1200KiB", busy = true}, {})")),
        run_decode(on_gpus(scratch, "{count = 2}"), {"memory_budget=600KiB,1GiB"})}) {
    INFO(report.out, report.err);
    CHECK(report.exit_code == 0);
    CHECK(report.find("gpu0/whole").status == "skip");
    CHECK(report.find("gpu1/repeat").status == "pass");
    CHECK(report.find("split/gpu0,gpu1/copy-push").facts.at("layers") == "gpu0 0, gpu1 1-7");
    CHECK(report.find("split/gpu1,gpu0/copy-push").facts.at("layers") == "gpu1 0-6, gpu0 7");
  }
}

TEST_CASE("a GPU without room for one layer makes the run inconclusive, and is not blamed") {
  const RunReport report =
      run_decode(on_machine("pcie-4"), {"memory_budget=1GiB,1GiB,1GiB,100KiB"});
  CHECK(report.exit_code == 2);
  CHECK(report.has("decode.no-room"));
  CHECK(report.find("gpu2->gpu3/copy-push").status == "skip");
  CHECK(report.find("split/gpu0,gpu1,gpu2/copy-push").status == "pass");
  CHECK(report.find("split/gpu2,gpu1,gpu0/copy-push").status == "pass");
  CHECK_CONTAINS(report.at("/unchecked"), "not neighbours");
  CHECK(report.fault_codes().empty());
}

TEST_CASE("small Llama 3, Qwen2 and biased models say what transformers says, whole and split") {
  for (const std::string family : {"llama3", "qwen2", "biased-llama"}) {
    const Scratch folder;
    write_model(folder.path(), family);
    check_against_transformers(family, folder.path(), on_machine("no-p2p-2"));
  }
}

TEST_CASE("decoding stops at the end token, the token limit or the end of the context") {
  const Scratch folder;
  write_model(folder.path(), "biased-llama");
  const auto decode = [&](const Words& settings) {
    return run_decode(on_machine("no-p2p-2"), Words{"template=Q{prompt}", "prompt=Hi"} + settings,
                      {"PEERPROOF_MODEL=" + folder.path().string()});
  };
  const auto tokens = [](const RunReport& report) {
    return report.find("split/gpu0,gpu1/staged").metrics.at("tokens");
  };
  const RunReport limited = decode({"tokens=5"});
  CHECK(probe_fact(limited, "prompt_ids") == "[32, 81, 72, 105]");
  CHECK(tokens(limited) == 5);
  CHECK(tokens(decode({"context=6"})) == 3);

  const std::string first = json_at(probe_fact(limited, "answer_ids"), "/0");
  write_file(folder / "generation_config.json", R"({"eos_token_id": [999, )" + first + "]}");
  CHECK(tokens(decode({})) == 1);
  CHECK(tokens(decode({"stop_at_end=false"})) == 16);
}

}  // namespace
}  // namespace peerproof::test
