#pragma once

#include "engine/backends/cpu/cpu.h"
#include "engine/backends/cpu/gemm/epilogue.h"
#include "engine/backends/cpu/gemm/packed_weights.h"
#include "engine/ops/fused.h"

namespace twinfer::engine {

/// What the layers of FusedConv and FusedMatMul share: packed weights, and the epilogue.
class AffineLayer : public Layer {
 public:
  [[nodiscard]] bool has_packed(size_t input) const final {
    return input != affine::kInput && input != affine::kResidual;
  }
  [[nodiscard]] size_t scratch_bytes(const Operands& operands) const final;
  void run(const Operands& operands, std::byte* memory) const final;

  [[nodiscard]] Epilogue epilogue(const float* residual = nullptr) const {
    return {bias_.as<float>(), residual, activation_, map_ ? &*map_ : nullptr};
  }

 protected:
  AffineLayer(const Node& node, const Cpu& cpu, size_t channels);

  /// What a layer's packed weights are, which decides whether they can stay at 16 bits.
  enum class Packing { transformed, panels, panels_of_channels };

  /// Packs the weights into `count` floats. `fill` writes every one.
  void pack_weights(const Node& node, size_t channel_axis, Packing packing, uint64_t count,
                    FunctionRef<void(const Tensor& weights, float* to)> fill);

  [[nodiscard]] const Cpu& cpu() const { return cpu_; }
  [[nodiscard]] size_t channels() const { return channels_; }
  [[nodiscard]] const PackedWeights& weights() const { return weights_; }

  [[nodiscard]] virtual Shape product_shape(ShapeView input) const = 0;
  /// Takes what `compute` takes.
  virtual void reserve(ShapeView input, Scratch& scratch) const = 0;
  virtual void compute(const TensorView& input, const Epilogue& epilogue, float* out,
                       Scratch& scratch) const = 0;

 private:
  [[nodiscard]] bool must_broadcast(const Operands& operands) const;

  Cpu cpu_;
  size_t channels_;
  Activation activation_;
  std::optional<MapRunner> map_;
  Tensor bias_;
  PackedWeights weights_;
};

}  // namespace twinfer::engine
