// Convolution of 8-bit tensors.

#include "engine/backends/cpu/conv/conv_rows.h"
#include "engine/backends/cpu/conv/depthwise_conv_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/per_channel.h"
#include "engine/backends/cpu/quantized/integer_layer.h"
#include "engine/ops/tensor/transpose.h"

namespace twinfer::engine {
namespace {

/// The weights as [filters, taps, channels], which is the order of a ConvRows.
Tensor by_tap(const Cpu& cpu, const Tensor& weights) {
  if (element_count(ShapeView(weights.shape()).subspan(2)) == 1) return weights;
  Tensor ordered(cpu.context().allocator, weights.type(), weights.shape());
  transpose(cpu.alone(), weights.view(), to_channels_last(weights.shape().size()),
            ordered.bytes().data());
  return ordered;
}

class IntegerConvLayer final : public IntegerLayer {
 public:
  IntegerConvLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec)
      : IntegerLayer(node, cpu, spec.filters), spec_(spec) {
    const Tensor weights = by_tap(cpu, node.inputs[affine::kWeights]->read());
    const size_t depth = spec.taps * spec.group_channels;
    pack_weights(
        node, {weights.as<uint8_t>(), weights.type(), depth, spec.filters / spec.groups, 1, depth},
        spec.groups);
  }

 private:
  struct Job {
    Job(const IntegerConvLayer& layer, ShapeView input, Scratch& scratch)
        : rows(layer.spec_, input, 1, scratch),
          gemm(layer.cpu(), layer.products(), rows.taps(), rows.tap_depth(), layer.channels(),
               scratch) {}

    ConvRows rows;
    IntegerScratch gemm;
  };

  void reserve(ShapeView input, Scratch& scratch) const override {
    [[maybe_unused]] const Job job(*this, input, scratch);
  }

  void compute(const TensorView& input, int32_t zero_point, TakeSums take,
               Scratch& scratch) const override {
    Job job(*this, input.shape, scratch);
    const std::span<const std::byte> bytes =
        job.rows.prepare(input, static_cast<uint8_t>(zero_point));
    const auto* pixels = reinterpret_cast<const uint8_t*>(bytes.data());
    for (size_t group = 0; group < spec_.groups; ++group) {
      IntegerGemm gemm = gemm_of(input, zero_point, group);
      gemm.rows = job.rows.count();
      gemm.taps = job.rows.taps();
      gemm.tap_depth = job.rows.tap_depth();
      gemm.readable_end = pixels + bytes.size();
      const auto locate = [&](size_t first, size_t count, const uint8_t** pointers) {
        job.rows.locate<uint8_t>(pixels + group * spec_.group_channels, nullptr, first, count,
                                 pointers);
      };
      const auto take_group = [&](const Sums& sums) {
        Sums placed = sums;
        placed.first_column += group * gemm.columns;
        take(placed);
      };
      multiply(cpu(), gemm, locate, take_group, job.gemm);
    }
  }

  ConvSpec spec_;
};

/// In a depthwise convolution each loaded byte is multiplied once, so a product of bytes
/// gains little. This layer widens each input row to float once, into a ring buffer as tall as the
/// kernel, and runs the float kernel on that.
class IntegerDepthwiseLayer final : public IntegerLayer {
 public:
  IntegerDepthwiseLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec)
      : IntegerLayer(node, cpu, spec.filters, kMostExactBias), spec_(spec) {
    Allocator& allocator = cpu.context().allocator;
    const Tensor given =
        converted(allocator, node.inputs[affine::kWeights]->read().view(), ElementType::float32);
    const Tensor zero_points = per_channel(node.input(affine::kWeightZeroPoint), 0,
                                           ElementType::float32, channels(), allocator);

    const Tensor weights(allocator, ElementType::float32,
                         Shape{static_cast<int64_t>(spec.taps * channels())});
    auto* to = weights.as<float>();
    for (size_t tap = 0; tap < spec.taps; ++tap) {
      const float* from = given.as<float>() + tap;
      for (size_t i = 0; i < channels(); ++i) {
        *to++ = from[i * spec.taps] - zero_points.as<float>()[i];
      }
    }
    weights_ = cpu.context().keep_weight(weights);
    bias_ = cpu.context().keep_weight(
        converted(allocator, integer_bias().view(), ElementType::float32));
  }

 private:
  struct Job {
    Job(const IntegerDepthwiseLayer& layer, ShapeView input, Scratch& scratch)
        : image(layer.spec_.window, input),
          ring_rows(image.rows_in_reach(1)),
          // The sums follow the ring.
          floats((uint64_t{ring_rows} * image.row_stride() +
                  uint64_t{image.out_width} * image.channels + 2 * kMostLanes) /
                 kMostLanes * kMostLanes),
          rings(scratch.take<float>(layer.cpu().threads() * floats)) {}

    ImageWindow image;
    size_t ring_rows;
    uint64_t floats;
    float* rings;
  };

  void reserve(ShapeView input, Scratch& scratch) const override {
    [[maybe_unused]] const Job job(*this, input, scratch);
  }

  void compute(const TensorView& input, int32_t zero_point, TakeSums take,
               Scratch& scratch) const override {
    const Job job(*this, input.shape, scratch);
    const ImageWindow& image = job.image;
    const Cpu team =
        cpu().for_work(kOperationsPerTap * image.out_pixels() * channels() * spec_.taps);
    // Each range of rows must first fill the ring buffer, so each thread gets just one range.
    const size_t rows = image.batch * image.out_height;
    const size_t length = ceil_div(rows, team.threads());
    team.for_each(ceil_div(rows, length), [&](size_t range, size_t thread) {
      compute_rows(job, input, coding_of({input.type, 1, zero_point}), range * length,
                   std::min(rows, (range + 1) * length), job.rings + thread * job.floats, take);
    });
  }

  void compute_rows(const Job& job, const TensorView& input, const ByteCoding& coding, size_t begin,
                    size_t end, float* ring, TakeSums take) const {
    const ImageWindow& image = job.image;
    const size_t stride = image.row_stride();
    float* const sums = ring + job.ring_rows * stride;
    std::fill_n(sums + image.out_width * channels(), kMostLanes, 0.F);

    for (size_t row = begin, next = 0; row < end; ++row) {
      const size_t y = row % image.out_height;
      const auto* pixels = input.as<uint8_t>() + row / image.out_height * image.height * stride;
      const auto [top, bottom] = image.rows_read(y, y + 1);
      for (next = y == 0 ? top : std::max(next, top); next < bottom; ++next) {
        cpu().quantized().dequantize(pixels + next * stride, coding,
                                     ring + next % job.ring_rows * stride, stride);
      }
      DepthwiseRow arguments = depthwise_row(image, y, {ring, job.ring_rows}, weights_.as<float>());
      arguments.bias = bias_.as<float>();
      arguments.out = sums;
      cpu().kernels().depthwise(arguments);
      take({sums, true, channels(), row * image.out_width, image.out_width, 0, channels()});
    }
  }

  ConvSpec spec_;
  Tensor weights_;
  Tensor bias_;
};

}  // namespace

std::unique_ptr<Layer> make_integer_conv(const Node& node, const Cpu& cpu) {
  if (!is(&node, affine::kIntegerConv)) return nullptr;
  const ConvSpec spec(node);
  if (is_exact_depthwise(node, spec))
    return std::make_unique<IntegerDepthwiseLayer>(node, cpu, spec);
  return std::make_unique<IntegerConvLayer>(node, cpu, spec);
}

}  // namespace twinfer::engine
