// RoiAlign's average with channels last: each bin is a weighted sum of whole pixels.
#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/core/time_limit.h"
#include "engine/ops/fused.h"
#include "engine/ops/indexing.h"
#include "engine/ops/vision/roi_pool.h"

namespace twinfer::engine {
namespace {

class RoiAlignLayer final : public JobLayer<RoiAlignLayer> {
 public:
  RoiAlignLayer(const Node& node, const Cpu& cpu) : cpu_(cpu), options_(node) {}

 private:
  friend JobLayer;

  struct Region {
    size_t image;
    SampledSide y;
    SampledSide x;
  };

  struct Job {
    Job(const RoiAlignLayer& layer, const Operands& operands, Scratch& scratch)
        : height(static_cast<size_t>(operands.inputs[0].shape[1])),
          width(static_cast<size_t>(operands.inputs[0].shape[2])),
          channels(static_cast<size_t>(operands.inputs[0].shape[3])),
          regions(scratch.take<Region>(static_cast<uint64_t>(operands.output().shape[0]))),
          taps(scratch.take<WeightedTap>(uint64_t{layer.cpu_.threads()} * (height + width))),
          rows(scratch.take<float>(uint64_t{layer.cpu_.threads()} * height * channels)) {}

    size_t height;
    size_t width;
    size_t channels;
    Region* regions;
    // For each thread.
    WeightedTap* taps;
    float* rows;
  };

  void run_job(const Job& job, const Operands& operands) const {
    const ShapeView shape = operands.output().shape;
    const auto count = static_cast<size_t>(shape[0]);
    const auto bins_down = static_cast<size_t>(shape[1]);
    const auto bins_across = static_cast<size_t>(shape[2]);
    uint64_t samples = 0;
    for (size_t i = 0; i < count; ++i) {
      const float* box = operands.inputs[1].as<float>() + 4 * i;
      job.regions[i] = {image_of_region(static_cast<double>(index_at(operands.inputs[2], i)),
                                        operands.inputs[0].shape[0], i),
                        {options_, box[1], box[3], shape[1], i},
                        {options_, box[0], box[2], shape[2], i}};
      samples += job.regions[i].y.samples * job.regions[i].x.samples;
    }
    const auto pool_row = [&](size_t task, size_t thread) {
      for (size_t column = 0; column < bins_across; ++column) {
        pool_bin(job, job.regions[task / bins_down], task % bins_down, column,
                 operands.inputs[0].as<float>(), thread,
                 operands.output().as<float>() + (task * bins_across + column) * job.channels);
      }
    };
    cpu_.for_work(samples * bins_down * bins_across * job.channels * kOperationsPerElement)
        .for_each(count * bins_down, pool_row);
  }

  /// The samples lie on a grid, so the sum is taken along the rows, and then down them.
  void pool_bin(const Job& job, const Region& region, size_t row, size_t column,
                const float* images, size_t thread, float* out) const {
    WeightedTap* const down = job.taps + thread * (job.height + job.width);
    WeightedTap* const across = down + job.height;
    const size_t rows = weigh(region.y, row, job.height, job.width * job.channels, down);
    const size_t columns = weigh(region.x, column, job.width, job.channels, across);
    count_work(rows * columns * job.channels);
    const float* image = images + region.image * job.height * job.width * job.channels;
    float* const sums = job.rows + thread * job.height * job.channels;
    for (size_t i = 0; i < rows; ++i) {
      cpu_.kernels().blend(
          {image + down[i].offset, across, &columns, 0, 1, job.channels, sums + i * job.channels});
      down[i].offset = i * job.channels;
    }
    cpu_.kernels().blend({sums, down, &rows, 0, 1, job.channels, out});
  }

  /// Lists each element that a bin's samples read along one side once, and gives their count.
  static size_t weigh(const SampledSide& side, size_t bin, size_t size, size_t stride,
                      WeightedTap* taps) {
    size_t count = 0;
    const auto add = [&](size_t element, double weight) {
      if (weight == 0 || element >= size) return;
      WeightedTap* tap = taps + count;
      while (tap != taps && tap[-1].offset >= element * stride) --tap;
      if (tap == taps + count) taps[count++] = {element * stride, 0};
      tap->weight += static_cast<float>(weight / static_cast<double>(side.samples));
    };
    for (size_t i = 0; i < side.samples; ++i) {
      // In rising order, even in a box that is upside down.
      const size_t sample = side.bin_size < 0 ? side.samples - 1 - i : i;
      const auto position = side.position(bin, sample, static_cast<int64_t>(size));
      if (!position) continue;
      const auto element = static_cast<size_t>(*position);
      const double share = *position - static_cast<double>(element);
      add(element, 1 - share);
      add(element + 1, share);
    }
    return count;
  }

  Cpu cpu_;
  AlignOptions options_;
};

}  // namespace

std::unique_ptr<Layer> make_roi_align(const Node& node, const Cpu& cpu) {
  return is(&node, kChannelsLastRoiAlign) ? std::make_unique<RoiAlignLayer>(node, cpu) : nullptr;
}

}  // namespace twinfer::engine
