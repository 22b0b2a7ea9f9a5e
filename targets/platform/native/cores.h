#pragma once

#include <optional>
#include <string>

namespace twinfer::engine {

/// The cores that this process may keep busy, given its affinity and its container's quota.
size_t available_cores();

/// The whole cores, but at least one, in the tightest quota on this process's control group and
/// those above it. `root` stands for "/".
std::optional<size_t> quota_cores(const std::string& root = "");

}  // namespace twinfer::engine
