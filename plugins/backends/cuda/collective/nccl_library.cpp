#include "plugins/backends/cuda/collective/nccl_library.hpp"

#include <fmt/core.h>

#include <peerproof/users_library.hpp>

namespace peerproof::cuda {
namespace {

// The first with non-blocking communicators.
constexpr int oldest_version = NCCL_VERSION(2, 14, 0);

std::string version_text(int code) {
  const int major_unit = code < 10000 ? 1000 : 10000;
  return fmt::format("{}.{}.{}", code / major_unit, code % major_unit / 100, code % 100);
}

UsersLibrary open_nccl(const char* named_path, pp_status refusal) {
  const WantedLibrary nccl{"libnccl.so.2", {"nvidia/{nccl,cu*}/lib/libnccl.so.2"}, "libnccl*.so*"};
  try {
    return named_path != nullptr ? UsersLibrary(nccl, named_path) : UsersLibrary(nccl);
  } catch (const Error& error) {
    throw Error(refusal, fmt::format("NCCL could not be opened: {}. Activate your job's Python "
                                     "environment, or name it in the setting `libraries`.",
                                     error.what()));
  }
}

}  // namespace

NcclLibrary::NcclLibrary(const char* named_path) {
  const pp_status refusal = named_path != nullptr ? PP_BAD_INPUT : PP_UNAVAILABLE;
  const UsersLibrary library = open_nccl(named_path, refusal);
  path = library.path();
  passed_over = library.passed_over();

  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(library.symbol(name));
    if (function == nullptr)
      throw Error(refusal, fmt::format("{} is not NCCL: it has no {}", path, name));
  };
  decltype(&ncclGetVersion) get_version = nullptr;
  find(get_version, "ncclGetVersion");
  get_version(&version_code);
  version = version_text(version_code);
  if (version_code < oldest_version) {
    throw Error(refusal, fmt::format("{} is NCCL {}, whose waits cannot be bounded; {} or later is "
                                     "needed",
                                     path, version, version_text(oldest_version)));
  }
  find(get_unique_id, "ncclGetUniqueId");
  find(init_rank, "ncclCommInitRankConfig");
  find(get_async_error, "ncclCommGetAsyncError");
  find(abort, "ncclCommAbort");
  find(broadcast, "ncclBroadcast");
  find(all_reduce, "ncclAllReduce");
  find(all_gather, "ncclAllGather");
  find(reduce_scatter, "ncclReduceScatter");
  find(send, "ncclSend");
  find(receive, "ncclRecv");
  find(group_start, "ncclGroupStart");
  find(group_end, "ncclGroupEnd");
  find(error_string, "ncclGetErrorString");
  find(last_error, "ncclGetLastError");
}

}  // namespace peerproof::cuda
