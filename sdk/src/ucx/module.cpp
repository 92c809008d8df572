#include <dlfcn.h>
#include <fmt/core.h>
#include <peerproof/version.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <peerproof/ucx/module.hpp>
#include <peerproof/users_library.hpp>

namespace peerproof::ucx {
namespace {

// UCX patches two dozen allocator functions, and at each it waits 50 ms for threads that may be
// inside it. None of ours is, so the 5 ms of earlier releases will do, and saves a second.
UsersLibrary open_with_quick_hooks() {
  constexpr const char* grace = "UCX_MEM_BISTRO_GRACE_DURATION";
  const bool is_inherited = std::getenv(grace) != nullptr;
  if (!is_inherited) ::setenv(grace, "5ms", 1);
  // It has been read by then, and a UCX that does not know it would warn of it later.
  const std::unique_ptr<const char, int (*)(const char*)> added(is_inherited ? nullptr : grace,
                                                                ::unsetenv);
  // NIXL, which vLLM and SGLang use, has a renamed copy. So the module asks for no name, and takes
  // its symbols from whichever is open.
  return UsersLibrary({.soname = "libucp.so.0",
                       .in_wheels = {"{.,}nixl*.libs/libucp-*.so*", "libucx/lib/libucp.so.0"},
                       .companions = "{ucx/,}libuc[mpst]*.so*",
                       .scope = RTLD_GLOBAL});
}

struct Loaded {
  UsersLibrary ucx;
  const Module* module = nullptr;
};

Loaded load() {
  Dl_info plugin{};
  ::dladdr(reinterpret_cast<const void*>(&load_module), &plugin);
  const auto file =
      std::filesystem::path(plugin.dli_fname).parent_path().parent_path() / "pair-transfer-ucx.so";
  if (!std::filesystem::exists(file)) {
    throw Error(PP_UNAVAILABLE,
                fmt::format("the package peerproof-ucx is not installed (no {})", file.string()));
  }
  const UsersLibrary ucx = open_with_quick_hooks();
  void* library = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* found = library == nullptr ? nullptr : ::dlsym(library, module_symbol);
  if (found == nullptr) {
    throw Error(PP_UNAVAILABLE,
                fmt::format("{} must be UCX 1.13 or newer: {}", ucx.path(), ::dlerror()));
  }
  const auto* entry = static_cast<const Module*>(found);
  if (std::string_view(entry->peerproof_version) != PEERPROOF_VERSION) {
    throw Error(PP_UNAVAILABLE, fmt::format("{} is of peerproof {}, and this is {}", file.string(),
                                            entry->peerproof_version, PEERPROOF_VERSION));
  }
  return {ucx, entry};
}

std::optional<Loaded>& loaded() {
  static std::optional<Loaded> once;
  return once;
}

}  // namespace

const Module& load_module(const Probe& probe) {
  auto& once = loaded();
  if (!once) once = load();
  probe.fact("ucx_library", once->ucx.path());
  probe.fact("ucx_version", once->module->ucx_version());
  if (!once->ucx.passed_over().empty())
    probe.unchecked("the UCX that jobs may use", once->ucx.passed_over());
  return *once->module;
}

bool is_unwinding() {
  // Where each has the C++ runtime linked in, the thrower counts up and the catcher down.
  const auto& once = loaded();
  return std::uncaught_exceptions() + (once ? once->module->uncaught_exceptions() : 0) != 0;
}

std::string loopback_identity() {
  std::string boot;
  std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), boot);
  std::error_code unknown;
  return boot + std::filesystem::read_symlink("/proc/self/ns/net", unknown).string();
}

}  // namespace peerproof::ucx
