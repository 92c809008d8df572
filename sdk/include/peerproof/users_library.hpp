// Opens a library that the user's jobs run on, such as NCCL, from where they would take it.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <peerproof/error.hpp>
#include <peerproof/python_environment.hpp>
#include <peerproof/trust.hpp>

namespace peerproof {

// The host gives its workers the setting `libraries` in this variable, one place to a line, if it
// is set.
inline constexpr const char* library_places_variable = "PEERPROOF_LIBRARIES";

struct WantedLibrary {
  std::string soname;
  std::vector<std::string> in_wheels;  // Patterns below site-packages, the preferred one first.
  std::string companions;              // A pattern for what it loads from its own folder.
  int scope = RTLD_LOCAL;
};

// It is never closed.
class UsersLibrary {
 public:
  // From the first of the setting's places that has it. One that is there and does not load is an
  // error, since a job would meet the same. Throws PP_UNAVAILABLE.
  explicit UsersLibrary(WantedLibrary wanted) : wanted_(std::move(wanted)) {
    // What LD_PRELOAD gives this process, it gives a job too.
    if (open(wanted_.soname, RTLD_NOLOAD)) return;
    const std::string places = variable(library_places_variable);
    for (const auto& place : split(places.empty() ? "environment\nsystem" : places, '\n')) {
      if (place == "system" ? open_systems() : open_first(files_at(place))) return;
    }
    throw Error(PP_UNAVAILABLE, !passed_over_.empty() ? passed_over_
                                : problem_.empty() ? wanted_.soname + " is in none of `libraries`"
                                                   : problem_);
  }

  // Exactly this file. Throws PP_UNAVAILABLE.
  UsersLibrary(WantedLibrary wanted, const std::filesystem::path& file)
      : wanted_(std::move(wanted)) {
    if (!open_first({file})) throw Error(PP_UNAVAILABLE, passed_over_);
  }

  [[nodiscard]] void* symbol(const char* name) const { return ::dlsym(handle_, name); }

  [[nodiscard]] std::string path() const {
    const link_map* loaded = nullptr;
    return ::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0 ? loaded->l_name
                                                                                : "";
  }

  // The first file that root refused, and why. A job may well run on that one.
  [[nodiscard]] const std::string& passed_over() const { return passed_over_; }

 private:
  [[nodiscard]] Paths files_at(const std::string& place) const {
    Paths folders;
    std::error_code unknown;
    if (place == "environment") {
      folders = PythonEnvironment::active_folders();
    } else if (std::filesystem::is_directory(place, unknown)) {
      folders = PythonEnvironment::folders_of(place);
      folders.insert(folders.begin(), place);
      folders.push_back(std::filesystem::path(place) / "lib");
    } else {
      const std::string stem = wanted_.soname.substr(0, wanted_.soname.find('.'));
      const bool is_it = std::filesystem::path(place).filename().string().starts_with(stem);
      return is_it ? Paths{place} : Paths{};
    }
    Paths files;
    auto patterns = wanted_.in_wheels;
    patterns.push_back(wanted_.soname);
    for (const auto& folder : folders) {
      for (const auto& pattern : patterns) {
        for (auto& file : matches_in(folder, pattern)) files.push_back(std::move(file));
      }
    }
    return files;
  }

  bool is_trusted(const std::filesystem::path& file) {
    if (geteuid() != 0) return true;
    Paths parts = matches_in(file.parent_path(), wanted_.companions);
    // A link that leads nowhere is never loaded.
    std::error_code unknown;
    std::erase_if(parts, [&](const auto& part) { return !exists(part, unknown); });
    parts.insert(parts.begin(), file);
    return std::ranges::all_of(parts, [&](const auto& part) {
      const std::string why = why_untrusted(part);
      if (!why.empty() && passed_over_.empty()) passed_over_ = file.string() + ": " + why;
      return why.empty();
    });
  }

  bool open(const std::string& name, int more_flags = 0) {
    handle_ = ::dlopen(name.c_str(), RTLD_NOW | wanted_.scope | more_flags);
    if (handle_ == nullptr && more_flags == 0) problem_ = ::dlerror();
    return handle_ != nullptr;
  }

  bool open_first(const Paths& files) {
    for (const auto& file : files) {
      if (!is_trusted(file)) continue;
      if (!open(file)) throw Error(PP_UNAVAILABLE, problem_);
      return true;
    }
    return false;
  }

  // What LD_LIBRARY_PATH and the loader's own folders hold. Its cache is root's to keep safe.
  [[nodiscard]] Paths files_on_loaders_path() const {
    void* const program = ::dlopen(nullptr, RTLD_NOW);
    Dl_serinfo size{};
    ::dlinfo(program, RTLD_DI_SERINFOSIZE, &size);
    std::vector<Dl_serinfo> list(size.dls_size / sizeof(size) + 1, size);
    ::dlinfo(program, RTLD_DI_SERINFO, list.data());
    const Dl_serpath* entries = list.front().dls_serpath;
    Paths files;
    for (unsigned index = 0; index < size.dls_cnt; ++index) {
      for (auto& file : matches_in(entries[index].dls_name, wanted_.soname))
        files.push_back(std::move(file));
    }
    return files;
  }

  bool open_systems() {
    const Paths files = files_on_loaders_path();
    // The loader would take the first, whoever wrote it.
    return files.empty() || is_trusted(files.front()) ? open(wanted_.soname) : open_first(files);
  }

  WantedLibrary wanted_;
  void* handle_ = nullptr;
  std::string problem_;
  std::string passed_over_;
};

}  // namespace peerproof
