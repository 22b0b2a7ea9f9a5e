#include "engine/quantize/rewrite/weight_store.h"

namespace twinfer::engine::quant {
namespace {

bool round_alike(const LayerDecision& a, const LayerDecision& b) {
  return a.input_gains == b.input_gains && a.output_gains == b.output_gains &&
         a.input_grid.scale == b.input_grid.scale;
}

}  // namespace

const QuantizedWeights& WeightStore::get(size_t layer, const LayerDecision& decision,
                                         const Decisions& all) {
  const bool has_blocks =
      decision.form == Form::weights_4bit || decision.form == Form::weights_8bit;
  const size_t owner = model_.owners[layer];
  // A product's 4 bits are fitted to its inputs, and would suit no table.
  const bool shares = has_blocks && (decision.form == Form::weights_8bit ||
                                     model_.layers[owner].kind == model_.layers[layer].kind);
  const size_t source = shares ? owner : layer;
  Entry& entry = entries_[{source, decision.form}];
  if (entry.weights.integers && (has_blocks || round_alike(entry.decision, decision)))
    return entry.weights;
  entry.decision = decision;
  if (!has_blocks) {
    return entry.weights =
               quantize_rows(model_.layers[layer], decision, all.schema, kernels_.allocator());
  }
  entry.decision.channels = all.layers[source].channels;
  return entry.weights = quantize_blocks(model_.layers[source], entry.decision, all.block_size,
                                         nullptr, kernels_);
}

void WeightStore::compensate(size_t layer, const Decisions& decisions,
                             const ErrorFeedback& feedback) {
  entries_[{layer, Form::weights_4bit}].weights = quantize_blocks(
      model_.layers[layer], decisions.layers[layer], decisions.block_size, &feedback, kernels_);
}

}  // namespace twinfer::engine::quant
