#pragma once

#include <string>
#include <vector>

namespace twinfer::engine {

/// Those that matter to inference and that this CPU and system allow, as Linux names them.
std::vector<std::string> cpu_features();

/// Of the caller's core. Empty if it is not known.
std::string cpu_name();

/// On Arm: whether each core is a Cortex-A35, A53 or A55. A big core beside them does most of the
/// work, and so has the choice of kernels.
bool has_only_in_order_cores();

}  // namespace twinfer::engine
