// LinearAttention. A head's state stays in cache while all the tokens pass.
#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/core/time_limit.h"
#include "engine/ops/attention/linear_attention.h"

namespace twinfer::engine {
namespace {

using enum LinearAttention::Input;

class LinearAttentionLayer final : public JobLayer<LinearAttentionLayer> {
 public:
  LinearAttentionLayer(const Node& node, const Cpu& cpu) : node_(node), cpu_(cpu) {}

 private:
  friend JobLayer;

  struct Job {
    Job(const LinearAttentionLayer& layer, const Operands& operands, Scratch& scratch)
        : sizes(layer.node_.attributes, operands),
          states(operands.outputs.size() > 1
                     ? operands.outputs[1].as<float>()
                     : scratch.take<float>(uint64_t{sizes.samples} * sizes.heads * sizes.depth *
                                           sizes.width)),
          decays(scratch.take<float>(operands.input(kDecay).size())) {}

    LinearAttention sizes;
    float* states;
    float* decays;
  };

  void run_job(const Job& job, const Operands& operands) const {
    const LinearAttention& sizes = job.sizes;
    const TensorView logarithms = operands.input(kDecay);
    if (logarithms) {
      cpu_.for_elements(logarithms.size(), [&](size_t begin, size_t end) {
        cpu_.kernels().activate({Activation::Kind::exp}, logarithms.as<float>() + begin,
                                job.decays + begin, 1, end - begin, 0);
      });
    }
    const size_t elements = sizes.depth * sizes.width;
    const auto run_head = [&](size_t index, size_t /*thread*/) {
      static constexpr float kNoDecay = 1;
      const size_t head = index % sizes.heads;
      float* const state = job.states + index * elements;
      const TensorView past = operands.input(kPastState);
      past ? std::copy_n(past.as<float>() + index * elements, elements, state)
           : std::fill_n(state, elements, 0.F);
      const size_t first = index / sizes.heads * sizes.tokens;
      for (size_t token = first; token < first + sizes.tokens; ++token) {
        count_work(elements);
        const auto features = [&](size_t input) -> const float* {
          const TensorView tensor = operands.input(input);
          return tensor ? tensor.as<float>() + sizes.offset(input, token, head) : nullptr;
        };
        cpu_.decoder().update_state(
            {.state = state,
             .depth = sizes.depth,
             .width = sizes.width,
             .decay = logarithms ? Broadcast{job.decays + sizes.offset(kDecay, token, head),
                                             sizes.decay_step}
                                 : Broadcast{&kNoDecay, 0},
             .key = features(kKey),
             .value = features(kValue),
             .beta = features(kBeta),
             .queries = features(kQuery),
             .query_count = sizes.queries,
             .scale = static_cast<float>(sizes.scale),
             .out = operands.output().as<float>() +
                    (token * sizes.heads + head) * sizes.queries * sizes.width});
        if (operands.outputs.size() > 2) {
          std::copy_n(state, elements,
                      operands.outputs[2].as<float>() + (token * sizes.heads + head) * elements);
        }
      }
    };
    const size_t heads = sizes.samples * sizes.heads;
    cpu_.for_work(uint64_t{heads} * elements * (kOperationsPerElement + 8 * sizes.tokens))
        .for_each(heads, run_head);
  }

  const Node& node_;
  Cpu cpu_;
};

}  // namespace

std::unique_ptr<Layer> make_linear_attention(const Node& node, const Cpu& cpu) {
  const bool is_linear = is(&node, "LinearAttention") || is(&node, "com.microsoft.LinearAttention");
  if (!is_linear || takes_float64(node)) return nullptr;
  return std::make_unique<LinearAttentionLayer>(node, cpu);
}

}  // namespace twinfer::engine
