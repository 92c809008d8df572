// NCCL, opened at run time: only the probes that need it then depend on it, and a setting can name
// the very library that a job uses.
#pragma once

#include <nccl.h>

#include <string>

namespace peerproof::cuda {

// It is never closed, as NCCL's threads may outlive their communicator.
struct NcclLibrary {
  // Null for the one that the user's jobs would get. Throws as pp_collective_extension.load does.
  explicit NcclLibrary(const char* named_path);

  std::string path;
  std::string passed_over;
  std::string version;
  int version_code = 0;  // As NCCL_VERSION gives it.

  decltype(&ncclGetUniqueId) get_unique_id = nullptr;
  decltype(&ncclCommInitRankConfig) init_rank = nullptr;
  decltype(&ncclCommGetAsyncError) get_async_error = nullptr;
  decltype(&ncclCommAbort) abort = nullptr;
  decltype(&ncclBroadcast) broadcast = nullptr;
  decltype(&ncclAllReduce) all_reduce = nullptr;
  decltype(&ncclAllGather) all_gather = nullptr;
  decltype(&ncclReduceScatter) reduce_scatter = nullptr;
  decltype(&ncclSend) send = nullptr;
  decltype(&ncclRecv) receive = nullptr;
  decltype(&ncclGroupStart) group_start = nullptr;
  decltype(&ncclGroupEnd) group_end = nullptr;
  decltype(&ncclGetErrorString) error_string = nullptr;
  decltype(&ncclGetLastError) last_error = nullptr;
};

}  // namespace peerproof::cuda
