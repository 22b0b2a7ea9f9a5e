// Pooling, with channels last.
#include "engine/backends/cpu/conv/image_window.h"
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/quantized/byte_coding.h"
#include "engine/core/time_limit.h"
#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/fused.h"

namespace twinfer::engine {
namespace {

/// A PoolWindow, with offsets in place of its pointers.
struct PoolPlace {
  size_t input;
  size_t rows;
  size_t row_stride;
  size_t columns;
  size_t column_stride;
  size_t channels;
  float divisor;
  size_t out;
  size_t planes = 1;
  size_t plane_stride = 0;

  template <class Element>
  [[nodiscard]] PoolWindowOf<Element> in(const Operands& operands) const {
    return {operands.inputs[0].as<Element>() + input,
            rows,
            row_stride,
            columns,
            column_stride,
            channels,
            divisor,
            operands.output().as<Element>() + out,
            planes,
            plane_stride};
  }
};

class PoolLayer final : public Layer {
 public:
  PoolLayer(const Node& node, const Cpu& cpu)
      : cpu_(cpu),
        averages_(node.attributes.flag("average")),
        counts_padding_(node.attributes.flag("count_include_pad")) {
    const Attributes& attributes = node.attributes;
    if (!attributes.flag("global"))
      window_.emplace(attributes, attributes.integers("kernel_shape"));
    if (!is(&node, quantized::kAveragePool)) return;
    const TensorQuantization output = stored_quantization(attributes, quantized::kOutput);
    coding_ = coding_of(stored_quantization(attributes, quantized::kInput), output.scale);
    rounding_ = rounding_of(output, fused_activation(attributes));
  }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    const TensorView& input = operands.inputs[0];
    const uint64_t reading = input.size() * kOperationsPerElement;
    if (!window_) return pool_whole_images(cpu_.for_work(reading), operands);
    const ImageWindow image(*window_, input.shape);
    const uint64_t taps = std::min(image.depth, static_cast<size_t>(image.z.kernel)) *
                          uint64_t{std::min(image.height, static_cast<size_t>(image.y.kernel))} *
                          std::min(image.width, static_cast<size_t>(image.x.kernel));
    const Cpu team = cpu_.for_work(std::max(reading, operands.output().size() * taps));
    team.for_ranges(image.out_planes() * image.out_height, [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) pool_row(image, operands, row);
    });
  }

 private:
  void reduce(const Operands& operands, const PoolPlace& place) const {
    const ElementType type = operands.inputs[0].type;
    if (type == ElementType::float32) {
      (averages_ ? cpu_.kernels().average_pool
                 : cpu_.kernels().max_pool)(place.in<float>(operands));
    } else if (averages_) {
      cpu_.quantized().average_pool(place.in<uint8_t>(operands), coding_, rounding_);
    } else {
      cpu_.quantized().max_pool(place.in<uint8_t>(operands), flip_of(type));
    }
  }

  void pool_whole_images(const Cpu& team, const Operands& operands) const {
    const TensorView& input = operands.inputs[0];
    const auto batch = static_cast<size_t>(input.shape[0]);
    const auto channels = static_cast<size_t>(input.shape.back());
    const auto width = static_cast<size_t>(input.shape[input.shape.size() - 2]);
    const size_t pixels = input.size() / (batch * channels);
    const size_t strip =
        std::min(round_up(ceil_div(channels, team.threads()), kMostLanes), channels);
    const size_t strips = ceil_div(channels, strip);
    team.for_each(batch * strips, [&](size_t task, size_t /*thread*/) {
      const size_t image = task / strips;
      const size_t first = task % strips * strip;
      reduce(operands,
             {pixels > 0 ? image * pixels * channels + first : 0, width > 0 ? pixels / width : 0,
              width * channels, width, channels, std::min(strip, channels - first),
              static_cast<float>(pixels), image * channels + first});
    });
  }

  /// What one output reads along one axis.
  struct Extent {
    size_t first;
    size_t count;
    float divisor;
  };

  [[nodiscard]] Extent extent(const WindowAxis& axis, size_t output, size_t input) const {
    const auto at = static_cast<int64_t>(output);
    const auto size = static_cast<int64_t>(input);
    const int64_t origin = axis.origin(at);
    if (origin >= 0 && origin + axis.extent() <= size) {
      return {static_cast<size_t>(origin), static_cast<size_t>(axis.kernel),
              static_cast<float>(axis.kernel)};
    }
    const TapRange inside = axis.taps_within(at, 0, size);
    const TapRange counted =
        counts_padding_ ? axis.taps_within(at, -axis.pad_before, size + axis.pad_after) : inside;
    return {static_cast<size_t>(inside.count() > 0 ? origin + inside.first * axis.dilation : 0),
            static_cast<size_t>(inside.count()), static_cast<float>(counted.count())};
  }

  void pool_row(const ImageWindow& image, const Operands& operands, size_t row) const {
    const Extent rows = extent(image.y, row % image.out_height, image.height);
    const size_t plane = row / image.out_height;
    const Extent planes = extent(image.z, plane % image.out_depth, image.depth);
    const size_t input =
        (plane / image.out_depth * image.depth + planes.first) * image.plane_stride() +
        rows.first * image.row_stride();
    const bool is_timed = TimedScope::is_active();
    for (size_t x = 0; x < image.out_width; ++x) {
      const Extent columns = extent(image.x, x, image.width);
      if (is_timed) count_work(planes.count * rows.count * columns.count * image.channels);
      reduce(operands, {input + columns.first * image.channels, rows.count,
                        static_cast<size_t>(image.y.dilation) * image.row_stride(), columns.count,
                        static_cast<size_t>(image.x.dilation) * image.channels, image.channels,
                        planes.divisor * rows.divisor * columns.divisor,
                        (row * image.out_width + x) * image.channels, planes.count,
                        static_cast<size_t>(image.z.dilation) * image.plane_stride()});
    }
  }

  Cpu cpu_;
  bool averages_;
  bool counts_padding_;
  ByteCoding coding_{};
  ByteRounding rounding_{};
  std::optional<Window> window_;  // Absent for a whole image.
};

}  // namespace

std::unique_ptr<Layer> make_pool(const Node& node, const Cpu& cpu) {
  if (!is(&node, kChannelsLastPool) && !is(&node, quantized::kAveragePool)) return nullptr;
  return std::make_unique<PoolLayer>(node, cpu);
}

}  // namespace twinfer::engine
