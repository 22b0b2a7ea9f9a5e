// Pooling, with channels last.
#include "engine/backends/cpu/image_window.h"
#include "engine/backends/cpu/layers.h"
#include "engine/ops/fused.h"

namespace twinfer::engine {
namespace {

class PoolLayer final : public Layer {
 public:
  PoolLayer(const Attributes& attributes, const Cpu& cpu)
      : cpu_(cpu),
        kernel_(attributes.flag("average") ? cpu.kernels().average_pool : cpu.kernels().max_pool),
        counts_padding_(attributes.flag("count_include_pad")) {
    if (!attributes.flag("global"))
      window_.emplace(attributes, attributes.integers("kernel_shape"));
  }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    const TensorView& input = operands.inputs[0];
    const Cpu team = cpu_.for_work(input.size() * kOperationsPerElement);
    auto* out = operands.output().as<float>();
    if (!window_) return pool_whole_images(team, input, out);
    const ImageWindow image(*window_, input.shape);
    team.for_ranges(image.batch * image.out_height, [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) pool_row(image, input.as<float>(), row, out);
    });
  }

 private:
  void pool_whole_images(const Cpu& team, const TensorView& input, float* out) const {
    const auto batch = static_cast<size_t>(input.shape[0]);
    const auto channels = static_cast<size_t>(input.shape.back());
    const auto width = static_cast<size_t>(input.shape[input.shape.size() - 2]);
    const size_t pixels = input.size() / (batch * channels);
    team.for_each(batch, [&](size_t image, size_t /*thread*/) {
      kernel_({input.as<float>() + image * pixels * channels, pixels / width, width * channels,
               width, channels, channels, static_cast<float>(pixels), out + image * channels});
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

  void pool_row(const ImageWindow& image, const float* input, size_t row, float* out) const {
    const Extent rows = extent(image.y, row % image.out_height, image.height);
    input += (row / image.out_height * image.height + rows.first) * image.row_stride();
    for (size_t x = 0; x < image.out_width; ++x) {
      const Extent columns = extent(image.x, x, image.width);
      kernel_({input + columns.first * image.channels, rows.count,
               static_cast<size_t>(image.y.dilation) * image.row_stride(), columns.count,
               static_cast<size_t>(image.x.dilation) * image.channels, image.channels,
               rows.divisor * columns.divisor, out + (row * image.out_width + x) * image.channels});
    }
  }

  Cpu cpu_;
  void (*kernel_)(const PoolWindow&);
  bool counts_padding_;
  std::optional<Window> window_;  // Absent for a whole image.
};

}  // namespace

std::unique_ptr<Layer> make_pool(const Node& node, const Cpu& cpu) {
  return is(&node, kChannelsLastPool) ? std::make_unique<PoolLayer>(node.attributes, cpu) : nullptr;
}

}  // namespace twinfer::engine
