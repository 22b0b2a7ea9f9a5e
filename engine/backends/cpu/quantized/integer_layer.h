#pragma once

#include "engine/backends/cpu/conv/conv_layer.h"
#include "engine/backends/cpu/quantized/byte_coding.h"
#include "engine/backends/cpu/quantized/integer_gemm.h"
#include "engine/ops/fused.h"

namespace twinfer::engine {

/// With at most this many taps, and a bias within this bound, a sum of byte products is exact in
/// float32. So a depthwise layer gives the same bits in floats as in integers.
inline constexpr size_t kMostExactTaps = 128;
inline constexpr double kMostExactBias = 0x1p23;

inline bool is_exact_depthwise(const Node& node, const ConvSpec& spec) {
  return spec.is_depthwise() && spec.window.rank() <= 2 && spec.taps <= kMostExactTaps &&
         node.output()->info.type != ElementType::int32;
}

/// What the layers of IntegerConv and IntegerMatMul share: constants for each channel, and the
/// steps from exact sums to the output.
class IntegerLayer : public Layer {
 public:
  [[nodiscard]] bool has_packed(size_t input) const final;
  [[nodiscard]] size_t scratch_bytes(const Operands& operands) const final;
  void run(const Operands& operands, std::byte* memory) const final;

 protected:
  /// A channel whose integer bias is beyond `largest_bias` gets it as a float, after scaling.
  IntegerLayer(const Node& node, const Cpu& cpu, size_t channels, double largest_bias = 0x1p31);

  /// Packs a matrix for each group. `first` describes the first, and the others' columns follow.
  void pack_weights(const Node& node, const ByteMatrix& first, size_t groups);
  /// With all but the rows filled in.
  [[nodiscard]] IntegerGemm gemm_of(const TensorView& input, int32_t zero_point,
                                    size_t group = 0) const;

  [[nodiscard]] const Cpu& cpu() const { return cpu_; }
  [[nodiscard]] const IntegerProducts& products() const { return *products_; }
  [[nodiscard]] size_t channels() const { return channels_; }
  [[nodiscard]] const Tensor& integer_bias() const { return integer_bias_; }

  /// Takes what `compute` takes.
  virtual void reserve(ShapeView input, Scratch& scratch) const = 0;
  virtual void compute(const TensorView& input, int32_t zero_point, TakeSums take,
                       Scratch& scratch) const = 0;

 private:
  /// False if `products` saturate, and do not suit the weights.
  bool pack_for(const IntegerProducts& products, const Node& node, const ByteMatrix& first,
                size_t groups);
  void finish(const Operands& operands, const float* scales, const Sums& sums) const;

  Cpu cpu_;
  const IntegerProducts* products_;
  size_t channels_;
  Activation activation_;
  TensorQuantization output_;
  /// True if the int32 sums are requantized in one step. The scales and biases are then in units of
  /// the output's scale.
  bool rounds_at_once_;
  ByteRounding rounding_{};
  ByteCoding residual_{};
  Tensor scales_;
  Tensor biases_;
  Tensor integer_bias_;

  size_t group_columns_ = 0;
  size_t group_bytes_ = 0;
  Tensor weights_;
  Tensor weight_zero_points_;  // None if all are zero.
  Tensor column_sums_;
  std::optional<ExtraSteps> extra_;
};

}  // namespace twinfer::engine
