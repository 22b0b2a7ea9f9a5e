#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// A RotaryEmbedding of ONNX or of onnxruntime, in one run. Its input is lines, each of one or more
/// heads of one token.
class RotaryLines {
 public:
  /// The node's rules have passed.
  RotaryLines(const Node& node, const Operands& operands);

  /// The row of the tables that holds a line's angles. Throws if there is none.
  [[nodiscard]] size_t table_row(size_t line) const;

  TensorView cosines;
  TensorView sines;
  size_t count;
  size_t length;
  size_t features;  // Of a head.
  size_t pairs;
  bool is_interleaved;

 private:
  TensorView positions_;
  bool counts_from_first_;
  size_t tokens_;
  size_t lines_per_sample_;
};

}  // namespace twinfer::engine
