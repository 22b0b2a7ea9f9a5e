#pragma once

#include "native/io/formats/tensor_file.h"

namespace twinfer::cli {

/// A number, nested arrays of numbers, or an object that has one of those for each name.
TensorFile open_json_tensors(const Runtime& runtime, const std::string& bytes);

/// Whether a word of the command line is a value in JSON, such as 16000, true or [0.5,1].
bool is_literal(const std::string& word);
/// It gets leading axes of 1, up to the rank of `wanted`.
Tensor read_literal(const Runtime& runtime, const std::string& word,
                    const TensorDescription& wanted);

}  // namespace twinfer::cli
