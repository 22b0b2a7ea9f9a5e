#pragma once

#include "native/io/formats/tensor_file.h"

namespace twinfer::cli {

/// A number, nested arrays of numbers, or an object that has one of those for each name.
TensorFile open_json_tensors(const Runtime& runtime, const std::string& bytes);

}  // namespace twinfer::cli
