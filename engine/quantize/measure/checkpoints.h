// Where a quantized model is compared with the float one.
#pragma once

#include "engine/quantize/model/float_model.h"
#include "engine/quantize/model/scores.h"

namespace twinfer::engine::quant {

struct Checkpoint {
  std::string name;
  size_t value;  // Its id in the main graph.
  std::optional<Scores> scores;
  /// True of a decoder's keys or values. Their error matters as far as it reaches the scores.
  bool is_cache = false;
  /// True of an output of a model that upsamples signals, as a vocoder does. If it is long, it is a
  /// sound, whose phase drifts at the slightest error and is not heard.
  bool may_be_sound = false;
  /// If it joins tensors, such as boxes and their scores: the axis, and their sizes along it.
  size_t axis = 0;
  std::vector<size_t> parts;
};

/// The slightest error can change a choice, such as which boxes to keep or how long a sound lasts,
/// and what follows can then not be compared at all. So a quantized model is measured where it
/// chooses, and goes on with the float model's choices.
class Checkpoints {
 public:
  explicit Checkpoints(const FloatModel& model);

  [[nodiscard]] std::span<const Checkpoint> all() const { return points_; }

  /// Makes a form of the model give the checkpoints, and then its choices.
  [[nodiscard]] Graph giving_choices(Graph graph) const;
  /// Makes one give the checkpoints, and take the choices after its own inputs.
  [[nodiscard]] Graph taking_choices(Graph graph) const;

 private:
  void add(const Value& value, std::string name);

  std::vector<Checkpoint> points_;
  std::vector<size_t> choices_;  // The values' ids.
};

}  // namespace twinfer::engine::quant
