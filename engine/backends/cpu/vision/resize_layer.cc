// Resize, where it interpolates. Picking the nearest only moves elements.
#include "engine/backends/cpu/layers.h"
#include "engine/ops/rules.h"
#include "engine/ops/vision/resize.h"

namespace twinfer::engine {
namespace {

class ResizeLayer final : public Layer {
 public:
  ResizeLayer(const Node& node, const Cpu& cpu) : node_(node), cpu_(cpu) {}

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    resize_by_axis(
        {operands, node_, node_.attributes, *cpu_.context().temporaries}, ElementType::float32,
        [&](size_t axis, double most_taps, StencilOf stencil_of, const TensorView& from,
            const TensorView& to) { interpolate(axis, most_taps, stencil_of, from, to); });
  }

 private:
  void interpolate(size_t axis, double most_taps, StencilOf stencil_of, const TensorView& from,
                   const TensorView& to) const {
    const AxisSplit split(from.shape, axis, axis + 1);
    const int64_t length = to.shape[axis];
    const auto taps_each = static_cast<int64_t>(std::min(most_taps, 0x1p31));
    Allocator& allocator = *cpu_.context().temporaries;
    const Tensor tap_list(allocator, ElementType::uint8,
                          Shape{length, taps_each, sizeof(WeightedTap)});
    const Tensor end_list(allocator, ElementType::uint8, Shape{length, sizeof(size_t)});
    auto* const taps = tap_list.as<WeightedTap>();
    auto* const ends = end_list.as<size_t>();
    const CountedBytes counted(
        allocator, static_cast<size_t>(std::min(4 * sizeof(Stencil::Tap) * most_taps, 0x1p31)));
    Stencil stencil;
    size_t count = 0;
    for (int64_t index = 0; index < length; ++index) {
      stencil_of(index, stencil);
      for (const auto [place, weight] : stencil.taps())
        taps[count++] = {place * split.inner, static_cast<float>(weight)};
      ends[index] = count;
    }

    const auto outputs = static_cast<size_t>(length);
    const auto blend_slices = [&](size_t next, size_t end) {
      for (size_t slices = 0; next < end; next += slices) {
        const size_t first = next % outputs;
        slices = std::min(outputs - first, end - next);
        cpu_.kernels().blend({from.as<float>() + next / outputs * split.length * split.inner, taps,
                              ends + first, first > 0 ? ends[first - 1] : 0, slices, split.inner,
                              to.as<float>() + next * split.inner, split.inner});
      }
    };
    cpu_.for_work(uint64_t{split.outer} * count * std::max(split.inner, kMostLanes) *
                  kOperationsPerElement / 2)
        .for_ranges(split.outer * outputs, blend_slices);
  }

  const Node& node_;
  Cpu cpu_;
};

}  // namespace

std::unique_ptr<Layer> make_resize(const Node& node, const Cpu& cpu) {
  if (!is(&node, "Resize") && !is(&node, "Upsample")) return nullptr;
  return std::make_unique<ResizeLayer>(node, cpu);
}

}  // namespace twinfer::engine
