// Machines from files.
#pragma once

#include <peerproof/machine/machine.hpp>
#include <string>

namespace peerproof::machine {

// Reads any format of docs/simulation.md, told apart by content. Every GPU of the result has a
// model, a UUID, memory and free memory, nominal where the file gives none. Throws Error with
// PP_BAD_INPUT, naming the place and the cause.
Machine load_machine(const std::string& path);

// The same, with nothing filled in.
Machine read_machine_file(const std::string& path);
// The same from a file's bytes. Errors start with `name`.
Machine read_machine_text(const std::string& name, std::string_view bytes);

}  // namespace peerproof::machine
