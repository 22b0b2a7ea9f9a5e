// Convolution as a matrix product whose rows are read in place, through a pointer for each tap.
#include <cstring>

#include "engine/backends/cpu/conv_layer.h"
#include "engine/backends/cpu/gemm.h"
#include "engine/backends/cpu/layers.h"
#include "engine/ops/transpose.h"

namespace twinfer::engine {
namespace {

/// With fewer channels than this, a tap is too short for a pointer of its own.
constexpr size_t kFewChannels = 16;

class IndirectConvLayer final : public ConvLayer {
 public:
  IndirectConvLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec)
      : ConvLayer(node, cpu, spec),
        group_filters_(spec.filters / spec.groups),
        group_floats_(packed_size(cpu.kernels(), spec.taps * spec.group_channels, group_filters_)) {
    const auto fill = [&](const Tensor& weights, float* to) {
      const Tensor by_tap(cpu.context().allocator, weights.type(), weights.shape());
      transpose(weights.view(), to_channels_last(weights.shape().size()), by_tap.bytes().data());
      const size_t depth = spec.taps * spec.group_channels;
      for (size_t group = 0; group < spec.groups; ++group) {
        pack(cpu.kernels(),
             {by_tap.as<float>() + group * group_filters_ * depth, depth, group_filters_, 1, depth},
             to + group * group_floats_);
      }
    };
    pack_weights(node, 0, spec.groups * group_floats_, fill);
  }

 private:
  /// In a first layer, a whole row of the kernel is one tap, in a copy with padded sides.
  struct Job {
    Job(const IndirectConvLayer& layer, ShapeView input, Scratch& scratch)
        : image(layer.spec().window, input),
          joins_rows(image.channels < kFewChannels && layer.spec().groups == 1 &&
                     image.x.dilation == 1),
          row_taps(joins_rows ? 1 : static_cast<size_t>(image.x.kernel)),
          taps(static_cast<size_t>(image.y.kernel) * row_taps),
          tap_depth(layer.spec().taps * layer.spec().group_channels / taps),
          padding(joins_rows ? static_cast<size_t>(image.x.pad_before + image.x.pad_after) : 0),
          zeros(scratch.take<float>(tap_depth)),
          padded(scratch.take<float>(padding > 0 ? uint64_t{image.batch} * image.height *
                                                       (image.width + padding) * image.channels
                                                 : 0)),
          gemm(layer.cpu(), taps, scratch) {}

    ImageWindow image;
    bool joins_rows;
    size_t row_taps;
    size_t taps;
    size_t tap_depth;
    size_t padding;
    float* zeros;
    float* padded;
    GemmScratch gemm;
  };

  void reserve(ShapeView input, Scratch& scratch) const override {
    [[maybe_unused]] const Job job(*this, input, scratch);
  }

  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& scratch) const override {
    Job job(*this, input.shape, scratch);
    std::memset(job.zeros, 0, job.tap_depth * sizeof(float));
    const float* pixels = job.padding > 0 ? pad_sides(job, input.as<float>()) : input.as<float>();

    for (size_t group = 0; group < spec().groups; ++group) {
      const size_t filter = group * group_filters_;
      const Gemm gemm{
          job.image.out_pixels(),
          job.taps,
          job.tap_depth,
          weights() + group * group_floats_,
          group_filters_,
          out + filter,
          channels(),
          {epilogue.bias + filter, epilogue.finish(filter).residual, epilogue.activation}};
      const auto locate = [&](size_t first, size_t count, const float** pointers) {
        locate_taps(job, pixels + group * spec().group_channels, first, count, pointers);
      };
      multiply(cpu(), gemm, locate, job.gemm);
    }
  }

  const float* pad_sides(Job& job, const float* input) const {
    ImageWindow& image = job.image;
    const size_t rows = image.batch * image.height;
    const size_t length = image.row_stride();
    const size_t before = static_cast<size_t>(image.x.pad_before) * image.channels;
    image.width += job.padding;
    image.x.pad_before = 0;
    std::memset(job.padded, 0, rows * image.row_stride() * sizeof(float));
    cpu().kernels().copy_matrix(input, length, 1, rows, length, job.padded + before,
                                image.row_stride());
    return job.padded;
  }

  static void locate_taps(const Job& job, const float* input, size_t first, size_t count,
                          const float** pointers) {
    const ImageWindow& image = job.image;
    const auto y_dilation = static_cast<size_t>(image.y.dilation);
    const auto x_dilation = static_cast<size_t>(image.x.dilation);
    const auto x_stride = static_cast<size_t>(image.x.stride);
    const size_t kernel_rows = job.taps / job.row_taps;
    for (size_t pixel = first; pixel < first + count;) {
      const size_t out_row = pixel / image.out_width;
      const size_t run = std::min((out_row + 1) * image.out_width, first + count) - pixel;
      // A row or column before the first wraps round to beyond the last.
      const auto top =
          static_cast<size_t>(image.y.origin(static_cast<int64_t>(out_row % image.out_height)));
      const auto left =
          static_cast<size_t>(image.x.origin(static_cast<int64_t>(pixel % image.out_width)));
      for (size_t ky = 0; ky < kernel_rows; ++ky) {
        const size_t y = top + ky * y_dilation;
        const size_t width = y < image.height ? image.width : 0;
        const size_t row = (out_row / image.out_height * image.height + y) * image.width;
        for (size_t kx = 0; kx < job.row_taps; ++kx) {
          const float** to = pointers + ky * job.row_taps + kx;
          for (size_t i = 0, x = left + kx * x_dilation; i < run; ++i, x += x_stride) {
            to[i * job.taps] = x < width ? input + (row + x) * image.channels : job.zeros;
          }
        }
      }
      pixel += run;
      pointers += run * job.taps;
    }
  }

  size_t group_filters_;
  uint64_t group_floats_;
};

}  // namespace

std::unique_ptr<Layer> make_indirect_conv(const Node& node, const Cpu& cpu) {
  if (!is(&node, affine::kConv)) return nullptr;
  return std::make_unique<IndirectConvLayer>(node, cpu, ConvSpec(node));
}

}  // namespace twinfer::engine
