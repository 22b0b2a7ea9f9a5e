// Dense products and convolutions in half arithmetic.
#include "engine/backends/cpu/conv/conv_rows.h"
#include "engine/backends/cpu/conv/winograd_choice.h"
#include "engine/backends/cpu/half/half_product.h"
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/per_channel.h"

namespace twinfer::engine {
namespace {

/// With fewer columns, rounding a row takes longer than float16 saves.
constexpr size_t kFewestHalfColumns = 16;
/// A shorter sum saves little too. A network's first layers have such, and all that follow magnify
/// their errors.
constexpr size_t kFewestHalfTerms = 48;

class HalfDenseLayer final : public AffineLayer {
 public:
  HalfDenseLayer(const Node& node, const Cpu& cpu, const HalfSource& size, HalfProduct product)
      : AffineLayer(node, cpu, size.columns),
        depth_(size.tap_depth),
        product_(std::move(product)) {}

 private:
  [[nodiscard]] Shape product_shape(ShapeView input) const override {
    Shape shape = input;
    shape.back() = static_cast<int64_t>(channels());
    return shape;
  }

  void reserve(ShapeView /*input*/, Scratch& scratch) const override {
    [[maybe_unused]] const HalfScratch taken(cpu(), 1, depth_, scratch);
  }

  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& scratch) const override {
    const auto locate = [&](size_t first, size_t count, const float** pointers) {
      for (size_t i = 0; i < count; ++i) pointers[i] = input.as<float>() + (first + i) * depth_;
    };
    product_.multiply(cpu(), 0, input.size() / depth_, locate, epilogue, out,
                      HalfScratch(cpu(), 1, depth_, scratch));
  }

  size_t depth_;
  HalfProduct product_;
};

class HalfConvLayer final : public ConvLayer {
 public:
  HalfConvLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec, HalfProduct product)
      : ConvLayer(node, cpu, spec), product_(std::move(product)) {}

 private:
  struct Job {
    Job(const HalfConvLayer& layer, ShapeView input, Scratch& scratch)
        : rows(layer.spec(), input, sizeof(float), scratch),
          zeros(scratch.take<float>(rows.tap_depth())),
          product(layer.cpu(), rows.taps(), rows.tap_depth(), scratch) {}

    ConvRows rows;
    float* zeros;
    HalfScratch product;
  };

  void reserve(ShapeView input, Scratch& scratch) const override {
    [[maybe_unused]] const Job job(*this, input, scratch);
  }

  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& scratch) const override {
    Job job(*this, input.shape, scratch);
    std::fill_n(job.zeros, job.rows.tap_depth(), 0.F);
    const auto* pixels = reinterpret_cast<const float*>(job.rows.prepare(input, 0).data());
    for (size_t group = 0; group < spec().groups; ++group) {
      const auto locate = [&](size_t first, size_t count, const float** pointers) {
        job.rows.locate(pixels + group * spec().group_channels, job.zeros, first, count, pointers);
      };
      product_.multiply(cpu(), group, job.rows.count(), locate, epilogue, out, job.product);
    }
  }

  HalfProduct product_;
};

std::optional<HalfProduct> half_product_of(const Node& node, const Cpu& cpu, HalfSource source) {
  if (source.columns < kFewestHalfColumns || source.taps * source.tap_depth < kFewestHalfTerms)
    return std::nullopt;
  const Tensor weights = node.inputs[affine::kWeights]->read();
  source.data = weights.as<float>();
  return HalfProduct::pack(cpu, source,
                           per_channel(node.input(affine::kScale), 1, ElementType::float32,
                                       source.groups * source.columns, cpu.context().allocator));
}

}  // namespace

std::unique_ptr<Layer> make_half_layer(const Node& node, const Cpu& cpu) {
  if (cpu.context().arithmetic != Arithmetic::half) return nullptr;
  if (is(&node, affine::kMatMul)) {
    const Shape shape = settled_shape(node.inputs[affine::kWeights]->info);
    const bool transposed = node.attributes.flag("transB");
    const auto columns = static_cast<size_t>(shape[transposed ? 0 : 1]);
    const auto depth = static_cast<size_t>(shape[transposed ? 1 : 0]);
    const HalfSource source{.groups = 1,
                            .columns = columns,
                            .taps = 1,
                            .tap_depth = depth,
                            .column_stride = transposed ? depth : 1,
                            .depth_stride = transposed ? 1 : columns};
    std::optional<HalfProduct> product = half_product_of(node, cpu, source);
    if (!product) return nullptr;
    return std::make_unique<HalfDenseLayer>(node, cpu, source, std::move(*product));
  }
  if (!is(&node, affine::kConv)) return nullptr;
  const ConvSpec spec(node);
  // A convolution of one pixel takes little time, and is usually a gate that scales whole channels.
  if (known_pixels(*node.output()) == 1) return nullptr;
  // Winograd's larger tiles save more in float32, and in float16 would magnify its rounding.
  if (cpu.context().options.winograd && winograd_tile(node, spec) >= 4) return nullptr;
  std::optional<HalfProduct> product =
      half_product_of(node, cpu,
                      {.groups = spec.groups,
                       .columns = spec.filters / spec.groups,
                       .taps = spec.taps,
                       .tap_depth = spec.group_channels,
                       .column_stride = spec.taps * spec.group_channels,
                       .tap_stride = 1,
                       .depth_stride = spec.taps});
  return product ? std::make_unique<HalfConvLayer>(node, cpu, spec, std::move(*product)) : nullptr;
}

}  // namespace twinfer::engine
