// The sliding window of convolution and pooling.
#pragma once

#include "engine/core/function_ref.h"
#include "engine/graph/attributes.h"
#include "engine/graph/dim.h"

namespace twinfer::engine {

/// The largest stride, padding or dilated kernel along an axis.
inline constexpr int64_t kMaxWindow = int64_t{1} << 24;

/// The kernel positions `first` to `last - 1`.
struct TapRange {
  int64_t first;
  int64_t last;
  [[nodiscard]] int64_t count() const { return last - first; }
};

struct WindowAxis {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  [[nodiscard]] int64_t extent() const { return (kernel - 1) * dilation + 1; }
  /// The input index of an output's first tap.
  [[nodiscard]] int64_t origin(int64_t output) const { return output * stride - pad_before; }
  /// The taps of an output that read indices `low` to `high - 1`.
  [[nodiscard]] TapRange taps_within(int64_t output, int64_t low, int64_t high) const;
};

class Window {
 public:
  /// Reads strides, dilations, pads, auto_pad and ceil_mode. Throws if they are wrong.
  Window(const Attributes& attributes, ShapeView kernel);

  [[nodiscard]] size_t rank() const { return axes_.size(); }
  /// Throws if the window does not fit the input.
  [[nodiscard]] Dim output_size(size_t axis, const Dim& input) const;
  /// As in onnxruntime, a pool takes a window that reaches past the input: it still has one place
  /// if it is less than a stride too long, and else none.
  [[nodiscard]] Dim pooled_size(size_t axis, const Dim& input) const;
  /// With the padding that auto_pad gives an input of this size.
  [[nodiscard]] WindowAxis placed(size_t axis, int64_t input) const;

  struct Tap {
    size_t kernel;  // Row-major indices over the spatial axes.
    size_t input;
  };
  /// Visits each output position in order, with its taps that fall inside the input, and the
  /// number that fall inside the input or its padding.
  void slide(ShapeView input, ShapeView output, Allocator& allocator,
             FunctionRef<void(std::span<const Tap> taps, double padded_count)> visit) const;

 private:
  friend class TransposedWindow;
  enum class Padding { given, same_upper, same_lower };

  PerAxis<WindowAxis> axes_;
  Padding padding_ = Padding::given;
  bool rounds_up_;
};

/// The window of an operator that undoes a convolution or a pooling. It slides over the output,
/// and stops once for each element of the input.
class TransposedWindow {
 public:
  /// Reads output_padding and output_shape, and what a Window reads. Throws if they are wrong.
  TransposedWindow(const Attributes& attributes, ShapeView kernel);

  [[nodiscard]] Dim output_size(size_t axis, const Dim& input) const;
  /// With the padding that an input of these spatial sizes gets.
  [[nodiscard]] Window over_output(ShapeView input) const;

 private:
  /// Before the padding is cut off.
  [[nodiscard]] Dim full_size(size_t axis, const Dim& input) const;

  Window window_;
  Shape output_padding_;
  Shape output_shape_;  // Empty unless it is given.
};

/// Throws unless the weights of a Conv, or of a ConvTranspose, fit its input.
void require_grouped_weights(const Dims& input, const Dims& weights, int64_t groups,
                             bool is_transposed);
/// The spatial sizes of such weights, if they are known. Throws if kernel_shape differs.
std::optional<std::vector<int64_t>> kernel_of(const Attributes& attributes, const Dims& weights);

/// The output shapes of Conv, ConvTranspose and pooling, with channels first.
Dims conv_shape(const Attributes& attributes, const Dims& input, const Dims& weights);
Dims conv_transpose_shape(const Attributes& attributes, const Dims& input, const Dims& weights);
Dims pool_shape(const Attributes& attributes, const Dims& input);

}  // namespace twinfer::engine
