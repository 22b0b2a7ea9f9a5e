// A depthwise convolution with its pointwise neighbours, a band of rows at a time, so that what
// passes between them never leaves the cache. The bits are those of the layers apart.
#include "engine/backends/cpu/conv/depthwise_conv_layer.h"
#include "engine/backends/cpu/gemm/dense_layer.h"
#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {
namespace {

/// The rows that a band holds between its layers, in a quarter of a usual L2 cache.
constexpr size_t kBandFloats = size_t{48} << 10;
/// Each band reads all the weights again, so it needs at least this many pixels to be worth that.
constexpr size_t kFewestBandPixels = 96;

class SeparableConvLayer final : public JobLayer<SeparableConvLayer> {
 public:
  SeparableConvLayer(const Node& node, const Cpu& cpu)
      : cpu_(cpu), spec_(node), depthwise_(node, cpu, spec_) {
    for (const separable::Pointwise& pointwise : {separable::kExpansion, separable::kProjection}) {
      if (!node.input(pointwise.first_input)) continue;
      (pointwise.first_input == separable::kExpansion.first_input ? expansion_ : projection_)
          .emplace(separable::node_of(node, pointwise), cpu, true);
    }
  }

  [[nodiscard]] bool has_packed(size_t input) const override {
    return depthwise_.has_packed(input);
  }

 private:
  friend JobLayer;

  struct Job {
    Job(const SeparableConvLayer& layer, const Operands& operands, Scratch& scratch)
        : image(layer.spec_.window, operands.inputs[affine::kInput].shape),
          across(layer.cpu_.for_work(layer.operations(operands))),
          within(layer.cpu_.alone()),
          gemm(layer.cpu_, 1, scratch) {
      image.channels = layer.spec_.filters;
      const auto step = static_cast<size_t>(image.y.stride);
      const uint64_t input_row = layer.expansion_ ? uint64_t{image.width} * image.channels : 0;
      const uint64_t output_row =
          layer.projection_ ? uint64_t{image.out_width} * image.channels : 0;
      band_rows = std::max(
          static_cast<size_t>(kBandFloats / std::max<uint64_t>(step * input_row + output_row, 1)),
          ceil_div(kFewestBandPixels, image.out_width));
      // Threads that each take a part of an image repeat the rows where they meet.
      part_rows = ceil_div(image.out_height, across.threads());
      if (part_rows < 2 * std::max(band_rows, static_cast<size_t>(image.y.extent()))) {
        std::swap(across, within);
        band_rows = part_rows = image.out_height;
      }
      ring_rows = image.rows_in_reach(band_rows);
      ring_floats = ring_rows * input_row;
      thread_floats = (ring_floats + band_rows * output_row + kMostLanes) / kMostLanes * kMostLanes;
      floats = scratch.take<float>(across.threads() * thread_floats);
    }

    ImageWindow image;  // Of the depthwise layer.
    Cpu across;         // The threads that share out the rows.
    Cpu within;         // Or those that work on one band together.
    GemmScratch gemm;
    size_t part_rows;
    size_t band_rows;
    size_t ring_rows;
    uint64_t ring_floats;
    uint64_t thread_floats;
    float* floats;
  };

  void run_job(const Job& job, const Operands& operands) const {
    const size_t height = job.image.out_height;
    const size_t parts = ceil_div(height, job.part_rows);
    job.across.for_each(job.image.batch * parts, [&](size_t task, size_t thread) {
      const size_t first = task % parts * job.part_rows;
      compute_rows(job, operands, task / parts, first, std::min(first + job.part_rows, height),
                   thread);
    });
  }

  [[nodiscard]] uint64_t operations(const Operands& operands) const {
    const uint64_t input = operands.inputs[affine::kInput].size();
    return (expansion_ ? input * spec_.filters : 0) +
           uint64_t{operands.output().size()} *
               ((projection_ ? spec_.filters : 0) + kOperationsPerTap * spec_.taps);
  }

  void compute_rows(const Job& job, const Operands& operands, size_t index, size_t begin,
                    size_t end, size_t thread) const {
    const ImageWindow& image = job.image;
    const TensorView& input = operands.inputs[affine::kInput];
    const size_t input_row = image.width * static_cast<size_t>(input.shape.back());
    const size_t output_row = image.out_width * static_cast<size_t>(operands.output().shape.back());
    const float* pixels = input.as<float>() + index * image.height * input_row;
    const float* residual = operands.input(affine::kResidual).as<float>();
    float* ring = job.floats + thread * job.thread_floats;
    const GemmScratch scratch = job.gemm.of_thread(thread);

    size_t next_row = 0;
    for (size_t y = begin; y < end; y += job.band_rows) {
      const size_t rows = std::min(job.band_rows, end - y);
      const auto [top, bottom] = image.rows_read(y, y + rows);
      for (next_row = std::max(next_row, top); expansion_ && next_row < bottom;) {
        const size_t place = next_row % job.ring_rows;
        const size_t count = std::min(bottom - next_row, job.ring_rows - place);
        expansion_->compute_rows(job.within, pixels + next_row * input_row, count * image.width,
                                 expansion_->epilogue(), ring + place * image.row_stride(),
                                 scratch);
        next_row += count;
      }

      const size_t offset = (index * image.out_height + y) * output_row;
      float* out = operands.output().as<float>() + offset;
      float* band = projection_ ? ring + job.ring_floats : out;
      const RowRing source =
          expansion_ ? RowRing{ring, job.ring_rows} : RowRing{pixels, image.height};
      const size_t band_row = image.out_width * image.channels;
      job.within.for_work(kOperationsPerTap * rows * band_row * spec_.taps)
          .for_ranges(rows, [&](size_t first, size_t last) {
            for (size_t row = first; row < last; ++row) {
              depthwise_.compute_row(image, y + row, source, depthwise_.epilogue(),
                                     band + row * band_row);
            }
          });
      if (!projection_) continue;
      projection_->compute_rows(job.within, band, rows * image.out_width,
                                projection_->epilogue(residual).from(offset), out, scratch);
    }
  }

  Cpu cpu_;
  ConvSpec spec_;
  DepthwiseConvLayer depthwise_;
  std::optional<DenseLayer> expansion_;
  std::optional<DenseLayer> projection_;
};

}  // namespace

std::unique_ptr<Layer> make_separable_conv(const Node& node, const Cpu& cpu) {
  return is(&node, separable::kName) ? std::make_unique<SeparableConvLayer>(node, cpu) : nullptr;
}

}  // namespace twinfer::engine
