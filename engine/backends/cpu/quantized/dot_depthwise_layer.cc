// Depthwise convolution of 8-bit tensors by a dot product. The rows under the kernel are
// interleaved four at a time, so that one instruction takes a column of four taps.
#include <cstring>

#include "engine/backends/cpu/conv/conv_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/per_channel.h"
#include "engine/backends/cpu/quantized/integer_layer.h"

namespace twinfer::engine {
namespace {

constexpr size_t kRowsInAWord = 4;

class DotDepthwiseLayer final : public IntegerLayer {
 public:
  /// `words` are [groups of rows, kernel columns, channels], and `sums` each channel's weights'.
  DotDepthwiseLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec, const Tensor& words,
                    const Tensor& sums)
      : IntegerLayer(node, cpu, spec.filters, kMostExactBias),
        window_(spec.window),
        words_(cpu.context().keep_weight(words)),
        weight_sums_(cpu.context().keep_weight(sums)) {}

 private:
  struct Job {
    Job(const DotDepthwiseLayer& layer, ShapeView input, Scratch& scratch)
        : image(layer.window_, input),
          groups(ceil_div(static_cast<size_t>(image.y.kernel), kRowsInAWord)),
          width(image.width + static_cast<size_t>(image.x.pad_before + image.x.pad_after)),
          words((uint64_t{groups} * width + image.out_width) * image.channels + 2 * kMostLanes),
          padding(scratch.take<uint8_t>(image.row_stride())),
          bias(scratch.take<int32_t>(uint64_t{image.channels} + kMostLanes)),
          memory(scratch.take<float>(layer.cpu().threads() * words)) {}

    ImageWindow image;
    size_t groups;
    size_t width;    // With the padding, which holds the zero point and so is no case apart.
    uint64_t words;  // For each thread: the interleaved rows, and then the sums.
    uint8_t* padding;
    int32_t* bias;
    float* memory;
  };

  void reserve(ShapeView input, Scratch& scratch) const override {
    [[maybe_unused]] const Job job(*this, input, scratch);
  }

  void compute(const TensorView& input, int32_t zero_point, TakeSums take,
               Scratch& scratch) const override {
    const Job job(*this, input.shape, scratch);
    const ImageWindow& image = job.image;
    const int32_t signed_zero = zero_point + flip_of(input.type) - 128;
    std::memset(job.padding, zero_point, image.row_stride());
    cpu().quantized().subtract_outer_product(integer_bias().as<int32_t>(), &signed_zero, 0,
                                             weight_sums_.as<int32_t>(), 1, channels(), job.bias,
                                             0);
    const Cpu team = cpu().for_work(kOperationsPerTap * image.out_pixels() * words_.size());
    const size_t rows = image.batch * image.out_height;
    const size_t length = ceil_div(rows, team.threads());
    team.for_each(ceil_div(rows, length), [&](size_t range, size_t thread) {
      float* const words = job.memory + thread * job.words;
      std::memset(words, signed_zero, static_cast<size_t>(job.words) * sizeof(float));
      for (size_t row = range * length; row < std::min(rows, (range + 1) * length); ++row)
        compute_row(job, input, row, words, take);
    });
  }

  void compute_row(const Job& job, const TensorView& input, size_t row, float* words,
                   TakeSums take) const {
    const ImageWindow& image = job.image;
    const DotDepthwiseKernels& kernels = *products().depthwise;
    const size_t stride = job.width * channels();
    const auto* pixels = input.as<uint8_t>() + row / image.out_height * image.plane_stride();
    // A row before the first wraps round to beyond the last.
    auto y = static_cast<size_t>(image.y.origin(static_cast<int64_t>(row % image.out_height)));
    for (size_t group = 0; group < job.groups; ++group) {
      std::array<const uint8_t*, kRowsInAWord> rows{};
      for (const uint8_t*& from : rows) {
        from = y < image.height ? pixels + y * image.row_stride() : job.padding;
        y += static_cast<size_t>(image.y.dilation);
      }
      float* const to =
          words + group * stride + static_cast<size_t>(image.x.pad_before) * channels();
      kernels.interleave(rows.data(), image.row_stride(), flip_of(input.type) ^ 128,
                         reinterpret_cast<uint8_t*>(to));
    }
    float* const sums = words + job.groups * stride;
    kernels.convolve({.input = words,
                      .input_row_stride = stride,
                      .input_length = job.groups * stride,
                      .input_width = job.width,
                      .kernel_rows = job.groups,
                      .kernel_width = static_cast<size_t>(image.x.kernel),
                      .stride = static_cast<size_t>(image.x.stride),
                      .dilation = static_cast<size_t>(image.x.dilation),
                      .channels = channels(),
                      .kernel_planes = 1,
                      .weights = words_.as<float>(),
                      .bias = reinterpret_cast<const float*>(job.bias),
                      .out = sums,
                      .out_width = image.out_width});
    take({sums, false, channels(), row * image.out_width, image.out_width, 0, channels()});
  }

  Window window_;
  Tensor words_;
  Tensor weight_sums_;
};

}  // namespace

std::unique_ptr<Layer> make_dot_depthwise(const Node& node, const Cpu& cpu) {
  if (!is(&node, affine::kIntegerConv) || !cpu.products().depthwise) return nullptr;
  const ConvSpec spec(node);
  // A signal has one row, and so nothing to interleave.
  if (!is_exact_depthwise(node, spec) || spec.window.rank() != 2 || spec.weights[2] == 1)
    return nullptr;
  Allocator& allocator = cpu.context().allocator;
  const Tensor given =
      converted(allocator, node.inputs[affine::kWeights]->read().view(), ElementType::int32);
  const Tensor zero_points = per_channel(node.input(affine::kWeightZeroPoint), 0,
                                         ElementType::int32, spec.filters, allocator);
  const auto width = static_cast<size_t>(spec.weights[3]);
  const Tensor sums = zeros(allocator, ElementType::int32, zero_points.shape());
  const Tensor words = zeros(allocator, ElementType::int32,
                             Shape{(spec.weights[2] + 3) / 4, spec.weights[3], spec.weights[0]});
  for (size_t channel = 0; channel < spec.filters; ++channel) {
    for (size_t tap = 0; tap < spec.taps; ++tap) {
      const int32_t weight =
          given.as<int32_t>()[channel * spec.taps + tap] - zero_points.as<int32_t>()[channel];
      if (weight < INT8_MIN || weight > INT8_MAX) return nullptr;
      const size_t y = tap / width;
      const size_t word = (y / kRowsInAWord * width + tap % width) * spec.filters + channel;
      words.as<int8_t>()[word * kRowsInAWord + y % kRowsInAWord] = static_cast<int8_t>(weight);
      sums.as<int32_t>()[channel] += weight;
    }
  }
  return std::make_unique<DotDepthwiseLayer>(node, cpu, spec, words, sums);
}

}  // namespace twinfer::engine
