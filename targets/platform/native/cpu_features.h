#pragma once

#include <string>
#include <vector>

namespace twinfer::engine {

/// Those that matter to inference and that this CPU and system allow, as Linux names them.
std::vector<std::string> cpu_features();

/// Of the caller's core. Empty if it is not known.
std::string cpu_name();

}  // namespace twinfer::engine
