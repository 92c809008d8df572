#include "core/base/environment.hpp"

#include <array>

namespace peerproof::core {
namespace {

const Path& prefix() {
  static const Path path =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  return path;
}

}  // namespace

Words all_variables() {
  Words entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

Path bundled_plugin_dir() { return prefix() / PEERPROOF_PLUGIN_DIR; }
Path vendor_plugin_dir() { return bundled_plugin_dir().parent_path() / "vendor"; }
Path data_dir() { return prefix() / PEERPROOF_DATA_DIR; }

Path site_dir() {
  const std::string chosen = variable("PEERPROOF_CONFIG_DIR");
  return chosen.empty() ? Path("/etc/peerproof") : std::filesystem::absolute(chosen);
}

Path default_out_dir() {
  if (const Path state = variable("XDG_STATE_HOME"); state.is_absolute()) {
    return state / "peerproof/runs";
  }
  if (geteuid() == 0) return "/var/lib/peerproof/runs";
  if (const Path home = variable("HOME"); home.is_absolute() && access(home.c_str(), W_OK) == 0) {
    return home / ".local/state/peerproof/runs";
  }
  return std::filesystem::temp_directory_path() / ("peerproof-" + std::to_string(geteuid()));
}

}  // namespace peerproof::core
