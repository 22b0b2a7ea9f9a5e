// How onnxruntime's MatMulNBits stores its weights.
#pragma once

#include "engine/graph/attributes.h"

namespace twinfer::engine {

/// One of the unsigned fields of 2, 4 or 8 bits that fill some bytes, from the low bits up.
inline int packed_field(const std::byte* bytes, uint64_t index, size_t bits) {
  const uint64_t bit = index * bits;
  return std::to_integer<int>(bytes[bit / 8]) >> bit % 8 & ((1 << bits) - 1);
}

/// Each line of packed zero points starts a new byte. Without any, zero is the middle of the range.
int packed_zero_point(const TensorView& zero_points, size_t bits, size_t blocks, size_t line,
                      size_t block);

/// Throws unless it is a power of two, from 16.
size_t checked_block_size(int64_t size);

/// A [depth, columns] matrix, stored column by column. A column is cut into blocks, each with a
/// scale and a zero point, and the last is padded. A weight is (field - zero point) * scale.
///
/// Once a node's rules have passed, its inputs have as many elements as this layout needs. Their
/// ranks vary between files. Scales, bias and unpacked zero points may have any floating type.
struct BlockQuantizedMatrix {
  enum Input : size_t { kData, kWeights, kScales, kZeroPoints, kGroupIndices, kBias };

  /// Throws if the attributes give no such layout.
  explicit BlockQuantizedMatrix(const Attributes& attributes);

  [[nodiscard]] size_t column_bytes() const { return blocks * (block_size * bits / 8); }
  /// The fields of one column, for `packed_field`.
  [[nodiscard]] const std::byte* fields(const TensorView& weights, size_t column) const {
    return weights.data + column * column_bytes();
  }
  [[nodiscard]] double scale(const TensorView& scales, size_t column, size_t block) const;
  /// `zero_points` are packed in uint8, floating, or left out. Only floating ones have fractions.
  [[nodiscard]] double zero_point(const TensorView& zero_points, size_t column, size_t block) const;

  size_t depth;
  size_t columns;
  size_t bits;        // 2, 4 or 8.
  size_t block_size;  // A power of two, from 16.
  size_t blocks;      // In a column.
  /// True if `accuracy_level` lets a backend round the activations to 8 bits.
  bool allows_int8;
};

}  // namespace twinfer::engine
