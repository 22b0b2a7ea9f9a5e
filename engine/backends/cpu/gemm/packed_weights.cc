#include "engine/backends/cpu/gemm/packed_weights.h"

#include <cmath>

#include "engine/core/conversion.h"
#include "engine/core/half_floats.h"

namespace twinfer::engine {

bool fits_float16(float x) {
  const float size = std::abs(x);
  // Next to 0.5, a float32 has the spacing of float16's subnormals.
  return std::bit_cast<uint32_t>(x) << 19 == 0 && size <= 65504 &&
         (size >= 0x1p-14F || size + 0.5F - 0.5F == size);
}

ElementType stored_type_of(const Tensor& weights) {
  // Fewer stay in cache, where widening them would only cost time.
  constexpr size_t kFewestHalves = 4096;
  const std::span all(weights.as<float>(), weights.size());
  if (all.size() < kFewestHalves) return ElementType::float32;
  if (std::ranges::all_of(all,
                          [](float x) { return std::bit_cast<uint32_t>(x) << 16 == 0 && x == x; }))
    return ElementType::bfloat16;
  return std::ranges::all_of(all, fits_float16) ? ElementType::float16 : ElementType::float32;
}

PackedWeights::PackedWeights(GraphContext& context, const Tensor& floats, ElementType type,
                             const Tensor& scales)
    : elements_(context.keep_weight(
          type == floats.type() ? floats : converted(context.allocator, floats.view(), type))),
      scales_(scales ? context.keep_weight(scales) : scales) {}

WeightPanels PackedWeights::from(uint64_t element, size_t scale) const {
  WeightPanels panels;
  panels.type = elements_.type();
  panels.data = elements_.as<std::byte>() + static_cast<size_t>(element) * width_of(panels.type);
  panels.scales = scales_ ? scales_.as<float>() + scale : nullptr;
  return panels;
}

}  // namespace twinfer::engine
