// Where the active Python or conda environment keeps its packages. No Python is started to ask:
// that would cost each worker its start-up, and would run the environment's own code.
#pragma once

#include <glob.h>

#include <filesystem>
#include <fstream>
#include <peerproof/text.hpp>

namespace peerproof {

using Paths = std::vector<std::filesystem::path>;

// What matches `pattern` below `folder`, whose own name is no pattern. The last name comes first,
// which is most often the newest version.
[[nodiscard]] inline Paths matches_in(const std::filesystem::path& folder,
                                      const std::string& pattern) {
  std::string whole;
  for (const char letter : (folder / "").string()) {
    if (std::string_view("*?[]{}\\").find(letter) != std::string_view::npos) whole += '\\';
    whole += letter;
  }
  glob_t found{};
  ::glob((whole + pattern).c_str(), GLOB_BRACE, nullptr, &found);
  Paths paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  std::ranges::reverse(paths);
  return paths;
}

// The absolute folders of a list such as PATH. The others depend on the current directory.
[[nodiscard]] inline Paths absolute_folders(std::string_view list) {
  Paths folders;
  for (const std::string& entry : split(list, ':')) {
    if (entry.starts_with('/')) folders.emplace_back(entry);
  }
  return folders;
}

class PythonEnvironment {
 public:
  // Those that a Python started from here would use, in its order.
  [[nodiscard]] static Paths active_folders() {
    PythonEnvironment found;
    found.folders_ = absolute_folders(variable("PYTHONPATH"));
    const Paths active = absolute_folders(variable("VIRTUAL_ENV") + ":" + variable("CONDA_PREFIX"));
    for (const auto& prefix : active) found.add(prefix);
    // An environment may hold this program without being active. That of uvx holds nothing else.
    const auto own = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    if (has(own, "pyvenv.cfg") || has(own, "conda-meta")) found.add(own);
    if (active.empty()) found.add_first_on_path(own);
    return found.folders_;
  }

  [[nodiscard]] static Paths folders_of(const std::filesystem::path& prefix) {
    PythonEnvironment found;
    found.add(prefix);
    return found.folders_;
  }

 private:
  static bool has(const std::filesystem::path& folder, const char* name) {
    std::error_code unknown;
    return exists(folder / name, unknown);
  }

  void add_packages(const std::filesystem::path& prefix, const std::string& python) {
    for (auto& folder : matches_in(prefix, "{,local/}lib{64,}/" + python + "/{dist,site}-packages"))
      folders_.push_back(std::move(folder));
  }

  // Several versions of Python can share a prefix, and the user's own packages.
  static std::string version_in(const std::filesystem::path& prefix) {
    std::error_code unknown;
    const std::string name = canonical(prefix / "bin/python3", unknown).filename();
    return parse_number<int>(name, "python3.") ? name : "python3*";
  }

  void add_installation(const std::filesystem::path& prefix) {
    const std::string python = version_in(prefix);
    for (const auto& home : absolute_folders(variable("HOME")))
      add_packages(home / ".local", python);
    add_packages(prefix, python);
    if (has(prefix, "conda-meta")) folders_.push_back(prefix / "lib");
  }

  void add(const std::filesystem::path& prefix) {
    if (!has(prefix, "pyvenv.cfg")) return add_installation(prefix);
    add_packages(prefix, version_in(prefix));
    std::filesystem::path base;
    bool shares_packages = false;
    std::ifstream settings(prefix / "pyvenv.cfg");
    for (std::string line; std::getline(settings, line);) {
      const auto parts = split(line, '=');
      if (parts.size() != 2) continue;
      if (parts[0] == "home") base = std::filesystem::path(parts[1]).parent_path();
      if (parts[0] == "include-system-site-packages")
        shares_packages = lower_case(parts[1]) == "true";
    }
    if (shares_packages && base.is_absolute()) add_installation(base);
  }

  void add_first_on_path(const std::filesystem::path& own) {
    for (const auto& folder : absolute_folders(variable("PATH"))) {
      std::error_code unknown;
      const auto prefix = canonical(folder, unknown).parent_path();
      const bool is_added = prefix == own && has(own, "pyvenv.cfg");
      if (has(folder, "python3") && !is_added) return add(prefix);
    }
  }

  Paths folders_;
};

}  // namespace peerproof
