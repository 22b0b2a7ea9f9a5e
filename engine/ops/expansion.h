#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine {

/// Writes one node as simpler ones, at load. They follow the newest opset.
class Expansion {
 public:
  virtual ~Expansion() = default;

  [[nodiscard]] virtual Graph& graph() const = 0;

  /// Adds a node, and gives its outputs their types and shapes. If its inputs are constant, so are
  /// its outputs.
  virtual std::vector<Value*> emit_outputs(size_t count, std::string_view op,
                                           std::span<Value* const> inputs,
                                           const Attributes& attributes) = 0;
  Value* emit(std::string_view op, std::span<Value* const> inputs, const Attributes& attributes);
  Value* emit(std::string_view op, std::initializer_list<Value*> inputs);
  Value* emit(std::string_view op, std::initializer_list<Value*> inputs,
              const Attributes& attributes);

  /// Constants.
  Value* scalar(double value, ElementType type = ElementType::float32);
  Value* integers(ShapeView list);
  Value* integers(std::initializer_list<int64_t> list) { return integers(ShapeView(list)); }

  /// Makes every use of one of the node's outputs a use of `with`. Once all are replaced, the
  /// node's inputs are gone, so call it last.
  virtual void replace(Value* output, Value* with) = 0;
};

}  // namespace twinfer::engine
