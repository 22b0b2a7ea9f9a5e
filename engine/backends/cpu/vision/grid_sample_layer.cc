// GridSample with channels last: each point is a weighted sum of whole pixels.
#include <cmath>

#include "engine/backends/cpu/layers.h"
#include "engine/ops/fused.h"
#include "engine/ops/vision/grid_sample.h"

namespace twinfer::engine {
namespace {

/// What a point reads along one axis: at most two elements, of which none has a weight of zero.
struct Neighbours {
  std::array<WeightedTap, 2> taps;
  size_t count;
};

class GridSampleLayer final : public Layer {
 public:
  GridSampleLayer(const Node& node, const Cpu& cpu) : cpu_(cpu), sampling_(node.attributes) {}

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    const TensorView& output = operands.output();
    const auto channels = static_cast<size_t>(output.shape.back());
    const size_t points = output.size() / channels;
    const size_t image_points = points / static_cast<size_t>(output.shape[0]);
    cpu_.for_work(uint64_t{points} * (channels + kOperationsPerElement) * 2 * kOperationsPerElement)
        .for_ranges(points, [&](size_t next, size_t end) {
          for (size_t count = 0; next < end; next += count) {
            count = std::min({kPointsAtOnce, end - next, image_points - next % image_points});
            sample(operands, next / image_points, next, count);
          }
        });
  }

 private:
  static constexpr size_t kPointsAtOnce = 64;

  void sample(const Operands& operands, size_t image, size_t first, size_t count) const {
    const TensorView& input = operands.inputs[0];
    const ShapeView shape = input.shape;
    const size_t axes = shape.size() - 2;
    const auto channels = static_cast<size_t>(shape.back());
    const size_t row_stride = static_cast<size_t>(shape[axes]) * channels;
    const size_t plane_stride = static_cast<size_t>(shape[axes - 1]) * row_stride;
    std::array<WeightedTap, 8 * kPointsAtOnce> taps;  // NOLINT(*-member-init)
    std::array<size_t, kPointsAtOnce> ends;           // NOLINT(*-member-init)
    size_t total = 0;
    const float* point = operands.inputs[1].as<float>() + first * axes;
    for (size_t i = 0; i < count; ++i, point += axes) {
      const Neighbours x = neighbours(point[0], shape[axes], channels);
      const Neighbours y = neighbours(point[1], shape[axes - 1], row_stride);
      if (axes == 2 && x.count == 2 && y.count == 2) {
        for (const WeightedTap& row : y.taps) {
          for (const WeightedTap& column : x.taps)
            taps[total++] = {row.offset + column.offset, row.weight * column.weight};
        }
      } else {
        const Neighbours z = axes == 3 ? neighbours(point[2], shape[1], plane_stride)
                                       : Neighbours{{WeightedTap{0, 1}}, 1};
        for (const WeightedTap& plane : std::span(z.taps).first(z.count)) {
          for (const WeightedTap& row : std::span(y.taps).first(y.count)) {
            for (const WeightedTap& column : std::span(x.taps).first(x.count)) {
              taps[total++] = {plane.offset + row.offset + column.offset,
                               plane.weight * row.weight * column.weight};
            }
          }
        }
      }
      ends[i] = total;
    }
    cpu_.kernels().blend({input.as<float>() + image * element_count(shape.subspan(1)), taps.data(),
                          ends.data(), 0, count, channels,
                          operands.output().as<float>() + first * channels, channels});
  }

  [[nodiscard, gnu::always_inline]] Neighbours neighbours(float coordinate, int64_t size,
                                                          size_t stride) const {
    const double position = sampling_.position(double{coordinate}, size);
    if (sampling_.filter.kind == Filter::kLinear && position > 0 &&
        position < static_cast<double>(size - 1)) {
      const auto index = static_cast<ptrdiff_t>(position);
      const double share = position - static_cast<double>(index);
      const size_t offset = static_cast<size_t>(index) * stride;
      return {
          {{{offset, static_cast<float>(1 - share)}, {offset + stride, static_cast<float>(share)}}},
          share > 0 ? size_t{2} : 1};
    }
    return neighbours_anywhere(coordinate, size, stride);
  }

  [[nodiscard]] Neighbours neighbours_anywhere(float coordinate, int64_t size,
                                               size_t stride) const {
    // A coordinate that is meant to lie half-way between pixels does so only in float32.
    const bool picks = sampling_.filter.kind == Filter::kNearest;
    const double position = bounded(
        picks ? sampling_.position(coordinate, size) : sampling_.position(double{coordinate}, size),
        size, sampling_.filter, sampling_.border);
    const double whole = picks ? std::nearbyint(position) : std::floor(position);
    const double share = picks ? 0 : position - whole;
    Neighbours found{};
    for (int64_t side = 0; side < (share > 0 ? 2 : 1); ++side) {
      const int64_t element =
          element_for(static_cast<int64_t>(whole) + side, size, sampling_.border);
      if (element < 0) continue;
      found.taps[found.count++] = {static_cast<size_t>(element) * stride,
                                   static_cast<float>(side == 0 ? 1 - share : share)};
    }
    return found;
  }

  Cpu cpu_;
  GridSampling sampling_;
};

}  // namespace

std::unique_ptr<Layer> make_grid_sample(const Node& node, const Cpu& cpu) {
  return is(&node, kChannelsLastGridSample) ? std::make_unique<GridSampleLayer>(node, cpu)
                                            : nullptr;
}

}  // namespace twinfer::engine
