// The statistics of instance and group normalization, with channels last.
#include <cmath>

#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/ops/fused.h"
#include "engine/ops/nn/normalization.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

/// Each run of pixels gives its own mean, and its squares about that, so the image is read from
/// memory once and nothing cancels. The runs are then joined in float64.
class ChannelStatisticsLayer final : public JobLayer<ChannelStatisticsLayer> {
 public:
  ChannelStatisticsLayer(const Node& node, const Cpu& cpu)
      : cpu_(cpu),
        groups_(static_cast<size_t>(node.attributes.integer("num_groups"))),
        epsilon_(epsilon_of(node.attributes)) {}

 private:
  friend JobLayer;

  static constexpr size_t kRun = 128;
  static constexpr size_t kChannelsAtOnce = 64;

  struct Job {
    Job(const ChannelStatisticsLayer& /*layer*/, const Operands& operands, Scratch& scratch)
        : image(operands.inputs[0].shape, 1, operands.inputs[0].shape.size() - 1),
          runs(ceil_div(image.length, kRun)),
          means(scratch.take<float>(uint64_t{image.outer} * runs * image.inner)),
          squares(scratch.take<float>(uint64_t{image.outer} * runs * image.inner)) {}

    [[nodiscard]] size_t pixels_in(size_t run) const {
      return std::min(kRun, image.length - run * kRun);
    }

    AxisSplit image;
    size_t runs;
    float* means;  // [batch, runs, channels]
    float* squares;
  };

  void run_job(const Job& job, const Operands& operands) const {
    const TensorView& input = operands.inputs[0];
    cpu_.for_work(input.size() * kOperationsPerElement)
        .for_ranges(job.image.outer * job.runs, [&](size_t begin, size_t end) {
          for (size_t run = begin; run < end; ++run) measure_run(job, input.as<float>(), run);
        });
    cpu_.for_work(input.size())
        .for_ranges(job.image.outer * groups_, [&](size_t begin, size_t end) {
          for (size_t group = begin; group < end; ++group) join_runs(job, operands, group);
        });
  }

  void measure_run(const Job& job, const float* input, size_t index) const {
    const KernelTable& kernels = cpu_.kernels();
    const size_t channels = job.image.inner;
    const size_t pixels = job.pixels_in(index % job.runs);
    const auto divisor = static_cast<float>(pixels);
    input += (index / job.runs * job.image.length + index % job.runs * kRun) * channels;
    for (size_t first = 0; first < channels; first += kChannelsAtOnce) {
      const size_t count = std::min(kChannelsAtOnce, channels - first);
      float* means = job.means + index * channels + first;
      float* squares = job.squares + index * channels + first;
      kernels.fold_columns(Fold::sum, {input + first, pixels, count, channels, means});
      kernels.combine(Binary::divide, {means, 1}, {&divisor, 0}, means, count);
      std::copy_n(means, count, squares);
      kernels.fold_columns(Fold::squares, {input + first, pixels, count, channels, squares});
    }
  }

  void join_runs(const Job& job, const Operands& operands, size_t group) const {
    const size_t channels = job.image.inner;
    const size_t size = channels / groups_;
    const size_t first = group % groups_ * size;
    const size_t start = group / groups_ * job.runs * channels + first;
    // About the first run's mean, which is near enough to the group's.
    const double origin = job.runs > 0 ? job.means[start] : 0;
    double sum = 0;
    double squares = 0;
    for (size_t run = 0; run < job.runs; ++run) {
      const auto pixels = static_cast<double>(job.pixels_in(run));
      for (size_t at = start + run * channels; at < start + run * channels + size; ++at) {
        const double distance = job.means[at] - origin;
        sum += pixels * distance;
        squares += job.squares[at] + pixels * distance * distance;
      }
    }
    const double count = static_cast<double>(job.image.length) * static_cast<double>(size);
    const double shift = sum / count;
    const double deviation = std::sqrt(std::max(squares / count - shift * shift, 0.0) + epsilon_);
    for (size_t i = 0; i < size; ++i) {
      operands.outputs[0].as<float>()[group * size + i] = static_cast<float>(origin + shift);
      operands.outputs[1].as<float>()[group * size + i] =
          static_cast<float>(operands.inputs[1].as<float>()[first + i] / deviation);
    }
  }

  Cpu cpu_;
  size_t groups_;
  float epsilon_;
};

}  // namespace

std::unique_ptr<Layer> make_channel_statistics(const Node& node, const Cpu& cpu) {
  if (!is(&node, kChannelStatistics)) return nullptr;
  return std::make_unique<ChannelStatisticsLayer>(node, cpu);
}

}  // namespace twinfer::engine
