// An empty or relative entry of LD_LIBRARY_PATH would have a worker load the driver's libraries,
// NCCL or UCX from the current directory. The loader reads the variable only as a program starts,
// so a worker starts without those entries, and then puts them back for the programs that it runs.
#pragma once

#include <cstdlib>
#include <peerproof/text.hpp>
#include <peerproof/wording.hpp>

namespace peerproof::core {

inline constexpr const char* loader_path = "LD_LIBRARY_PATH";
inline constexpr const char* saved_loader_path = "PEERPROOF_SAVED_LD_LIBRARY_PATH";

inline void narrow_loader_path() {
  std::string whole = variable(loader_path);
  if (whole.empty()) return;
  setenv(saved_loader_path, whole.c_str(), 1);
  std::ranges::replace(whole, ';', ':');
  auto folders = split(whole, ':');
  std::erase_if(folders, [](const std::string& folder) { return !folder.starts_with('/'); });
  setenv(loader_path, joined(folders, ":").c_str(), 1);
}

inline void restore_loader_path() {
  const std::string whole = variable(saved_loader_path);
  if (!whole.empty()) setenv(loader_path, whole.c_str(), 1);
  unsetenv(saved_loader_path);
}

}  // namespace peerproof::core
