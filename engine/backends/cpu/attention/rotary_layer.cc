#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/ops/attention/rotary_embedding.h"

namespace twinfer::engine {
namespace {

class RotaryLayer final : public JobLayer<RotaryLayer> {
 public:
  RotaryLayer(const Node& node, const Cpu& cpu) : node_(node), cpu_(cpu) {}

 private:
  friend JobLayer;

  struct Job {
    Job(const RotaryLayer& layer, const Operands& operands, Scratch& scratch)
        : lines(layer.node_, operands), rows(scratch.take<size_t>(lines.count)) {}

    RotaryLines lines;
    size_t* rows;
  };

  void run_job(const Job& job, const Operands& operands) const {
    const RotaryLines& lines = job.lines;
    for (size_t line = 0; line < lines.count; ++line) job.rows[line] = lines.table_row(line);
    const TensorView& input = operands.inputs[0];
    cpu_.for_rows(input, input.shape.size() - 1, [&](size_t line, size_t length) {
      const size_t first = job.rows[line] * lines.pairs;
      const Rotation rotation{lines.cosines.as<float>() + first, lines.sines.as<float>() + first,
                              lines.pairs, lines.is_interleaved};
      for (size_t at = line * length; at < (line + 1) * length; at += lines.features)
        cpu_.decoder().rotate(rotation, input.as<float>() + at, lines.features,
                              operands.output().as<float>() + at);
    });
  }

  const Node& node_;
  Cpu cpu_;
};

}  // namespace

std::unique_ptr<Layer> make_rotary(const Node& node, const Cpu& cpu) {
  const bool rotates = is(&node, "RotaryEmbedding") || is(&node, "com.microsoft.RotaryEmbedding");
  if (!rotates || takes_float64(node)) return nullptr;
  return std::make_unique<RotaryLayer>(node, cpu);
}

}  // namespace twinfer::engine
