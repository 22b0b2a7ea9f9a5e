// Convolution with one filter for each channel.
#include "engine/backends/cpu/conv_layer.h"
#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {
namespace {

class DepthwiseConvLayer final : public ConvLayer {
 public:
  DepthwiseConvLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec)
      : ConvLayer(node, cpu, spec) {
    pack_weights(node, 0, spec.taps * channels(), [&](const Tensor& from, float* to) {
      cpu.kernels().copy_matrix(from.as<float>(), 1, spec.taps, spec.taps, channels(), to,
                                channels());
    });
  }

 private:
  void reserve(ShapeView /*input*/, Scratch& /*scratch*/) const override {}

  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& /*scratch*/) const override {
    const ImageWindow image(spec().window, input.shape);
    const size_t out_stride = image.out_width * channels();
    const auto kernel_width = static_cast<size_t>(image.x.kernel);
    const auto run_rows = [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) {
        const auto y = static_cast<int64_t>(row % image.out_height);
        const TapRange taps = image.y.taps_within(y, 0, static_cast<int64_t>(image.height));
        const auto top = static_cast<size_t>(
            taps.count() > 0 ? image.y.origin(y) + taps.first * image.y.dilation : 0);
        cpu().kernels().depthwise({
            .input = input.as<float>() +
                     (row / image.out_height * image.height + top) * image.row_stride(),
            .input_row_stride = static_cast<size_t>(image.y.dilation) * image.row_stride(),
            .input_width = image.width,
            .kernel_rows = static_cast<size_t>(taps.count()),
            .kernel_width = kernel_width,
            .stride = static_cast<size_t>(image.x.stride),
            .dilation = static_cast<size_t>(image.x.dilation),
            .pad_before = static_cast<size_t>(image.x.pad_before),
            .channels = channels(),
            .weights = weights() + static_cast<size_t>(taps.first) * kernel_width * channels(),
            .bias = epilogue.bias,
            .out = out + row * out_stride,
            .out_width = image.out_width,
            .finish = epilogue.finish(row * out_stride),
        });
        epilogue.second_pass(cpu().kernels(), out + row * out_stride, 1, out_stride, out_stride);
      }
    };
    cpu()
        .for_work(kOperationsPerTap * image.out_pixels() * channels() * spec().taps)
        .for_ranges(image.batch * image.out_height, run_rows);
  }
};

}  // namespace

std::unique_ptr<Layer> make_depthwise_conv(const Node& node, const Cpu& cpu) {
  if (!is(&node, affine::kConv)) return nullptr;
  const ConvSpec spec(node);
  if (!spec.is_depthwise()) return nullptr;
  return std::make_unique<DepthwiseConvLayer>(node, cpu, spec);
}

}  // namespace twinfer::engine
