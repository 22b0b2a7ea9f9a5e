#pragma once

#include <span>
#include <string>

#include "engine/core/tensor.h"

namespace twinfer::engine {

/// FNV-1a over each tensor's type, rank, dimensions and bytes, as sixteen hexadecimal digits.
std::string fingerprint(std::span<const Tensor> tensors);

}  // namespace twinfer::engine
