// Compares this machine with a description of it from elsewhere.
#include "checks.hpp"

namespace peerproof::topology {
namespace {

using machine::Machine;

// One GPU's numbers in the description and on this machine.
struct Match {
  int there;
  int here;
};

class Comparison {
 public:
  // `says` starts a sentence about the description.
  Comparison(const Node& node, const Machine& other, const char* says, const pp_finding_code& code)
      : node_(&node), here_(&node.machine()), there_(&other), says_(says), code_(code) {
    for (int number = 0; number < other.gpu_count(); ++number) {
      const auto& pci = other.gpus[number].place.pci;
      // nvidia-smi's table gives no addresses, but it counts in PCI order too.
      const auto found = pci.empty() && number < here_->gpu_count() ? std::optional(number)
                                                                    : machine::gpu_at(*here_, pci);
      if (found) {
        matches_.push_back({number, *found});
      } else {
        add({}, fmt::format("there is a GPU {}, which does not exist here",
                            pci.empty() ? std::to_string(number) : "at " + pci));
      }
    }
  }

  std::vector<Finding> shortfalls() {
    for (const auto match : matches_) {
      compare_numa(match);
      compare_abilities(match);
    }
    for_each_pair([&](Match a, Match b) { compare_nvlinks(a, b, std::greater()); });
    for (const auto& nic : there_->nics) {
      const auto same = [&](const machine::Nic& own) { return own.place.pci == nic.place.pci; };
      if (!nic.place.pci.empty() && std::ranges::none_of(here_->nics, same)) {
        add({}, fmt::format("there is a NIC at {}, which is not visible here", nic.place.pci));
      }
    }
    return found_;
  }

  std::vector<Finding> disagreements() {
    for (const auto& device : node_->hardware()) {
      if (!machine::gpu_at(*there_, node_->gpu(device).place.pci)) {
        add(device.number(), fmt::format("there is no GPU at {}", node_->gpu(device).place.pci));
      }
    }
    for (const auto match : matches_) compare_numa(match);
    for_each_pair([&](Match a, Match b) {
      compare_nvlinks(a, b, std::not_equal_to());
      compare_switches(a, b);
    });
    return found_;
  }

 private:
  void add(std::optional<int> gpu, const std::string& claim) {
    found_.push_back(
        finding_at(gpu ? node_->id_of(*gpu) : "", code_, fmt::format("{} {}.", says_, claim)));
  }

  template <typename Compare>
  void for_each_pair(Compare compare) {
    for (const auto a : matches_) {
      for (const auto b : matches_) {
        if (a.here < b.here) compare(a, b);
      }
    }
  }

  void compare_numa(Match gpu) {
    const auto there = there_->gpus[gpu.there].place.numa;
    const auto here = here_->gpus[gpu.here].place.numa;
    // A guest's topology file exists to correct what the guest sees.
    if (there && here && there != here && here_->virtual_machine != true) {
      add(gpu.here, fmt::format("{} is on NUMA node {}; it is on node {}", node_->id_of(gpu.here),
                                *there, *here));
    }
  }

  void compare_abilities(Match gpu) {
    const auto& there = there_->gpus[gpu.there];
    const auto& here = here_->gpus[gpu.here];
    const auto id = node_->id_of(gpu.here);
    if (machine::active_nvlinks(there) > machine::active_nvlinks(here)) {
      add(gpu.here, fmt::format("{} has {} NVLinks; it has {}", id, machine::active_nvlinks(there),
                                machine::active_nvlinks(here)));
      lacks_links_.insert(gpu.here);
    }
    if (machine::has_coherent_host_link(here)) return;
    const auto promised = own_hop(there);
    const auto own = own_hop(here);
    if ((own.max_generation && promised.generation > own.max_generation) ||
        (own.max_width && promised.width > own.max_width)) {
      add(gpu.here, fmt::format("{} has {}; it supports {}", id,
                                link_in_words(promised.generation, promised.width),
                                link_in_words(own.max_generation, own.max_width)));
    }
  }

  template <typename Differs>
  void compare_nvlinks(Match a, Match b, Differs differs) {
    if (lacks_links_.contains(a.here) || lacks_links_.contains(b.here)) return;
    const int there = machine::nvlinks_between(*there_, a.there, b.there);
    const int here = machine::nvlinks_between(*here_, a.here, b.here);
    if (differs(there, here)) {
      add({}, fmt::format("{} NVLinks join {} and {}; {} do", there, node_->id_of(a.here),
                          node_->id_of(b.here), here));
    }
  }

  // NCCL merges nested switches, so only whether there is a common one can be compared.
  void compare_switches(Match a, Match b) {
    const auto share_one = [](const Machine& machine, int first, int second) {
      return is_within_switch(pcie_distance(machine.gpus[first].place, machine.gpus[second].place));
    };
    const bool tree_is_known =
        here_->virtual_machine == false && here_->gpus[a.here].place.hops.size() > 1;
    const bool there = share_one(*there_, a.there, b.there);
    if (tree_is_known && there != share_one(*here_, a.here, b.here)) {
      add({}, fmt::format("{} and {} share {} PCIe switch; they {}", node_->id_of(a.here),
                          node_->id_of(b.here), there ? "a" : "no", there ? "do not" : "do"));
    }
  }

  const Node* node_;
  const Machine* here_;
  const Machine* there_;
  const char* says_;
  const pp_finding_code& code_;
  std::vector<Match> matches_;
  std::set<int> lacks_links_;  // Its pairs would only say so again.
  std::vector<Finding> found_;
};

}  // namespace

std::vector<Finding> shortfalls(const Node& node, const Machine& promised) {
  return Comparison(node, promised, "The topology file says that", code::unmet).shortfalls();
}

std::vector<Finding> disagreements(const Node& node, const Machine& seen) {
  return Comparison(node, seen, "NCCL believes that", code::nccl_disagrees).disagreements();
}

}  // namespace peerproof::topology
