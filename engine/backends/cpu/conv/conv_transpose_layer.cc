// ConvTranspose as one matrix product, which gives each input pixel its patch of the output, and
// then the sum of the patches where they overlap.
#include "engine/backends/cpu/conv/conv_layer.h"
#include "engine/backends/cpu/gemm/gemm.h"
#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {
namespace {

/// The part of an output row that stays in the L1 cache while every tap is added to it.
constexpr size_t kStripFloats = 4096;
/// Fewer filters than this are added faster in place than by a call to a kernel.
constexpr size_t kFewFilters = 8;

class ConvTransposeLayer final : public AffineLayer {
 public:
  ConvTransposeLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec)
      : AffineLayer(node, cpu, spec.filters),
        spec_(spec),
        window_(node.attributes, ShapeView(spec.weights).subspan(2)),
        group_filters_(spec.filters / spec.groups),
        group_columns_(spec.taps * group_filters_),
        group_floats_(packed_size(cpu.kernels(), spec.group_channels, group_columns_)) {
    const auto fill = [&](const Tensor& weights, float* to) {
      const Shape by_filter{static_cast<int64_t>(spec.groups), static_cast<int64_t>(group_filters_),
                            static_cast<int64_t>(spec.group_channels * spec.taps)};
      const Tensor by_channel(cpu.context().allocator, weights.type(), weights.shape());
      transpose(weights.reshaped(by_filter).view(), {0, 2, 1}, by_channel.bytes().data());
      for (size_t group = 0; group < spec.groups; ++group) {
        pack(cpu.kernels(),
             {by_channel.as<float>() + group * spec.group_channels * group_columns_,
              spec.group_channels, group_columns_, group_columns_, 1},
             to + group * group_floats_);
      }
    };
    pack_weights(node, 0, spec.groups * group_floats_, fill);
  }

 private:
  [[nodiscard]] Shape product_shape(ShapeView input) const override {
    Shape shape = input;
    for (size_t axis = 0; axis + 2 < input.size(); ++axis) {
      shape[axis + 1] = window_.output_size(axis, input[axis + 1]).value();
    }
    shape.back() = spec_.weights[0];
    return shape;
  }

  /// For one image at a time. A signal is an image with one row.
  struct Job {
    Job(const ConvTransposeLayer& layer, ShapeView input, Scratch& scratch)
        : gemm(layer.cpu(), 1, scratch) {
      const ShapeView space = input.subspan(1, input.size() - 2);
      const Window window = layer.window_.over_output(space);
      const Shape output = layer.product_shape(input);
      width = space.back();
      out_width = output[space.size()];
      x = window.placed(space.size() - 1, out_width);
      if (space.size() == 2) {
        height = space[0];
        out_height = output[1];
        y = window.placed(0, out_height);
      }
      patches = scratch.take<float>(element_count(space) * uint64_t{layer.patch_floats()});
    }

    GemmScratch gemm;
    int64_t height = 1;
    int64_t width;
    int64_t out_height = 1;
    int64_t out_width;
    WindowAxis y;
    WindowAxis x;
    float* patches;  // [height, width, groups, taps, a group's filters]
  };

  [[nodiscard]] size_t patch_floats() const { return spec_.groups * group_columns_; }

  void reserve(ShapeView input, Scratch& scratch) const override {
    [[maybe_unused]] const Job job(*this, input, scratch);
  }

  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& scratch) const override {
    const Job job(*this, input.shape, scratch);
    const auto pixels = static_cast<size_t>(job.height * job.width);
    const auto out_height = static_cast<size_t>(job.out_height);
    const auto out_width = static_cast<size_t>(job.out_width);
    const size_t input_channels = spec_.groups * spec_.group_channels;
    const size_t strip = ceil_div(kStripFloats, channels());
    const size_t strips = ceil_div(out_width, strip);
    const Cpu team = cpu().for_work(pixels * patch_floats() * kOperationsPerElement);

    for (size_t image = 0; image < static_cast<size_t>(input.shape[0]); ++image) {
      const float* first_pixel = input.as<float>() + image * pixels * input_channels;
      for (size_t group = 0; group < spec_.groups; ++group) {
        multiply(cpu(),
                 {pixels, 1, spec_.group_channels, weights() + group * group_floats_,
                  group_columns_, job.patches + group * group_columns_, patch_floats()},
                 first_pixel + group * spec_.group_channels, input_channels, job.gemm);
      }
      team.for_each(out_height * strips, [&](size_t task, size_t /*thread*/) {
        const size_t row = task / strips;
        const size_t left = task % strips * strip;
        const size_t count = std::min(strip, out_width - left);
        const size_t offset = ((image * out_height + row) * out_width + left) * channels();
        cpu().kernels().copy_matrix(epilogue.bias, 0, 1, count, channels(), out + offset,
                                    channels());
        add_patches(job, static_cast<int64_t>(row), static_cast<int64_t>(left),
                    static_cast<int64_t>(left + count), out + offset);
        epilogue.from(offset).all_but_bias(cpu().kernels(), out + offset, count * channels());
      });
    }
  }

  /// Every output takes its taps in the kernel's order, wherever the strips are cut.
  void add_patches(const Job& job, int64_t row, int64_t left, int64_t right, float* strip) const {
    const WindowAxis& x = job.x;
    for (int64_t ky = 0; ky < job.y.kernel; ++ky) {
      const int64_t top = row + job.y.pad_before - ky * job.y.dilation;
      if (top < 0 || top % job.y.stride != 0 || top / job.y.stride >= job.height) continue;
      for (int64_t kx = 0; kx < x.kernel; ++kx) {
        const int64_t shift = kx * x.dilation - x.pad_before;
        const auto first_reaching = [&](int64_t column) {
          return std::clamp<int64_t>((column - shift + x.stride - 1) / x.stride, 0, job.width);
        };
        const int64_t first = first_reaching(left);
        const int64_t count = first_reaching(right) - first;
        if (count == 0) continue;
        const auto pixel = static_cast<size_t>(top / job.y.stride * job.width + first);
        const auto tap = static_cast<size_t>(ky * x.kernel + kx);
        add_tap(job.patches + pixel * patch_floats() + tap * group_filters_,
                static_cast<size_t>(count),
                strip + static_cast<size_t>(first * x.stride + shift - left) * channels(),
                static_cast<size_t>(x.stride) * channels());
      }
    }
  }

  void add_tap(const float* patches, size_t pixels, float* out, size_t out_stride) const {
    const size_t filters = group_filters_;
    for (size_t pixel = 0; pixel < pixels; ++pixel) {
      for (size_t group = 0; group < spec_.groups; ++group) {
        const float* from = patches + pixel * patch_floats() + group * group_columns_;
        float* to = out + pixel * out_stride + group * filters;
        if (filters < kFewFilters) {
          for (size_t i = 0; i < filters; ++i) to[i] += from[i];
        } else {
          cpu().kernels().add({to, 1}, {from, 1}, to, filters);
        }
      }
    }
  }

  ConvSpec spec_;
  TransposedWindow window_;
  size_t group_filters_;
  size_t group_columns_;
  uint64_t group_floats_;
};

}  // namespace

std::unique_ptr<Layer> make_conv_transpose(const Node& node, const Cpu& cpu) {
  if (!is(&node, affine::kConvTranspose)) return nullptr;
  return std::make_unique<ConvTransposeLayer>(node, cpu, ConvSpec(node));
}

}  // namespace twinfer::engine
