// The microkernels of one instruction set, in one arithmetic. They allocate nothing, check nothing,
// and touch no memory outside what their arguments describe. Strides are in elements.
//
// Files that are compiled for a newer CPU include this, so it defines no functions.
#pragma once

#include <cstddef>
#include <cstdint>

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

/// One row of a matrix product, against neighbouring panels of the tile's width. Its sums are those
/// of GemmTiles, in runs of `run` terms.
struct GemmRow {
  const float* row;
  size_t depth;
  size_t run;
  const float* weights;  // [panels, depth, the tile's columns]
  size_t groups;         // Of `row_panels` panels.
  const float* bias;     // May be null.
  float* out;
  Finish finish;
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
  // Of a volume: the planes that the kernel reaches, and the distances between them.
  size_t kernel_planes;
  size_t input_plane_stride;
  size_t weight_plane_stride;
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
  size_t planes;  // Only a window of floats may have more than one.
  size_t plane_stride;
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

/// A run of tiles along a row, each of kRowTile pixels that lie `dilation` apart. A group of
/// `dilation` tiles covers `kRowTile * dilation` neighbouring pixels.
struct WinogradTiles {
  size_t groups;
  size_t dilation;
  size_t channels;
  bool has_zero;  // Among the points.
  size_t tile_stride;
  size_t position_stride;
};
inline constexpr size_t kRowTile = 4;

/// F(4, r) along rows. The positions are those of winograd_points.h.
struct RowWinogradKernels {
  /// With fewer channels than lanes, it reads and writes a whole vector all the same.
  void (*transform_input)(const WinogradTiles&, const float* pixels, size_t pixel_stride,
                          float* out);
  /// A whole vector can be read from any channel on. It writes the first `width` pixels.
  void (*transform_output)(const WinogradTiles&, const float* products, const float* bias,
                           const Finish&, size_t width, float* out);
};

struct WeightedTap {
  size_t offset;
  float weight;
};

/// Each output is a weighted sum of runs of `length` elements. No multiply-add in it fuses.
struct Blend {
  const float* in;
  const WeightedTap* taps;
  const size_t* ends;  // For each output, the end of its taps. They start where the last's end.
  size_t first_tap;
  size_t outputs;
  size_t length;
  float* out;
  size_t out_stride;
};

/// An element is kMostLanes real parts, and then as many imaginary ones. Beforehand, element
/// `k * radix * stride + r` is frequency k of the transform, of length `done`, of every so many
/// samples from r on. No multiply-add in it fuses.
struct FourierPass {
  const float* in;
  float* out;
  const float* roots;  // Of unity, for the whole length. Each has its two parts together.
  size_t signals;
  size_t done;
  size_t radix;
  size_t stride;
};
inline constexpr size_t kLargestKernelRadix = 31;

/// A NaN wins an extreme. `squares` are those of the distance from a center.
enum class Fold { sum, squares, maximum, minimum };

/// Columns that are each folded, or each a softmax.
struct Columns {
  const float* in;
  size_t rows;
  size_t count;
  size_t stride;
  float* out;
};

struct Exponentials {
  float highest;  // What was subtracted from each exponent.
  float sum;
};

/// Elements with a step of 1, or one element with a step of 0.
struct Broadcast {
  const float* data;
  size_t step;
};

/// The functions of one element that are no Activation. `elu` is `x < 0 ? exp(x) - 1 : x`.
enum class Unary { absolute, sign, floor, round, sqrt, log, sin, cos, atan, softplus, mish, elu };

/// A NaN on either side of `maximum` or `minimum` gives NaN, and equal zeros give the first. The
/// second of `prelu` is the slope. A comparison gives 1 or 0.
enum class Binary {
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  prelu,
  power,
  less,
  at_most,
  equal
};

/// Beyond this angle, the kernels of sin and cos give no useful result.
inline constexpr float kLargestKernelAngle = 6400;

struct KernelTable {
  using BinaryKernel = void (*)(Broadcast a, Broadcast b, float* out, size_t count);

  size_t lanes;
  size_t tile_rows;
  size_t tile_vectors;
  // NOLINTNEXTLINE(*-avoid-c-arrays): std::array would bring its functions.
  void (*gemm[kMostTileRows][kMostTileVectors])(const GemmTiles&);  // [rows - 1][vectors - 1]

  size_t row_panels;
  void (*gemm_row)(const GemmRow&);
  /// Gives rows of float16 or bfloat16 weights as floats, each times any scale of its column. A row
  /// is a whole number of vectors.
  void (*widen_halves)(const uint16_t* in, bool are_bfloat16, const float* scales, size_t rows,
                       size_t columns, float* out);

  void (*depthwise)(const DepthwiseRow&);
  void (*max_pool)(const PoolWindow&);
  void (*average_pool)(const PoolWindow&);
  // NOLINTBEGIN(*-avoid-c-arrays)
  WinogradKernels winograd[3];         // By the pairs of points, less 1.
  RowWinogradKernels row_winograd[2];  // The same, less 2.
  // NOLINTEND(*-avoid-c-arrays)
  void (*blend)(const Blend&);
  void (*fourier_pass)(const FourierPass&);

  /// Writes one row. For `squares` it holds the centers beforehand.
  void (*fold_columns)(Fold, const Columns&);
  /// About a center of zero.
  float (*fold_row)(Fold, const float* in, size_t count);
  /// Writes the row of each column's first or last largest element, of `sign * in`, as a float.
  void (*find_in_columns)(const Columns&, float sign, bool finds_last);

  // `out` may be an input of these.
  void (*activate)(const Activation&, const float* in, float* out, size_t rows, size_t columns,
                   size_t stride);
  void (*evaluate)(Unary, const float* in, float* out, size_t count);
  void (*combine)(Binary, Broadcast a, Broadcast b, float* out, size_t count);
  BinaryKernel add;
  BinaryKernel subtract;
  BinaryKernel multiply;
  /// `condition != 0 ? a : b`
  void (*select)(Broadcast condition, Broadcast a, Broadcast b, float* out, size_t count);
  /// The numerators of a softmax of `in * scale + mask`.
  Exponentials (*exponentiate)(const float* in, float scale, Broadcast mask, float* out,
                               size_t count);
  /// The output is laid out like the input.
  void (*softmax_columns)(const Columns&, bool as_logarithm);
  /// To a mean of 0 if it `centers`, and a mean square of 1; then `* scale + bias`.
  void (*normalize)(const float* in, bool centers, float epsilon, Broadcast scale, Broadcast bias,
                    float* out, size_t count);

  void (*copy_matrix)(const float* from, size_t row_stride, size_t column_stride, size_t rows,
                      size_t columns, float* to, size_t to_row_stride);
};

struct QuantizedKernels;
struct IntegerProducts;
struct DecoderKernels;
struct NibbleProducts;
struct HalfKernels;

/// What one folder of targets/ exports. A float table is null if it lacks that arithmetic.
struct InstructionSet {
  const char* name;
  const KernelTable* fused;
  const KernelTable* unfused;
  const QuantizedKernels* quantized;
  const IntegerProducts* products;
  // Null in a lite wasm module, which has no layer that calls them.
  const DecoderKernels* decoder;
  const NibbleProducts* nibbles;
  const HalfKernels* half;
};

}  // namespace twinfer::engine
