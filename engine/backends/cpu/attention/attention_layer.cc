// FusedAttention.
#include "engine/backends/cpu/attention/attention_operands.h"
#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {
namespace {

class AttentionLayer final : public JobLayer<AttentionLayer> {
 public:
  AttentionLayer(const Node& node, const Cpu& cpu) : cpu_(cpu), form_(node.attributes) {}

 private:
  friend JobLayer;

  struct Job {
    Job(const AttentionLayer& layer, const Operands& given, Scratch& scratch)
        : operands(layer.form_, given), attention(layer.cpu_, operands.shape(), scratch) {}

    AttentionOperands operands;
    AttentionJob attention;
  };

  void run_job(const Job& job, const Operands& /*operands*/) const {
    job.attention.run({[&](size_t head) { return job.operands.memory_of(head); },
                       [&](size_t head, size_t first, std::span<QueryRow> rows) {
                         job.operands.locate(head, first, rows);
                       },
                       form_.scale, form_.softcap, form_.zeroes_nans, job.operands.shape().keys});
  }

  Cpu cpu_;
  AttentionForm form_;
};

}  // namespace

std::unique_ptr<Layer> make_attention(const Node& node, const Cpu& cpu) {
  return is(&node, attention::kName) ? std::make_unique<AttentionLayer>(node, cpu) : nullptr;
}

}  // namespace twinfer::engine
