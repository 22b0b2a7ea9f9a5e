// Files on a POSIX system. Both throw ErrorCode::io.
#pragma once

#include <string>

#include "engine/core/byte_source.h"

namespace twinfer::engine {

ByteSource open_native_file(const std::string& path);
/// Refuses a location that leads out of the model's folder, since a model may come from anyone.
ByteSource open_external_data(const std::string& model_path, const std::string& location);

}  // namespace twinfer::engine
