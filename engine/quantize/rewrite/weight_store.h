#pragma once

#include <map>

#include "engine/quantize/rewrite/quantized_weights.h"

namespace twinfer::engine::quant {

/// The weights that one recipe has quantized so far. A search writes the model many times, and
/// layers that share their weights get the same bytes.
class WeightStore {
 public:
  /// Both must outlive it.
  WeightStore(const FloatModel& model, MatrixKernels& kernels) : model_(model), kernels_(kernels) {}

  /// It lasts until the next call.
  const QuantizedWeights& get(size_t layer, const LayerDecision& decision, const Decisions& all);
  /// From now on, the 4-bit weights of a layer that owns them are rounded with this feedback.
  void compensate(size_t layer, const Decisions& decisions, const ErrorFeedback& feedback);

 private:
  struct Entry {
    LayerDecision decision;
    QuantizedWeights weights;
  };

  const FloatModel& model_;
  MatrixKernels& kernels_;
  std::map<std::pair<size_t, Form>, Entry> entries_;
};

}  // namespace twinfer::engine::quant
