// The Python dictionary at the start of a .npy file, such as
// {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/api/twinfer.h"

namespace twinfer::cli {

struct NpyHeader {
  ElementType type = ElementType::float32;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
};

/// Throws an Error that says what is wrong with `text`.
NpyHeader parse_npy_header(std::string_view text);

/// For little-endian elements in row-major order. It is not padded.
std::string format_npy_header(ElementType type, std::span<const std::int64_t> shape);

}  // namespace twinfer::cli
