// Counts peerproof's misses and false alarms. It prints each failure with the command that repeats
// it, and exits 1 if there was any. On a real GPU, give it --loopback 2 --stall 20s.
#include <CLI/CLI.hpp>
#include <iostream>

#include "tests/campaign/campaign.hpp"

namespace peerproof::test {
namespace {

int campaign_main(int argc, char** argv) {
  Campaign campaign{.faults = 2000, .healthy = 1000};
  Field& field = campaign.field;
  CLI::App app("Plants random faults, and counts peerproof's misses and false alarms.");
  app.option_defaults()->always_capture_default();
  app.add_option("--faults", campaign.faults, "Faults that must have fired")
      ->check(CLI::Range(0, 10000000));
  app.add_option("--healthy", campaign.healthy, "Runs with no fault")
      ->check(CLI::Range(0, 10000000));
  app.add_option("--jobs", campaign.jobs, "Runs side by side")->check(CLI::Range(1, 256));
  app.add_option("--seconds", campaign.seconds, "Start no trial after this long; 0 for no limit")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--seed", field.seed, "The same seed gives the same trials");
  app.add_option("--loopback", field.loopback, "Use one real GPU as this many, and no simulation")
      ->check(CLI::Range(2, 16));
  app.add_option("--probes", field.probes, "Only these probes")
      ->delimiter(',')
      ->check(CLI::IsMember(campaign_probes()));
  app.add_option("--kinds", field.kinds, "Only these kinds of fault")
      ->delimiter(',')
      ->check(CLI::IsMember(campaign_kinds()));
  app.add_option("--stall", field.stall, "The stall limit of runs with no hang planted");
  CLI11_PARSE(app, argc, argv);

  const Tally tally = run_campaign(campaign, std::cout);
  std::cout << "Seed " << field.seed << (field.loopback != 0 ? ", in loopback" : ", simulated")
            << ":\n"
            << tally.table();
  return tally.failures() == 0 ? 0 : 1;
}

}  // namespace
}  // namespace peerproof::test

int main(int argc, char** argv) try {
  return peerproof::test::campaign_main(argc, argv);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
