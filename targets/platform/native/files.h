#pragma once

#include <string>

#include "engine/core/platform.h"

namespace twinfer::engine {

/// Throws ErrorCode::io. A location beside it may not lead out of its folder, since a model may
/// come from anyone.
ByteSource open_native_file(const std::string& path);

}  // namespace twinfer::engine
