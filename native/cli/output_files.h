// The files that --output-dir asks for.
#pragma once

#include <string>
#include <vector>

#include "engine/api/twinfer.h"

namespace twinfer::cli {

/// Writes the tensor bound to each of `names` as a .npy file in `folder`, which it creates, and
/// returns their paths. No file appears or changes until all are written in full.
std::vector<std::string> write_output_files(const std::string& folder, const Bindings& bindings,
                                            const std::vector<std::string>& names);

}  // namespace twinfer::cli
