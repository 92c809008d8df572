// Whether root may use a file that decides what it runs.
#pragma once

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstring>
#include <deque>
#include <filesystem>
#include <string>

namespace peerproof {
namespace detail {

// Whoever owns this program already decides what it does.
inline bool others_can_write(const std::filesystem::path& part, const struct stat& status,
                             const struct stat& program) {
  if (status.st_uid != 0 && status.st_uid != program.st_uid) return true;
  const bool is_sticky_folder = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0;
  if (S_ISLNK(status.st_mode) || is_sticky_folder) return false;
  if ((status.st_mode & S_IWOTH) != 0) return true;
  const bool is_foreign_group = status.st_gid != 0 && status.st_gid != program.st_gid;
  // With an access list, the group's bits are the most that any user named in it may do.
  return (status.st_mode & S_IWGRP) != 0 &&
         (is_foreign_group || lgetxattr(part.c_str(), "system.posix_acl_access", nullptr, 0) > 0);
}

}  // namespace detail

// As root: why the file is refused, if another user could write it, or put another in its place
// through any folder or link on the way to it. Otherwise nothing.
[[nodiscard]] inline std::string why_untrusted(const std::filesystem::path& file) {
  constexpr int max_links_followed = 40;
  if (geteuid() != 0) return {};
  const std::string own_path = std::filesystem::read_symlink("/proc/self/exe");
  struct stat program {};
  if (stat("/proc/self/exe", &program) != 0) return std::strerror(errno);

  // Takes the steps that the kernel will take.
  const std::filesystem::path whole = absolute(file);
  std::deque<std::filesystem::path> steps(whole.begin(), whole.end());
  std::filesystem::path reached;
  for (int links = 0; !steps.empty();) {
    const std::filesystem::path part = (reached / steps.front()).lexically_normal();
    steps.pop_front();
    struct stat status {};
    if (lstat(part.c_str(), &status) != 0) return std::strerror(errno);
    // Whoever can write a folder above this program can replace it.
    const bool is_above_program = own_path.starts_with((part / "").string());
    if (!is_above_program && detail::others_can_write(part, status, program)) {
      return "refused as root, because other users can write " + part.string();
    }
    if (!S_ISLNK(status.st_mode)) {
      reached = part;
      continue;
    }
    if (++links > max_links_followed) return "its links form a loop";
    const std::filesystem::path target = read_symlink(part);
    // /dev/stdin may lead to a shell's pipe or deleted file, which has no path.
    std::error_code absent;
    if (part.string().starts_with("/proc/") && !exists(reached / target, absent)) return {};
    steps.insert(steps.begin(), target.begin(), target.end());
  }
  return {};
}

}  // namespace peerproof
