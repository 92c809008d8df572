// Whether paths that ran at once kept their share, and which two hinder each other if not.
#include "speed.hpp"

namespace peerproof::topology {
namespace {

// Of the rate that a path is left with when it takes turns with another.
constexpr double together_warns_below = 0.6;
constexpr double together_fails_below = 0.25;

class Company {
 public:
  Company(Meter& meter, const Workload& workload, std::span<const double> alone,
          std::span<Measurement> together)
      : meter_(meter), workload_(workload), alone_(alone), together_(together) {}

  void judge(std::size_t index, const Case& result) {
    Measurement& own = together_[index];
    if (!can_be_judged(own)) return;
    own.is_judged = true;
    for (std::size_t other = 0; other < together_.size(); ++other) {
      if (other == index || !can_be_judged(together_[other])) continue;
      const double share = fair_rate(index, other);
      if (own.bandwidth() >= share * together_warns_below) continue;
      const auto rate = measure_beside(index, other);
      if (!rate) return;
      if (*rate < share * together_warns_below) return report(result, index, other, *rate, share);
    }
  }

 private:
  [[nodiscard]] bool can_be_judged(const Measurement& each) const {
    const Flow& flow = each.flow;
    const auto is_busy = [](const machine::Gpu& gpu) { return gpu.busy == true; };
    return !each.damage && flow.joins_two_gpus() && !flow.is_staged && !flow.is_within_hardware() &&
           (each.timings.back().size >= meter_.pool.api.limit_default(large_copy) ||
            is_long_enough(each)) &&
           std::ranges::none_of(machine_.gpus, is_busy);
  }

  // Two paths that share a link take turns on it, and the slower may set the pace for both.
  [[nodiscard]] double fair_rate(std::size_t index, std::size_t other) const {
    const Flow& own = together_[index].flow;
    const bool has_own_links = own.src != together_[other].flow.dst &&
                               nvlinks_between(machine_, own.src->number(), own.dst->number()) > 0;
    return has_own_links ? alone_[index] : std::min(alone_[index], alone_[other]) / 2;
  }

  // Nothing if any data was wrong, which its measurement then holds.
  std::optional<double> measure_beside(std::size_t index, std::size_t other) {
    Workload largest = workload_;
    largest.sizes = std::vector{together_[index].timings.back().size};
    largest.is_slow = is_long_enough(together_[index]);
    const auto again =
        meter_.measure_together(std::array{together_[index].flow, together_[other].flow}, largest);
    together_[index].add_checks_of(again[0]);
    together_[other].add_checks_of(again[1]);
    if (again[0].damage || again[1].damage) return std::nullopt;
    return again[0].bandwidth();
  }

  // The innermost that both paths pass, the senders' first. Empty if there is none.
  [[nodiscard]] std::string shared_switch(const Flow& own, const Flow& other) const {
    const auto switches_on = [&](const Flow& flow) {
      std::vector<std::string> names;
      if (nvlinks_between(machine_, flow.src->number(), flow.dst->number()) > 0) return names;
      for (const Device* end : {flow.src, flow.dst}) {
        const auto& above = meter_.node.gpu(*end).place.switches;
        names.insert(names.end(), above.rbegin(), above.rend());
      }
      return names;
    };
    const auto candidates = switches_on(own);
    const auto found = std::ranges::find_first_of(candidates, switches_on(other));
    // A virtual machine's switches are made up.
    return found == candidates.end() || machine_.virtual_machine == true ? "" : *found;
  }

  void report(const Case& result, std::size_t index, std::size_t other, double rate,
              double share) const {
    const Flow& own = together_[index].flow;
    const Flow& beside = together_[other].flow;
    const std::string shared = shared_switch(own, beside);
    if (!shared.empty()) result.fact("shared_switch", shared);
    // A guest cannot see what else uses its host's links.
    const bool fails =
        rate < share * together_fails_below / (machine_.virtual_machine == true ? 2 : 1);
    result.finding(
        {.code = "link.slow",
         .message = fmt::format("{} -> {} reached {} while {} -> {} ran too, measured twice; alone "
                                "it reaches {}.{}",
                                own.src_id(), own.dst_id(), format_rate(rate), beside.src_id(),
                                beside.dst_id(), format_rate(alone_[index]),
                                shared.empty() ? "" : " Both paths pass switch " + shared + "."),
         .remedy = fmt::format("Place jobs so that these two paths are not loaded at once, and ask "
                               "the server's maker about {}.",
                               shared.empty() ? "what they share" : "that switch's firmware"),
         .severity = fails ? PP_SEVERITY_FAULT : PP_SEVERITY_WARNING,
         .action = fails ? "" : PP_ACTION_WATCH});
  }

  Meter& meter_;
  const machine::Machine& machine_ = meter_.node.machine();
  const Workload& workload_;
  std::span<const double> alone_;
  std::span<Measurement> together_;
};

}  // namespace

void judge_together(Meter& meter, const Workload& workload, std::span<const double> alone,
                    std::span<Measurement> together, std::span<const Case> cases) {
  Company company(meter, workload, alone, together);
  for (std::size_t index = 0; index < together.size(); ++index) company.judge(index, cases[index]);
}

}  // namespace peerproof::topology
