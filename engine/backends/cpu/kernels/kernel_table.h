// The microkernels of one instruction set, in one arithmetic. They allocate nothing, check nothing,
// and touch no memory outside what their arguments describe. Strides are in elements.
//
// Files that are compiled for a newer CPU include this, so it defines no functions.
#pragma once

#include <cstddef>

#include "engine/core/activation.h"

namespace twinfer::engine {

/// The lanes of the widest vector. A sum along a row has this many virtual lanes on every target.
inline constexpr size_t kMostLanes = 16;
inline constexpr size_t kMostTileRows = 8;
inline constexpr size_t kMostTileVectors = 4;

/// What a kernel applies to its sums while they are still in registers.
struct Finish {
  const float* residual;  // Added if it is not null. It is laid out like the output.
  bool clamps;
  float low;
  float high;
};

/// `tiles` tiles of a matrix product, one below the other, against one panel of packed weights.
/// Each sum takes the depth in index order, and then `addend`.
struct GemmTiles {
  size_t tiles;
  /// Each row is read through `taps` pointers, `depth` elements from `offset` on at each.
  const float* const* rows;
  size_t pointers_per_row;
  size_t taps;
  size_t offset;
  size_t depth;
  const float* weights;  // [taps * depth, the tile's columns]
  const float* addend;   // May be null.
  size_t addend_stride;
  float* out;
  size_t out_stride;
  Finish finish;
  /// Bytes past `weights` at which to start prefetching, and to advance by for each step of depth.
  size_t prefetch_offset;
  size_t prefetch_step;
};

/// One output row of a depthwise convolution. Kernel rows that fall in the padding are left out,
/// and columns that do are multiplied as zeros.
struct DepthwiseRow {
  const float* input;
  size_t first_row;  // The offset of the first row that is read.
  size_t input_row_stride;
  size_t input_length;  // Past this, the rows start again at `input`.
  size_t input_width;
  size_t kernel_rows;
  size_t kernel_width;
  size_t stride;
  size_t dilation;
  size_t pad_before;
  size_t channels;
  const float* weights;  // [kernel_rows, kernel_width, channels]
  const float* bias;
  float* out;
  size_t out_width;
  Finish finish;
};

/// The pixels that pooling reduces to one.
template <class Element>
struct PoolWindowOf {
  const Element* input;
  size_t rows;
  size_t row_stride;
  size_t columns;
  size_t column_stride;
  size_t channels;
  float divisor;  // Of an average.
  Element* out;
};
using PoolWindow = PoolWindowOf<float>;

/// The arguments of Winograd's output transform, for one tile. It has at least kMostLanes channels.
struct WinogradOutput {
  const float* products;  // [positions, channels]
  size_t position_stride;
  size_t channels;
  const float* bias;
  size_t rows;  // Of the tile, inside the image.
  size_t columns;
  float* out;
  size_t out_row_stride;
  Finish finish;
};

/// F(m x m, 3 x 3), which turns a patch of (m + 2)^2 pixels into a tile of m^2.
struct WinogradKernels {
  /// From 9 rows of `columns` weights, a whole number of vectors. No multiply-add in it fuses.
  void (*transform_weights)(const float* taps, size_t columns, float* out, size_t position_stride);
  /// `pixels` has a pointer for each of the patch's. There are at least kMostLanes channels.
  /// False if a pixel is NaN, or so large that the products may overflow.
  bool (*transform_input)(const float* const* pixels, size_t channels, float* out,
                          size_t position_stride);
  void (*transform_output)(const WinogradOutput&);
};

/// Elements with a step of 1, or one element with a step of 0.
struct Broadcast {
  const float* data;
  size_t step;
};

/// A function of one element that runs as a pass of its own.
struct UnaryFunction {
  enum class Kind { square, cube, reciprocal, sqrt, log, sin, cos, softplus, mish, elu };

  Kind kind;
  // Elu is `gamma * (x < 0 ? alpha * (exp(x) - 1) : x)`.
  float alpha = 1;
  float gamma = 1;
};

/// Beyond this angle, the kernels of sin and cos give no useful result.
inline constexpr float kLargestKernelAngle = 6400;

struct KernelTable {
  using Binary = void (*)(Broadcast a, Broadcast b, float* out, size_t count);

  size_t lanes;
  size_t tile_rows;
  size_t tile_vectors;
  // NOLINTNEXTLINE(*-avoid-c-arrays): std::array would bring its functions.
  void (*gemm[kMostTileRows][kMostTileVectors])(const GemmTiles&);  // [rows - 1][vectors - 1]

  void (*depthwise)(const DepthwiseRow&);
  void (*max_pool)(const PoolWindow&);
  void (*average_pool)(const PoolWindow&);
  WinogradKernels winograd_2x2;
  WinogradKernels winograd_4x4;

  // `out` may be an input of these.
  void (*activate)(const Activation&, const float* in, float* out, size_t rows, size_t columns,
                   size_t stride);
  void (*evaluate)(const UnaryFunction&, const float* in, float* out, size_t count);
  Binary add;
  Binary subtract;
  Binary multiply;
  Binary divide;
  /// A NaN on either side gives NaN, and equal zeros give `a`.
  Binary maximum;
  Binary minimum;
  /// `b` is the slope.
  Binary prelu;
  /// Of `in * scale + mask`.
  void (*softmax)(const float* in, float scale, Broadcast mask, float* out, size_t count);
  /// To a mean of 0 if it `centers`, and a mean square of 1; then `* scale + bias`.
  void (*normalize)(const float* in, bool centers, float epsilon, Broadcast scale, Broadcast bias,
                    float* out, size_t count);

  void (*copy_matrix)(const float* from, size_t row_stride, size_t column_stride, size_t rows,
                      size_t columns, float* to, size_t to_row_stride);
};

struct QuantizedKernels;
struct IntegerProducts;

/// What one folder of targets/ exports. A float table is null if it lacks that arithmetic.
struct InstructionSet {
  const char* name;
  const KernelTable* fused;
  const KernelTable* unfused;
  const QuantizedKernels* quantized;
  const IntegerProducts* products;
};

}  // namespace twinfer::engine
