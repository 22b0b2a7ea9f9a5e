#pragma once

#include "engine/backends/graph_context.h"

namespace twinfer::engine {

/// Panels of weights, as a product reads them.
struct WeightPanels {
  // NOLINTNEXTLINE(google-explicit-constructor): most are plain floats.
  WeightPanels(const float* floats = nullptr) : data(floats) {}

  const void* data;
  ElementType type = ElementType::float32;
  /// Of 16-bit weights, a factor for each column. Null for ones.
  const float* scales = nullptr;
};

/// Whether float16 holds it exactly.
bool fits_float16(float x);
/// The narrowest type that holds these floats exactly: float16, bfloat16 or float32.
ElementType stored_type_of(const Tensor& weights);

/// Packed weights that a graph keeps. Those from a 16-bit file stay at that width, and are widened
/// and scaled a panel at a time, which gives the bits of doing so at load.
class PackedWeights {
 public:
  PackedWeights() = default;
  /// `scales` may be no tensor.
  PackedWeights(GraphContext& context, const Tensor& floats, ElementType type,
                const Tensor& scales);

  /// From an element on, which starts a matrix whose first column has this scale.
  [[nodiscard]] WeightPanels from(uint64_t element, size_t scale = 0) const;
  /// Of float32 weights.
  [[nodiscard]] const float* floats() const { return elements_.as<float>(); }

 private:
  Tensor elements_;
  Tensor scales_;
};

}  // namespace twinfer::engine
