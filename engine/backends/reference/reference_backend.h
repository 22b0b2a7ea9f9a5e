#pragma once

#include "engine/backends/backend.h"

namespace twinfer::engine {

/// Runs each node's reference implementation: slow, obvious, and the oracle of the tests.
std::unique_ptr<Backend> make_reference_backend();

}  // namespace twinfer::engine
