// For checking the engine against ONNX's test suite. Experimental: this may change in any release.
#pragma once

#include "engine/api/twinfer.h"

namespace twinfer::experimental {

/// Reads a file that holds one TensorProto.
Tensor load_tensor_file(const Runtime& runtime, const std::string& path);

/// Reads such a file, or one that holds a sequence or an optional where the description says so.
/// Absent for an empty optional.
std::optional<std::vector<Tensor>> load_value_file(const Runtime& runtime, const std::string& path,
                                                   const TensorDescription& description);

/// Every operator that a model may use, such as "Conv" and "com.microsoft.Gelu", in no set order.
std::vector<std::string> operator_names();

}  // namespace twinfer::experimental
