// Convolution as a matrix product whose rows are read in place, through a pointer for each tap.
#include <cstring>

#include "engine/backends/cpu/conv/conv_rows.h"
#include "engine/backends/cpu/gemm/gemm.h"
#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {
namespace {

class IndirectConvLayer final : public ConvLayer {
 public:
  IndirectConvLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec)
      : ConvLayer(node, cpu, spec),
        group_filters_(spec.filters / spec.groups),
        group_floats_(packed_size(cpu.kernels(), spec.taps * spec.group_channels, group_filters_)) {
    const auto fill = [&](const Tensor& weights, float* to) {
      const size_t channels = spec.group_channels;
      const size_t depth = spec.taps * channels;
      for (size_t group = 0; group < spec.groups; ++group, to += group_floats_) {
        // The file has each channel's taps together, and a row has each tap's channels.
        const auto order_by_tap = [&](const float* panel, size_t first, size_t width) {
          for (size_t tap = 0; tap < spec.taps; ++tap) {
            cpu.kernels().copy_matrix(panel + tap * width, spec.taps * width, 1, channels, width,
                                      to + first * depth + tap * channels * width, width);
          }
        };
        const float* filters = weights.as<float>() + group * group_filters_ * depth;
        visit_panels(cpu, {filters, depth, group_filters_, 1, depth}, order_by_tap);
      }
    };
    pack_weights(node, 0, Packing::panels_of_channels, spec.groups * group_floats_, fill);
  }

 private:
  struct Job {
    Job(const IndirectConvLayer& layer, ShapeView input, Scratch& scratch)
        : rows(layer.spec(), input, sizeof(float), scratch),
          zeros(scratch.take<float>(rows.tap_depth())),
          gemm(layer.cpu(), rows.taps(), scratch) {}

    ConvRows rows;
    float* zeros;
    GemmScratch gemm;
  };

  void reserve(ShapeView input, Scratch& scratch) const override {
    [[maybe_unused]] const Job job(*this, input, scratch);
  }

  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& scratch) const override {
    Job job(*this, input.shape, scratch);
    std::memset(job.zeros, 0, job.rows.tap_depth() * sizeof(float));
    const auto* pixels = reinterpret_cast<const float*>(job.rows.prepare(input, 0).data());

    // Threads take whole groups if there are enough, and else share each one.
    const size_t groups = spec().groups;
    const bool shares_groups = groups >= 2 * cpu().threads();
    const Cpu across = shares_groups
                           ? cpu().for_work(uint64_t{job.rows.count()} * groups * group_floats_)
                           : cpu().alone();
    across.for_each(groups, [&](size_t group, size_t thread) {
      const size_t filter = group * group_filters_;
      const Gemm gemm{job.rows.count(),     job.rows.taps(),
                      job.rows.tap_depth(), weights().from(group * group_floats_, filter),
                      group_filters_,       out + filter,
                      channels(),           epilogue.from(filter, filter)};
      const auto locate = [&](size_t first, size_t count, const float** pointers) {
        job.rows.locate(pixels + group * spec().group_channels, job.zeros, first, count, pointers);
      };
      multiply(shares_groups ? cpu().alone() : cpu(), gemm, locate, job.gemm.of_thread(thread));
    });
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
