// An application's own backend. Experimental: this may change in any release.
#pragma once

#include "engine/api/twinfer.h"
#include "engine/backends/external/interface.h"

namespace twinfer::experimental {

/// Throws if the name is taken. The promise of equal bits does not cover an added backend.
void add_backend(const Runtime& runtime, std::shared_ptr<const Backend> backend);

}  // namespace twinfer::experimental
