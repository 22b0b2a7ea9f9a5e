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
constexpr size_t kFewFilters = 12;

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
      if (spec.is_depthwise())
        return cpu.kernels().copy_matrix(weights.as<float>(), 1, spec.taps, spec.taps, channels(),
                                         to, channels());
      const Shape by_filter{static_cast<int64_t>(spec.groups), static_cast<int64_t>(group_filters_),
                            static_cast<int64_t>(spec.group_channels * spec.taps)};
      const Tensor by_channel(cpu.context().allocator, weights.type(), weights.shape());
      transpose(weights.reshaped(by_filter).view(), {0, 2, 1}, by_channel.bytes().data());
      for (size_t group = 0; group < spec.groups; ++group) {
        pack(cpu,
             {by_channel.as<float>() + group * spec.group_channels * group_columns_,
              spec.group_channels, group_columns_, group_columns_, 1},
             to + group * group_floats_);
      }
    };
    pack_weights(node, 0, spec.is_depthwise() ? Packing::transformed : Packing::panels,
                 spec.is_depthwise() ? patch_floats() : spec.groups * group_floats_, fill);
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

  struct Axis {
    int64_t size = 1;
    int64_t out_size = 1;
    WindowAxis window;

    /// The input whose tap lands on an output. Negative if there is none.
    [[nodiscard]] int64_t source(int64_t output, int64_t tap) const {
      const int64_t start = output + window.pad_before - tap * window.dilation;
      return start % window.stride == 0 && start / window.stride < size ? start / window.stride
                                                                        : -1;
    }
  };

  /// For one volume at a time. An image is a volume with one plane, and a signal has one row.
  struct Job {
    Job(const ConvTransposeLayer& layer, ShapeView input, Scratch& scratch)
        : gemm(layer.cpu(), 1, scratch) {
      const ShapeView space = input.subspan(1, input.size() - 2);
      const Window window = layer.window_.over_output(space);
      const Shape output = layer.product_shape(input);
      size_t axis = space.size();
      for (Axis* each : {&x, &y, &z}) {
        if (axis-- == 0) break;
        *each = {space[axis], output[axis + 1], window.placed(axis, output[axis + 1])};
      }
      patches = scratch.take<float>(element_count(space) * uint64_t{layer.patch_floats()});
    }

    GemmScratch gemm;
    Axis z;
    Axis y;
    Axis x;
    /// [pixels, groups, taps, a group's filters], or [pixels, taps, channels] if it is depthwise.
    float* patches;
  };

  [[nodiscard]] size_t patch_floats() const { return spec_.groups * group_columns_; }

  void reserve(ShapeView input, Scratch& scratch) const override {
    [[maybe_unused]] const Job job(*this, input, scratch);
  }

  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& scratch) const override {
    const Job job(*this, input.shape, scratch);
    const auto pixels = static_cast<size_t>(job.z.size * job.y.size * job.x.size);
    const auto out_height = static_cast<size_t>(job.z.out_size * job.y.out_size);
    const auto out_width = static_cast<size_t>(job.x.out_size);
    const size_t input_channels = spec_.groups * spec_.group_channels;
    const size_t strip = ceil_div(kStripFloats, channels());
    const size_t strips = ceil_div(out_width, strip);
    const Cpu team = cpu().for_work(pixels * patch_floats() * kOperationsPerElement);

    for (size_t image = 0; image < static_cast<size_t>(input.shape[0]); ++image) {
      make_patches(job, team, input.as<float>() + image * pixels * input_channels, pixels);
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

  void make_patches(const Job& job, const Cpu& team, const float* input, size_t pixels) const {
    if (spec_.is_depthwise()) {
      return team.for_ranges(pixels, [&](size_t begin, size_t end) {
        for (size_t pixel = begin; pixel < end; ++pixel) {
          for (size_t at = 0; at < patch_floats(); at += channels()) {
            cpu().kernels().multiply({input + pixel * channels(), 1}, {weights().floats() + at, 1},
                                     job.patches + pixel * patch_floats() + at, channels());
          }
        }
      });
    }
    for (size_t group = 0; group < spec_.groups; ++group) {
      multiply(cpu(),
               {pixels, 1, spec_.group_channels, weights().from(group * group_floats_),
                group_columns_, job.patches + group * group_columns_, patch_floats()},
               input + group * spec_.group_channels, spec_.groups * spec_.group_channels, job.gemm);
    }
  }

  /// Every output takes its terms in one order, wherever the strips are cut.
  void add_patches(const Job& job, int64_t row, int64_t left, int64_t right, float* strip) const {
    for (int64_t kz = 0; kz < job.z.window.kernel; ++kz) {
      const int64_t plane = job.z.source(row / job.y.out_size, kz);
      for (int64_t ky = 0; ky < job.y.window.kernel && plane >= 0; ++ky) {
        const int64_t y = job.y.source(row % job.y.out_size, ky);
        if (y < 0) continue;
        add_row(job, static_cast<size_t>((plane * job.y.size + y) * job.x.size),
                (kz * job.y.window.kernel + ky) * job.x.window.kernel, left, right, strip);
      }
    }
  }

  /// Adds one row of the patches of one row of pixels.
  void add_row(const Job& job, size_t first_pixel, int64_t first_tap, int64_t left, int64_t right,
               float* strip) const {
    const WindowAxis& x = job.x.window;
    const size_t groups = spec_.is_depthwise() ? 1 : spec_.groups;
    const size_t filters = channels() / groups;
    // Taps that land side by side are added as one run.
    const int64_t run = groups == 1 && x.dilation == 1 ? x.kernel : 1;
    for (int64_t kx = 0; kx < x.kernel; kx += run) {
      const int64_t shift = kx * x.dilation - x.pad_before;
      const auto first_reaching = [&](int64_t column) {
        return std::clamp<int64_t>((column - shift + x.stride - 1) / x.stride, 0, job.x.size);
      };
      for (int64_t pixel = first_reaching(left + 1 - run), end = first_reaching(right); pixel < end;
           ++pixel) {
        const int64_t start = pixel * x.stride + shift;
        const int64_t first = std::max(start, left);
        const size_t count = static_cast<size_t>(std::min(start + run, right) - first) * filters;
        const float* from = job.patches +
                            (first_pixel + static_cast<size_t>(pixel)) * patch_floats() +
                            static_cast<size_t>(first_tap + kx + first - start) * filters;
        float* to = strip + static_cast<size_t>(first - left) * channels();
        for (size_t group = 0; group < groups; ++group) {
          add(from + group * group_columns_, to + group * filters, count);
        }
      }
    }
  }

  void add(const float* from, float* to, size_t count) const {
    if (count >= kFewFilters) return cpu().kernels().add({to, 1}, {from, 1}, to, count);
    for (size_t i = 0; i < count; ++i) to[i] += from[i];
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
