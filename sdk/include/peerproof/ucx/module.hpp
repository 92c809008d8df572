// Opens the user's UCX, and the optional module that calls it.
#pragma once

#include <peerproof/probe.hpp>
#include <peerproof/ucx/session.hpp>

namespace peerproof::ucx {

// The module lies beside the folder of the calling plugin. Throws PP_UNAVAILABLE without either,
// and else gives the probe UCX's file and version as facts. Both stay loaded: UCX hooks the
// allocator, and cannot be taken out again. Call it before other threads start.
const Module& load_module(const Probe& probe);

// Whether an exception is on its way, from the plugin or from the module.
bool is_unwinding();

// UCX can crash or block when it is taken down with operations in flight, which would hide the
// error that is ending this process. So on the way out nothing of it is destroyed.
template <typename Owner>
void abandon_on_error(Owner& owner) {
  if (is_unwinding()) static_cast<void>(std::make_unique<Owner>(std::move(owner)).release());
}

// Processes reach each other on loopback if and only if this is the same for them.
std::string loopback_identity();

}  // namespace peerproof::ucx
