// A chain of elementwise nodes, as a short program over the kernels' vector primitives.
#pragma once

#include "engine/backends/cpu/kernels/kernel_table.h"
#include "engine/graph/graph.h"

namespace twinfer::engine {

/// Every step gives floats. A bool is 1 or 0.
struct MapStep {
  enum class Kind { input, constant, activation, unary, binary, select };

  [[nodiscard]] size_t operand_count() const {
    return kind <= Kind::constant ? 0 : kind == Kind::select ? 3 : kind == Kind::binary ? 2 : 1;
  }

  Kind kind;
  /// An input's index, or a Unary or a Binary.
  size_t code = 0;
  std::array<size_t, 3> operands{};  // Earlier steps.
  Activation activation;
  /// A constant has one number or, in an epilogue, one for each channel.
  std::vector<float> numbers;
};

/// The last step gives the result.
struct MapProgram {
  /// So many tiles fit on a thread's stack.
  static constexpr size_t kMostSteps = 32;

  /// What a node computes, if the kernels can. Its input steps name the node's inputs.
  static std::optional<MapProgram> of(const Node& node);
  /// It has no steps if the attribute is absent.
  static MapProgram stored_in(const Attributes& attributes, std::string_view name);
  void store(Attributes& attributes, std::string_view name) const;

  /// Gives the new step's place.
  size_t add(const MapStep& step);
  /// Adds another program, with the steps that `input` gives in place of its inputs.
  size_t add(const MapProgram& other, FunctionRef<size_t(size_t index)> input);

  std::vector<MapStep> steps;
};

}  // namespace twinfer::engine
