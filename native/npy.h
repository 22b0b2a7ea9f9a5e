// Tensors in NumPy's .npy format.
#pragma once

#include "engine/api/twinfer.h"
#include "native/file.h"

namespace twinfer::cli {

/// Reads versions 1 to 3, in either byte order and either element order.
Tensor read_npy(const Runtime& runtime, File& file);

/// Writes version 1, little-endian and row-major.
void write_npy(const Tensor& tensor, File& file);

}  // namespace twinfer::cli
