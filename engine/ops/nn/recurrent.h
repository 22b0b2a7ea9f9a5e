// What RNN, GRU and LSTM share with their tuned layer.
#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine::recurrent {

enum Input : size_t {
  kInput,
  kInputWeights,
  kHiddenWeights,
  kBias,
  kLengths,
  kInitialHidden,
  kInitialCell,
  kPeepholes,
};
enum Output : size_t { kSequence, kLastHidden, kLastCell };

enum class Cell : uint8_t { rnn, gru, lstm };

/// A node's attributes. Reading them throws if they are wrong.
struct Spec {
  explicit Spec(const Node& node);

  [[nodiscard]] size_t gates() const { return cell == Cell::lstm ? 4 : cell == Cell::gru ? 3 : 1; }
  /// The time that a direction reaches at one of its steps.
  [[nodiscard]] size_t time_at(size_t direction, size_t step, size_t steps) const {
    return is_reverse || direction == 1 ? steps - 1 - step : step;
  }

  Cell cell;
  size_t directions;
  bool is_reverse;
  bool is_batch_first;
  bool resets_product;  // GRU's linear_before_reset.
  /// No peepholes, clipping or coupled gates, and the default activations.
  bool is_ordinary;
};

/// The sizes of one run, and where its rows are in either layout.
class Layout {
 public:
  Layout(const Spec& spec, const Operands& operands);

  /// Throws if a sequence's length is out of range.
  [[nodiscard]] size_t length(size_t row) const;

  // In elements.
  [[nodiscard]] size_t input_offset(size_t time, size_t row) const;
  [[nodiscard]] size_t state_offset(size_t direction, size_t row) const;
  [[nodiscard]] size_t sequence_offset(size_t time, size_t direction, size_t row) const;

  size_t steps;
  size_t batch;
  size_t features;
  size_t hidden;

 private:
  size_t directions_;
  bool is_batch_first_;
  TensorView lengths_;
};

}  // namespace twinfer::engine::recurrent
