// A transposed convolution whose stride is its kernel, as in most upsampling. Each input pixel then
// makes a block of the output by itself, with one matrix product.
#include "engine/backends/cpu/conv/conv_layer.h"
#include "engine/backends/cpu/gemm/gemm.h"
#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {
namespace {

class BlockConvTransposeLayer final : public AffineLayer {
 public:
  BlockConvTransposeLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec)
      : AffineLayer(node, cpu, spec.filters),
        kernel_(ShapeView(spec.weights).subspan(2)),
        depth_(spec.group_channels),
        columns_(spec.taps * spec.filters) {
    Allocator& allocator = cpu.context().allocator;
    const auto fill = [&](const Tensor& weights, float* to) {
      const Tensor by_channel(allocator, weights.type(), weights.shape());
      const size_t rest = depth_ * spec.taps;
      cpu.kernels().copy_matrix(weights.as<float>(), 1, rest, rest, channels(),
                                by_channel.as<float>(), channels());
      pack(cpu, {by_channel.as<float>(), depth_, columns_, columns_, 1}, to);
    };
    pack_weights(node, 0, Packing::panels, packed_size(cpu.kernels(), depth_, columns_), fill);
    const Tensor biases =
        zeros(allocator, ElementType::float32, Shape{static_cast<int64_t>(columns_ + kMostLanes)});
    cpu.kernels().copy_matrix(epilogue().bias, 0, 1, spec.taps, channels(), biases.as<float>(),
                              channels());
    biases_ = cpu.context().keep_weight(biases);
  }

 private:
  struct Job {
    Job(const BlockConvTransposeLayer& layer, Scratch& scratch)
        : gemm(layer.cpu(), 1, scratch),
          stride(round_up(layer.columns_, layer.cpu().kernels().lanes)),
          blocks(scratch.take<float>(uint64_t{layer.cpu().threads()} * kBlockRows * stride)) {}

    GemmScratch gemm;
    size_t stride;
    float* blocks;
  };

  [[nodiscard]] Shape product_shape(ShapeView input) const override {
    Shape shape = input;
    for (size_t axis = 0; axis < kernel_.size(); ++axis) shape[axis + 1] *= kernel_[axis];
    shape.back() = static_cast<int64_t>(channels());
    return shape;
  }

  void reserve(ShapeView /*input*/, Scratch& scratch) const override {
    [[maybe_unused]] const Job job(*this, scratch);
  }

  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& scratch) const override {
    const Job job(*this, scratch);
    const auto width = static_cast<size_t>(input.shape[kernel_.size()]);
    const size_t pixels = input.size() / depth_;
    const size_t run = static_cast<size_t>(kernel_.back()) * channels();
    const size_t kernel_rows = columns_ / run;
    // Those of a volume's kernel are in several planes.
    const bool is_volume = kernel_.size() == 3;
    const size_t plane_rows = is_volume ? static_cast<size_t>(kernel_[1]) : kernel_rows;
    const size_t height = is_volume ? static_cast<size_t>(input.shape[2]) : 1;
    const auto compute_block = [&](size_t block, size_t thread) {
      const size_t first = block * kBlockRows;
      const size_t end = std::min(first + kBlockRows, pixels);
      float* products = job.blocks + thread * kBlockRows * job.stride;
      multiply(cpu().alone(),
               {end - first,
                1,
                depth_,
                weights().from(0),
                job.stride,
                products,
                job.stride,
                {biases_.as<float>()}},
               input.as<float>() + first * depth_, depth_, job.gemm.of_thread(thread));
      for (size_t pixel = first; pixel < end;) {
        const size_t count = std::min(width - pixel % width, end - pixel);
        for (size_t ky = 0; ky < kernel_rows; ++ky) {
          const size_t row = pixel / width;
          const size_t plane = row / height * (kernel_rows / plane_rows) + ky / plane_rows;
          const size_t out_row = (plane * height + row % height) * plane_rows + ky % plane_rows;
          const size_t offset = (out_row * width + pixel % width) * run;
          cpu().kernels().copy_matrix(products + (pixel - first) * job.stride + ky * run,
                                      job.stride, 1, count, run, out + offset, run);
          epilogue.from(offset).all_but_bias(cpu().kernels(), out + offset, count * run);
        }
        pixel += count;
      }
    };
    cpu()
        .for_work(uint64_t{input.size()} * columns_)
        .for_each(ceil_div(pixels, kBlockRows), compute_block);
  }

  Shape kernel_;
  size_t depth_;
  size_t columns_;
  Tensor biases_;  // For each tap.
};

}  // namespace

std::unique_ptr<Layer> make_block_conv_transpose(const Node& node, const Cpu& cpu) {
  if (!is(&node, affine::kConvTranspose) || node.attributes.has("output_shape") ||
      std::ranges::any_of(node.attributes.integers("output_padding"),
                          [](int64_t padding) { return padding != 0; })) {
    return nullptr;
  }
  const ConvSpec spec(node);
  for (size_t axis = 0; axis < spec.window.rank(); ++axis) {
    const WindowAxis window = spec.window.placed(axis, spec.weights[axis + 2]);
    if (window.stride != window.kernel || window.extent() != window.kernel ||
        window.pad_before != 0 || window.pad_after != 0) {
      return nullptr;
    }
  }
  return spec.groups == 1 ? std::make_unique<BlockConvTransposeLayer>(node, cpu, spec) : nullptr;
}

}  // namespace twinfer::engine
