#pragma once

#include "engine/core/function_ref.h"

namespace twinfer::engine {

struct Operator;

/// Visits each operator that find_onnx_operator can give.
void for_each_onnx_operator(FunctionRef<void(const Operator&)> visit);

}  // namespace twinfer::engine
