// Where this installation keeps its files, and what surrounds this process.
#pragma once

#include <peerproof/host_name.hpp>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace peerproof::core {

Words all_variables();

// Found from the program's own place, so that an installed tree can be moved.
Path bundled_plugin_dir();
Path vendor_plugin_dir();
Path data_dir();

// /etc/peerproof, unless PEERPROOF_CONFIG_DIR names another.
Path site_dir();
Path default_out_dir();

}  // namespace peerproof::core
