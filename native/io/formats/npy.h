// Tensors in NumPy's .npy format.
#pragma once

#include "engine/api/twinfer.h"
#include "native/io/file.h"

namespace twinfer::cli {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// As File::read.
using ReadNext = std::function<std::string(size_t count)>;

/// Reads versions 1 to 3, in either byte order and either element order.
Tensor read_npy(const Runtime& runtime, const ReadNext& read);

/// Writes version 1, little-endian and row-major.
void write_npy(const Tensor& tensor, File& file);

}  // namespace twinfer::cli
