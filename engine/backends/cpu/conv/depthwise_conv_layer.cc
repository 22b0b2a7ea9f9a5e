#include "engine/backends/cpu/conv/depthwise_conv_layer.h"

#include <utility>

#include "engine/backends/cpu/layers.h"
#include "engine/core/time_limit.h"

namespace twinfer::engine {
namespace {

/// With a larger kernel, one output row could take so long that it overruns a time limit.
constexpr size_t kMostTapsAtOnce = 128;

void compute_by_pixel(const KernelTable& kernels, DepthwiseRow row) {
  for (size_t left = std::exchange(row.out_width, 1); left > 0; --left) {
    count_work(row.kernel_planes * row.kernel_rows * row.kernel_width * row.channels);
    kernels.depthwise(row);
    row.pad_before -= row.stride;  // It may wrap round, as the kernel's columns do.
    row.out += row.channels;
    if (row.finish.residual) row.finish.residual += row.channels;
  }
}

}  // namespace

DepthwiseRow depthwise_row(const ImageWindow& image, size_t y, RowRing input,
                           const float* weights) {
  const auto at = static_cast<int64_t>(y);
  const TapRange taps = image.y.taps_within(at, 0, static_cast<int64_t>(image.height));
  const auto top = static_cast<size_t>(image.y.origin(at) + taps.first * image.y.dilation);
  const auto kernel_width = static_cast<size_t>(image.x.kernel);
  return {
      .input = input.data,
      .first_row = taps.count() > 0 ? top % input.rows * image.row_stride() : 0,
      .input_row_stride = static_cast<size_t>(image.y.dilation) * image.row_stride(),
      .input_length = input.rows * image.row_stride(),
      .input_width = image.width,
      .kernel_rows = static_cast<size_t>(taps.count()),
      .kernel_width = kernel_width,
      .stride = static_cast<size_t>(image.x.stride),
      .dilation = static_cast<size_t>(image.x.dilation),
      .pad_before = static_cast<size_t>(image.x.pad_before),
      .channels = image.channels,
      .kernel_planes = 1,
      .weights = weights + static_cast<size_t>(taps.first) * kernel_width * image.channels,
      .out_width = image.out_width,
  };
}

DepthwiseConvLayer::DepthwiseConvLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec)
    : ConvLayer(node, cpu, spec) {
  pack_weights(node, 0, Packing::transformed, spec.taps * channels(),
               [&](const Tensor& from, float* to) {
                 cpu.kernels().copy_matrix(from.as<float>(), 1, spec.taps, spec.taps, channels(),
                                           to, channels());
               });
}

void DepthwiseConvLayer::compute_row(const ImageWindow& image, size_t y, RowRing input,
                                     const Epilogue& epilogue, float* out, TapRange planes) const {
  DepthwiseRow row = depthwise_row(image, y, input, weights().floats());
  row.kernel_planes = static_cast<size_t>(planes.count());
  row.input_plane_stride = static_cast<size_t>(image.z.dilation) * image.plane_stride();
  row.weight_plane_stride = static_cast<size_t>(image.y.kernel * image.x.kernel) * channels();
  if (planes.count() > 0)
    row.weights += static_cast<size_t>(planes.first) * row.weight_plane_stride;
  row.bias = epilogue.bias;
  row.out = out;
  row.finish = epilogue.finish(0);
  if (spec().taps > kMostTapsAtOnce && TimedScope::is_active()) {
    compute_by_pixel(cpu().kernels(), row);
  } else {
    cpu().kernels().depthwise(row);
  }
  epilogue.second_pass(cpu().kernels(), out, 1, image.out_width * channels(), 0);
}

void DepthwiseConvLayer::compute(const TensorView& input, const Epilogue& epilogue, float* out,
                                 Scratch& /*scratch*/) const {
  const ImageWindow image(spec().window, input.shape);
  const auto run_rows = [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const size_t offset = row * image.out_width * channels();
      const size_t plane = row / image.out_height;
      const TapRange planes = image.z.taps_within(static_cast<int64_t>(plane % image.out_depth), 0,
                                                  static_cast<int64_t>(image.depth));
      const float* pixels = input.as<float>() +
                            image.plane_read(plane, static_cast<size_t>(planes.first)).value_or(0) *
                                image.plane_stride();
      compute_row(image, row % image.out_height, {pixels, image.height}, epilogue.from(offset),
                  out + offset, planes);
    }
  };
  cpu()
      .for_work(kOperationsPerTap * image.out_pixels() * channels() * spec().taps)
      .for_ranges(image.out_planes() * image.out_height, run_rows);
}

std::unique_ptr<Layer> make_depthwise_conv(const Node& node, const Cpu& cpu) {
  if (!is(&node, affine::kConv)) return nullptr;
  const ConvSpec spec(node);
  return spec.is_depthwise() ? std::make_unique<DepthwiseConvLayer>(node, cpu, spec) : nullptr;
}

}  // namespace twinfer::engine
