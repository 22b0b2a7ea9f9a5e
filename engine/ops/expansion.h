#pragma once

#include "engine/core/error.h"
#include "engine/ops/rules.h"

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

  /// Emits nothing if the value is null, or of that type already.
  Value* cast(Value* value, ElementType type);
  /// Either may be null, for a term that is left out.
  Value* sum(Value* a, Value* b);
  Value* concat(int64_t axis, std::initializer_list<Value*> parts);
  Value* transpose(Value* value, ShapeView permutation);
  /// `sizes` are lists to be joined. A zero in them is a size of zero.
  Value* reshape(Value* value, std::initializer_list<Value*> sizes);
  /// Lists of sizes, which are constants as far as the shape is known.
  Value* sizes_of(Value* value, int64_t first_axis, int64_t end_axis);
  Value* size_of(Value* value, int64_t axis);
  /// 0, 1, 2 and so on, for the length of an axis.
  Value* indices_along(Value* value, int64_t axis);

  /// Makes every use of one of the node's outputs a use of `with`. Once all are replaced, the
  /// node's inputs are gone, so call it last.
  virtual void replace(Value* output, Value* with) = 0;
  /// The same for each output that is used, cast to its type. Gives true, for `expand` to return.
  bool replace_outputs(const Node& node, std::initializer_list<Value*> values);
};

/// Thrown by an expansion that must wait until a run has given its inputs their ranks.
struct UnknownRank : Error {
  using Error::Error;
};

/// Throws UnknownRank if not even that is known.
const Dims& known_shape(const Value* value);

/// What an expansion computes in, since the 16-bit floating types are only for storage.
constexpr ElementType arithmetic_type(ElementType type) {
  return type == ElementType::float64 ? type : ElementType::float32;
}

/// An operator that is expanded where it can be.
constexpr Operator with_expansion(Operator op, bool (*expand)(Expansion&, const Node&)) {
  op.expand = expand;
  return op;
}

/// An operator that is always expanded, so that its shapes follow from the nodes that replace it.
constexpr Operator expanded(OperatorNames name, size_t min_inputs, size_t max_inputs,
                            void (*type_rule)(const Inference&),
                            bool (*expand)(Expansion&, const Node&), size_t max_outputs = 1) {
  Operator op{name, min_inputs, max_inputs, type_rule, no_shape, nullptr};
  op.max_outputs = max_outputs;
  op.expand = expand;
  return op;
}

}  // namespace twinfer::engine
