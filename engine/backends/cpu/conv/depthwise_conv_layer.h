// Convolution with one filter for each channel.
#pragma once

#include "engine/backends/cpu/conv/conv_layer.h"

namespace twinfer::engine {

/// One image, or the last few of its rows: row y is at place `y % rows`.
struct RowRing {
  const float* data;
  size_t rows;
};

/// The kernel's arguments for output row `y`. The caller fills in the bias, the output and
/// `finish`.
DepthwiseRow depthwise_row(const ImageWindow& image, size_t y, RowRing input, const float* weights);

class DepthwiseConvLayer final : public ConvLayer {
 public:
  DepthwiseConvLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec);

  /// The epilogue's residual is laid out like `out`. In a volume, `input` is the first of the
  /// planes that these taps read.
  void compute_row(const ImageWindow& image, size_t y, RowRing input, const Epilogue& epilogue,
                   float* out, TapRange planes = {0, 1}) const;

 private:
  void reserve(ShapeView /*input*/, Scratch& /*scratch*/) const override {}
  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& scratch) const override;
};

}  // namespace twinfer::engine
