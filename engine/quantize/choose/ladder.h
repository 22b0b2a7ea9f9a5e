// The forms that a recipe allows each layer, from the narrowest to float, and what they weigh.
#pragma once

#include <array>

#include "engine/quantize/choose/decisions.h"

namespace twinfer::engine::quant {

/// `narrow` is the mode's own form. `wide` has 8-bit weights, and activations that twinfer leaves
/// float.
enum class Width { narrow, wide, floating };
/// For each layer that owns its weights. Those that share them follow it.
using Widths = std::vector<Width>;

class Ladder {
 public:
  /// Throws if the recipe does not fit the model. Both must outlive it.
  Ladder(const FloatModel& model, const Recipe& recipe);

  [[nodiscard]] Form form(size_t layer, Width width) const;
  /// Why a layer does not have its mode's form at any width. Null if it does.
  [[nodiscard]] const char* reason(size_t layer) const { return layers_[layer].reason; }
  /// Takes a layer's narrow form away.
  void rule_out_narrow(size_t layer, const char* reason);
  [[nodiscard]] bool is_kept_float(const Node& node) const;

  /// The layers that own their weights, and can be quantized.
  [[nodiscard]] std::vector<size_t> owners() const;
  /// Of a layer's weights and scales in the file.
  [[nodiscard]] uint64_t bytes(size_t layer, Width width) const;
  /// How many more bytes the weights may take within the mode's limit on size. Can be negative.
  [[nodiscard]] int64_t room(const Widths& widths) const;

 private:
  struct Rungs {
    Form narrow = Form::floating;
    Form wide = Form::floating;
    const char* reason = nullptr;
  };

  [[nodiscard]] Rungs rungs_of(const WeightedLayer& layer) const;
  void tie_tables();

  const FloatModel& model_;
  const Recipe& recipe_;
  std::vector<std::string> kept_nodes_;
  std::vector<Rungs> layers_;
};

/// A product with so many outputs gives a score to each token of a vocabulary.
inline constexpr size_t kSmallestVocabulary = 4096;

}  // namespace twinfer::engine::quant
