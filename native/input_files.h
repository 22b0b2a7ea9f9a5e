// The files that --input names.
#pragma once

#include <string>
#include <vector>

#include "engine/api/twinfer.h"

namespace twinfer::cli {

/// Reads each NAME=FILE of `inputs`, and binds it.
Bindings bind_input_files(const Runtime& runtime, const Session& session,
                          const std::vector<std::string>& inputs);

}  // namespace twinfer::cli
