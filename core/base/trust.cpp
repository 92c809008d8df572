#include "core/base/trust.hpp"

#include <peerproof/trust.hpp>

#include "core/base/errors.hpp"

namespace peerproof::core {

void require_trusted(const Path& file) {
  const std::string why = why_untrusted(file);
  if (!why.empty()) throw InputError(file.string() + ": " + why);
}

}  // namespace peerproof::core
