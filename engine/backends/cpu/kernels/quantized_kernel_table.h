// The microkernels for quantized tensors. They keep the rules of kernel_table.h, and no
// multiply-add in them fuses, so they give the same bits in both arithmetics.
//
// Files that are compiled for a newer CPU include this, so it defines no functions.
#pragma once

#include <cstdint>

#include "engine/backends/cpu/kernels/kernel_table.h"

namespace twinfer::engine {

/// A byte stands for `((byte ^ flip) - zero_point) * scale`. With a flip of 128, int8 is uint8.
struct ByteCoding {
  float scale;
  int32_t zero_point;
  uint8_t flip;
};

/// How a number becomes a byte: it is clamped, rounded half to even, and moved by the zero point.
/// NaN becomes `low`.
struct ByteRounding {
  float low;  // Whole numbers.
  float high;
  int32_t zero_point;
  uint8_t flip;
};

/// A block of exact sums, each of which stands for `sum * row_scale * scale + bias + residual`.
struct SumBlock {
  /// int32, or float32 that holds whole numbers. Here, and in `scales` and `biases`, a whole vector
  /// can be read from any column on.
  const void* sums;
  bool are_floats;
  size_t rows;
  size_t columns;
  size_t stride;
  const float* row_scales;  // Null for ones.
  const float* scales;
  const float* biases;
};

/// Bytes with a step of 1, or one byte with a step of 0.
struct ByteOperand {
  const uint8_t* data;
  size_t step;
  ByteCoding coding;
};

struct Extremes {
  float least;
  float most;
};

/// Everything but the products.
struct QuantizedKernels {
  using Binary = void (*)(const ByteOperand& a, const ByteOperand& b, const ByteRounding&,
                          uint8_t* out, size_t count);

  /// Of `in / scale`.
  void (*quantize)(const float* in, float scale, const ByteRounding&, uint8_t* out, size_t count);
  void (*dequantize)(const uint8_t* in, const ByteCoding&, float* out, size_t count);
  /// Of the elements and zero. It passes over NaN.
  Extremes (*extremes)(const float* in, size_t count);
  /// NaN if any element is.
  float (*largest_magnitude)(const float* in, size_t count);

  /// `out[row][column] = in[row][column] - of_rows[row] * of_columns[column]`, in whole vectors.
  void (*subtract_outer_product)(const int32_t* in, const int32_t* of_rows, size_t row_step,
                                 const int32_t* of_columns, size_t rows, size_t columns,
                                 int32_t* out, size_t stride);
  /// `out` may be the sums.
  void (*sums_to_floats)(const SumBlock&, const Finish&, size_t residual_stride, float* out,
                         size_t out_stride);
  /// It takes no row scales. The residual, if its data is not null, is laid out like the output.
  void (*sums_to_bytes)(const SumBlock&, const ByteOperand& residual, const ByteRounding&,
                        uint8_t* out, size_t out_stride);

  // `out` may be an input of these.
  Binary add;
  Binary multiply;
  void (*look_up)(const uint8_t* in, const uint8_t* table, uint8_t* out, size_t count);

  void (*copy_matrix)(const uint8_t* from, size_t row_stride, size_t column_stride, size_t rows,
                      size_t columns, uint8_t* to, size_t to_row_stride);
  void (*max_pool)(const PoolWindowOf<uint8_t>&, uint8_t flip);
  void (*average_pool)(const PoolWindowOf<uint8_t>&, const ByteCoding&, const ByteRounding&);
};

/// Rows to be copied side by side. Each is `taps` runs of `tap_depth` bytes.
struct ByteRows {
  const uint8_t* const* pointers;  // Null for a run of `padding`.
  size_t rows;
  size_t taps;
  size_t tap_depth;
  const uint8_t* readable_end;
  uint8_t padding;
  uint8_t flip;
};

/// The bytes past the last row that packing may overwrite.
inline constexpr size_t kPackingSlack = 8 * kMostLanes;

/// `tiles` tiles of packed rows, one below the other, against one panel of packed weights.
struct IntegerTiles {
  size_t tiles;
  const uint8_t* input;
  size_t input_stride;  // In bytes.
  size_t steps;
  const int8_t* weights;   // [steps, vectors, step_depth * lanes]
  const int32_t* initial;  // For each column.
  int32_t* out;
  size_t out_stride;
  size_t prefetch_step;
  /// Further steps, which a table that saturates takes. Each has its offset in a row.
  size_t extra_steps = 0;
  const int8_t* extra_weights = nullptr;
  const uint32_t* extra_offsets = nullptr;
};

inline constexpr size_t kIntegerTile = 4;
inline constexpr size_t kIntegerPatch = kIntegerTile + 2;
inline constexpr size_t kWordTileRows = 4;

struct IntegerWinogradKernels {
  /// `pixels` has a pointer for each of the patch's. There are at least 2 kMostLanes channels.
  void (*transform_input)(const uint8_t* const* pixels, size_t channels, const ByteCoding&,
                          int16_t* out, size_t position_stride);
  /// Tiles of kWordTileRows rows and two vectors, whose inputs and weights are signed words.
  void (*multiply)(const IntegerTiles&);
  /// Writes a tile's pixels one after another. `columns` is a whole number of vectors.
  void (*transform_output)(const int32_t* products, size_t position_stride, const int32_t* bias,
                           size_t columns, int32_t* out);
};

/// Depthwise convolution by a dot product of signed bytes, which takes four rows at once.
struct DotDepthwiseKernels {
  /// Writes a word for each of `count` places, with the byte that each of four rows has there.
  void (*interleave)(const uint8_t* const* rows, size_t count, uint8_t flip, uint8_t* out);
  /// As KernelTable::depthwise, with no finish. But its inputs and weights are such words, and its
  /// bias and outputs are int32.
  void (*convolve)(const DepthwiseRow&);
};

/// Sums of products of 8-bit integers, exact in 32 bits. Weights are signed.
struct IntegerProducts {
  /// What packed rows hold. Words are 16 bits, from 0 to 255.
  enum class Input { unsigned_bytes, signed_bytes, words };

  Input input;
  size_t lanes;
  /// A step takes this much of the depth. Within it, each vector has `lane_depth` weights of its
  /// first column, then of the next, and so round again.
  size_t step_depth;
  size_t lane_depth;
  /// Tiles have a multiple of this many rows.
  size_t row_group;
  size_t tile_groups;
  size_t tile_vectors;
  /// If it is not null, it serves in place of this table for weights that hold -128.
  const IntegerProducts* for_lowest_weight;
  /// If it is not null, it is faster than this table, but holds the sum of each two neighbouring
  /// products in 16 bits. It takes unsigned bytes, four to a lane.
  const IntegerProducts* saturating;
  /// Null unless the inputs are words.
  IntegerWinogradKernels winograd;
  /// Null where widening to float is as fast.
  const DotDepthwiseKernels* depthwise;

  void (*pack_rows)(const ByteRows&, uint8_t* out, size_t out_stride);
  // NOLINTNEXTLINE(*-avoid-c-arrays): std::array would bring its functions.
  void (*gemm[kMostTileRows][kMostTileVectors])(const IntegerTiles&);  // [groups - 1][vectors - 1]
};

}  // namespace twinfer::engine
