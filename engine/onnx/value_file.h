// Reads the files in which ONNX's tests keep sequences and optionals.
#pragma once

#include "engine/onnx/tensor_reader.h"

namespace twinfer::engine {

/// The tensors in a file that holds a TensorProto, a SequenceProto of them, or an OptionalProto of
/// either. Absent for an empty optional.
std::optional<std::vector<Tensor>> read_value_file(const TensorReader& tensors, bool is_sequence,
                                                   bool is_optional);

}  // namespace twinfer::engine
