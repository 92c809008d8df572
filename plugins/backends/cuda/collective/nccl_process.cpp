#include "plugins/backends/cuda/collective/nccl_process.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <peerproof/descriptor.hpp>
#include <peerproof/error.hpp>
#include <peerproof/units.hpp>

#include "plugins/backends/cuda/collective/nccl_log.hpp"

namespace peerproof::cuda {
namespace {

struct NcclUse {
  std::string log_file;
  bool is_usual = true;  // The library of `libraries`, within one node.
};

std::optional<NcclUse>& last_nccl_use() {
  static std::optional<NcclUse> use;
  return use;
}

// NCCL has no call for this, so the descriptor that it writes to is replaced.
void turn_log(const std::string& from, const char* to) {
  const Descriptor file(open(to, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0644));
  const Descriptor nowhere(file ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC));
  std::error_code unknown;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unknown)) {
    if (!std::filesystem::equivalent(entry.path(), from, unknown)) continue;
    dup3(file ? file.get() : nowhere.get(), std::stoi(entry.path().filename()), O_CLOEXEC);
  }
}

}  // namespace

void begin_nccl_use(const pp_collective_setup& setup, const collective::Settings& inherited) {
  const char* log_file = setup.log_file != nullptr ? setup.log_file : "/dev/null";
  if (const auto& last = last_nccl_use()) {
    turn_log(last->log_file, log_file);
    // NCCL put its files' settings into the environment, which has since been restored.
    for (const auto& each : inherited.all()) setenv(each.name.c_str(), each.value.c_str(), 0);
  }
  last_nccl_use() = {log_file, setup.library == nullptr && setup.spans_nodes == 0};
}

void shorten_nccl_log() {
  constexpr Bytes longest_log = 2_MiB;
  const std::string& path = last_nccl_use().value().log_file;
  std::error_code unknown;
  if (std::filesystem::file_size(path, unknown) <= longest_log || unknown) return;
  std::ifstream whole(path);
  const std::string kept = without_repeated_choices(whole);
  turn_log(path, path.c_str());
  std::ofstream(path, std::ios::app) << kept;
}

void require_reusable_nccl() {
  const auto& last = last_nccl_use();
  if (!last) return;
  std::error_code unknown;
  if (!last->is_usual || !std::filesystem::is_regular_file(last->log_file, unknown)) {
    throw Error(PP_UNAVAILABLE, "NCCL was set up for this probe alone");
  }
  // An idle communicator keeps its segments.
  constexpr Bytes ample_shared_memory = 1_GiB;
  const auto space = std::filesystem::space("/dev/shm", unknown);
  if (unknown || space.available < ample_shared_memory) {
    throw Error(PP_UNAVAILABLE, "/dev/shm has little room");
  }
}

}  // namespace peerproof::cuda
