// A matrix product with constant weights, which are packed once.
#pragma once

#include "engine/backends/cpu/gemm/affine_layer.h"
#include "engine/backends/cpu/gemm/gemm.h"

namespace twinfer::engine {

class DenseLayer final : public AffineLayer {
 public:
  /// Transposed weights have their channels first, as a pointwise convolution's do.
  DenseLayer(const Node& node, const Cpu& cpu, bool transposed);

  void compute_rows(const Cpu& team, const float* input, size_t rows, const Epilogue& epilogue,
                    float* out, const GemmScratch& scratch) const;

 private:
  [[nodiscard]] Shape product_shape(ShapeView input) const override;
  void reserve(ShapeView input, Scratch& scratch) const override;
  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& scratch) const override;

  size_t depth_;
};

}  // namespace twinfer::engine
