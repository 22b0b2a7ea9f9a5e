#pragma once

#include <string>

#include "engine/core/tensor.h"

namespace twinfer::engine {

/// How a tensor differs from the expected one, or nothing. Floating elements may differ by
/// `absolute + relative * |expected|`, and NaN equals NaN. Other elements must be equal.
std::string difference(const TensorView& actual, const TensorView& expected, double absolute,
                       double relative);

}  // namespace twinfer::engine
