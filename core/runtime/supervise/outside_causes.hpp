// Failures that a limit on the process, or another process, brings about. They say nothing of the
// path that a transfer was on.
#pragma once

#include <string>
#include <string_view>

namespace peerproof::core {

// "SIGTERM", or "signal 40".
std::string signal_name(int signal);

// False for the signals that a program's own mistake raises.
bool comes_from_outside(int signal);

// "was killed by SIGSEGV", "exited with code 3", and who sends that signal where that is known.
std::string describe_exit(int wait_status);

// The limit that an error's text shows to have been reached, or nothing. Plugins and their
// libraries hand on the system's words for an error, and seldom its number.
std::string limit_named_in(std::string_view error);

}  // namespace peerproof::core
