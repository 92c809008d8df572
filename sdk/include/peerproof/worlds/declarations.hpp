// What a probe that runs worlds declares: a setting, the variables that it may set, and codes.
#pragma once

#include <peerproof/plugin.hpp>

namespace peerproof::worlds {

inline constexpr TextParam library{
    {.name = "library",
     .help = "The absolute path of a libnccl.so.2 for this probe alone, in place of `libraries`."}};

inline void check_library(const Probe& probe) {
  const std::string path = probe.get(library);
  if (path.empty() || path.starts_with('/')) return;
  throw Error(PP_BAD_INPUT, "library: \"" + path + "\" is not an absolute path");
}

// The variables that the settings of the bundled backends' advice set, ended by null.
inline constexpr auto variables_tried = std::to_array<const char*>(
    {"NCCL_NVLS_ENABLE", "NCCL_PROTO", "NCCL_P2P_LEVEL", "NCCL_P2P_DISABLE",
     "NCCL_CUMEM_HOST_ENABLE", "NCCL_NET_GDR_LEVEL", nullptr});

struct Codes {
  pp_finding_code workaround;
  pp_finding_code not_repeated;
  pp_finding_code small_shm;
  pp_finding_code no_interface;
  pp_finding_code cannot_start;
  pp_finding_code rank_lost;
};

// Takes their names, in the same order.
constexpr Codes codes_named(const std::array<const char*, 6>& names) {
  return {
      finding_code(names[0], PP_SEVERITY_NOTE,
                   "A world that failed was tried again, in fresh processes, with one of the "
                   "backend's settings.",
                   "The diagnosis names a setting as tried only if it cured the failure."),
      finding_code(names[1], PP_SEVERITY_NOTE,
                   "A world failed, and its parts passed when they were tried pair by pair. The "
                   "failure stands.",
                   "The fault is rare or needs more ranks. Make the probe run longer, and narrow "
                   "it with --devices."),
      finding_code(names[2], PP_SEVERITY_INCONCLUSIVE, "NCCL could not make its files in /dev/shm.",
                   "Give /dev/shm at least 1 GiB: `docker run --shm-size=1g`, or in Kubernetes an "
                   "emptyDir with medium Memory. On a host, set RemoveIPC=no in logind.conf."),
      finding_code(
          names[3], PP_SEVERITY_INCONCLUSIVE,
          "NCCL_SOCKET_IFNAME leaves NCCL no interface on which the other ranks can reach this "
          "one.",
          "Unset NCCL_SOCKET_IFNAME where the message says that it is set, or name an interface "
          "that every node has. A list of exclusions must also exclude the loopback one: "
          "^lo,docker."),
      finding_code(
          names[4], PP_SEVERITY_INCONCLUSIVE,
          "Something in the set-up kept the ranks from making their communicator or connecting it.",
          "Read the ranks' NCCL logs under raw/. Before NCCL 2.28, `ulimit -s unlimited` can crash "
          "it."),
      finding_code(names[5], PP_SEVERITY_INCONCLUSIVE,
                   "A rank's node stopped answering, or an earlier worker is stuck on its GPU.",
                   "Read the journal and the kernel log on that node.")};
}

// For the plugin's list of codes: these and the probe's own. All must be static.
template <typename... Own>
constexpr auto list_with(const Codes& codes, const Own&... own) {
  return list<pp_finding_code>(own..., codes.workaround, codes.not_repeated, codes.small_shm,
                               codes.no_interface, codes.cannot_start, codes.rank_lost);
}

}  // namespace peerproof::worlds
