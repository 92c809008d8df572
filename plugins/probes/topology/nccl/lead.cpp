// Starts NCCL's ranks, and judges what became of them.
#include <peerproof/kit/bisect.hpp>
#include <peerproof/machine/load.hpp>

#include "../inventory/checks.hpp"
#include "check.hpp"

namespace peerproof::topology {
namespace {

using NcclGroup = kit::Group<NcclReport>;
using NcclRanks = kit::GroupResult<NcclReport>;

constexpr const char* all_reduce_case = "nccl";

// Ends a group's case, with the reason if the group broke down.
void end_nccl_case(const Case& result, NcclTask task, const NcclRanks& ranks) {
  const auto* cause = first_cause(ranks);
  if (cause == nullptr) return result.end();
  const RankOutcome& outcome = cause->outcome;
  const auto message =
      fmt::format("The rank on {} stopped in {}: {}", cause->device,
                  outcome.phase.empty() ? "start-up" : outcome.phase, outcome.message);
  const bool in_transfer = kit::was_in_transfer(outcome);
  const auto obstacle = cause->report.library.obstacle.value_or(collective::Obstacle{});
  // Other obstacles would not stop a job, and are reasons to skip.
  const bool stops_jobs = obstacle.kind == "shared-memory" || obstacle.kind == "interface" ||
                          obstacle.kind == "loopback";
  if (stops_jobs && (outcome.status == PP_UNAVAILABLE || !in_transfer)) {
    result.finding({code::nccl_no_view.code, fmt::format("{} ({})", message, obstacle.message)});
  } else if (outcome.status == PP_UNAVAILABLE || outcome.status == PP_OUT_OF_MEMORY) {
    return result.skip(outcome.message);
  } else {
    // A broadcast's case has a place of its own. When one rank hangs all do, so none is named.
    const bool names_rank = task == NcclTask::all_reduce && in_transfer && !kit::has_hung(outcome);
    result.finding({.code = kit::failure_code(outcome),
                    .message = message,
                    .dst = names_rank ? cause->device : ""});
  }
  result.end();
}

// A sum spreads one rank's damage, so it has a place only if one rank alone saw it.
void check_sums(const Case& result, const NcclRanks& ranks) {
  const auto wrong =
      ranks_where(ranks, [](auto& each) { return !is_clean(each.report.received.mismatch); });
  if (wrong.empty()) return;
  Finding finding = finding_of(wrong.front()->report.received.damage);
  finding.message =
      fmt::format("The all-reduce is wrong at {}. {}", wrong.front()->device, finding.message);
  if (wrong.size() == 1) finding.dst = wrong.front()->device;
  result.finding(finding);
}

void compare_views(const Node& node, const Case& result) {
  const auto path = node.probe().path_of(nccl_topology_file);
  if (!std::filesystem::exists(path)) {
    result.fact("view", "the library wrote no topology");
    return;
  }
  node.probe().artifact(nccl_topology_file, "The machine as NCCL sees it");
  try {
    const auto found = disagreements(node, machine::read_machine_file(path));
    result.fact("view", found.empty() ? "agrees with the inventory" : "differs from the inventory");
    for (const auto& finding : found) result.finding(finding);
  } catch (const Error& error) {
    if (error.status() != PP_BAD_INPUT) throw;
    result.finding({code::nccl_no_view.code, error.what()});
  }
}

// Whether a context of the lead's would lock the ranks out, or take the memory that they need.
bool needs_devices_alone(const Node& node) {
  constexpr Bytes room_for_both = 8_GiB;
  return std::ranges::any_of(node.devices(), [&](const Device& device) {
    const std::string mode = fact_of(node.gpu(device).facts, "compute_mode");
    return (!mode.empty() && mode != "default") || node.gpu(device).memory < room_for_both;
  });
}

std::optional<Case> begin_all_reduce(const Probe& probe) {
  if (!probe.get(param::nccl)) return std::nullopt;
  const CaseSpec spec{.name = all_reduce_case, .mechanism = "collective", .path = "unknown"};
  if (probe.find_extension<pp_collective_extension>(PP_COLLECTIVE_EXTENSION) == nullptr) {
    probe.skip(spec, "these devices have no collective library");
  } else if (std::ranges::any_of(probe.devices(), &Device::is_busy)) {
    probe.skip(spec, "a GPU is in use, and NCCL's buffers could take memory that its job needs");
  } else {
    return probe.begin(spec);
  }
  return std::nullopt;
}

void try_round(const Probe& probe, kit::PairSearch& search,
               const std::vector<kit::DevicePair>& round) {
  probe.progress(PP_ACTIVITY_STARTUP, "trying NCCL pair by pair");
  std::vector<std::pair<Case, NcclGroup>> running;
  for (const auto& [src, dst] : round) {
    if (const auto begun = search.begin(src, dst)) {
      running.emplace_back(*begun,
                           NcclGroup(probe, {"nccl-one-way", {src, dst}}, NcclTask::broadcast));
    }
  }
  for (const auto& [result, group] : running) {
    const NcclRanks ranks = group.wait();
    probe.throw_if_cancelled();
    const SumCheck& received = ranks[1].report.received;
    if (!is_clean(received.mismatch)) result.finding(finding_of(received.damage));
    end_nccl_case(result, NcclTask::broadcast, ranks);
    if (kit::has_hung(ranks[0].outcome) || kit::has_hung(ranks[1].outcome))
      search.note_hang(ranks[0].device, ranks[1].device);
  }
}

}  // namespace

void check_nccl(const Node& node, const std::function<void()>& meanwhile) {
  const Probe& probe = node.probe();
  const auto result = begin_all_reduce(probe);
  if (!result) return meanwhile();
  probe.progress(PP_ACTIVITY_STARTUP, "starting NCCL's ranks");
  const NcclGroup group(probe, {"nccl", probe.devices()}, NcclTask::all_reduce);
  const bool is_alone = needs_devices_alone(node);
  if (!is_alone) meanwhile();
  probe.progress(PP_ACTIVITY_STARTUP, "waiting for NCCL's ranks");
  const NcclRanks ranks = group.wait();
  probe.throw_if_cancelled();
  const auto& told = ranks.front().report.library;
  if (told.library) result->fact("library", *told.library);
  if (told.version) result->fact("version", *told.version);
  if (told.passed_over) probe.unchecked("the library that jobs may use", *told.passed_over);
  if (std::filesystem::exists(probe.path_of(nccl_log_file))) {
    probe.artifact(nccl_log_file, "NCCL's log of its start-up and its search for graphs");
  }
  compare_views(node, *result);
  check_sums(*result, ranks);
  end_nccl_case(*result, NcclTask::all_reduce, ranks);
  if (is_alone) meanwhile();
}

void locate_nccl_failure(const Probe& probe) {
  if (Ranks(probe).case_state(all_reduce_case) != PP_CASE_FAILED) return;
  kit::PairSearch search(probe);
  for (auto& round : kit::rounds_within_nodes(probe.devices())) {
    try_round(probe, search, round);
    for (auto& pair : round) std::swap(pair[0], pair[1]);
    try_round(probe, search, round);
  }
}

}  // namespace peerproof::topology
