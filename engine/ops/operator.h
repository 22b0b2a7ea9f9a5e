// What the engine knows of an operator: its arity, its rules and its reference implementation.
#pragma once

#include <array>

#include "engine/core/conversion.h"
#include "engine/core/datum.h"
#include "engine/core/message.h"
#include "engine/core/strided_walk.h"
#include "engine/graph/graph.h"
#include "engine/ops/random_key.h"

namespace twinfer::engine {

/// A node, as its type and shape rules see it.
struct Inference {
  const Node& node;
  const Attributes& attributes;
  std::span<const TensorInfo* const> inputs;  // Null where one is left out.
  std::span<TensorInfo> outputs;

  [[nodiscard]] bool has(size_t input) const { return input < inputs.size() && inputs[input]; }
  [[nodiscard]] ElementType type(size_t input) const { return inputs[input]->type; }
  [[nodiscard]] const Dims& shape(size_t input) const { return *inputs[input]->shape; }
  /// The elements of a list of integers, as far as they are known. None if it is left out.
  [[nodiscard]] std::optional<Dims> integers(size_t input) const;
  /// The same, if all are constants.
  [[nodiscard]] std::optional<std::vector<int64_t>> constants(size_t input) const;
  /// The same as `integers`, but only of a tensor short enough to be part of a shape.
  [[nodiscard]] std::optional<Dims> shape_elements(size_t input) const;

  void set_shape(const Dims& shape, size_t output = 0) const;
  void set_rank(size_t rank) const { set_shape(Dims(rank, Dim::unknown())); }
};

/// The tensors of one node in one run.
struct Operands {
  std::span<const TensorView> inputs;
  std::span<const TensorView> outputs;
  RandomKey random_key;  // Of a random operator.

  /// False if it is left out.
  [[nodiscard]] TensorView input(size_t index) const {
    return index < inputs.size() ? inputs[index] : TensorView();
  }
  [[nodiscard]] const TensorView& output() const { return outputs[0]; }
};

using RangeVisitor = FunctionRef<void(size_t begin, size_t end)>;

/// A backend's own way to move elements. Moving has no rounding for a reference to check, so an
/// operator that does nothing else has one implementation, which says what goes where.
class Mover {
 public:
  virtual ~Mover() = default;

  virtual void copy(const StridedCopy& box) const = 0;
  /// Shares `0..count` among threads, where each moves so many bytes. `visit` is a parallel task.
  virtual void for_ranges(size_t count, size_t bytes_each, RangeVisitor visit) const = 0;
};

/// A node, as its reference implementation sees it. Its rules have passed, and an output has
/// elements.
struct Invocation : Operands {
  const Node& node;
  const Attributes& attributes;
  Allocator& allocator;
  const Mover* mover = nullptr;

  /// These use the mover, or else plain loops.
  void copy(const StridedCopy& box) const;
  void copy(const TensorView& from, std::byte* to) const;
  void for_ranges(size_t count, size_t bytes_each, RangeVisitor visit) const;

  /// A list of at most one integer for each axis. Empty if it is left out.
  [[nodiscard]] PerAxis<int64_t> integers(size_t index) const;
  /// A copy in float64. No tensor if it is left out.
  [[nodiscard]] Tensor widened(size_t index) const;
};

/// An If, Loop or Scan in progress. The executor runs the subgraphs that it asks for, one iteration
/// at a time, and so can pause or cancel at any step within them.
class ControlFlow {
 public:
  virtual ~ControlFlow() = default;

  /// Sets `inputs`, and gives the subgraph to run on them. Null once the node's outputs are set.
  virtual const Subgraph* next() = 0;
  /// Takes that subgraph's outputs.
  virtual void take(std::span<const Datum> results) = 0;

  std::vector<Datum> inputs;  // The subgraph's own. The runtime adds those that it captures.
};

/// The call of an operator that allocates its own outputs, because their shapes depend on the data.
/// Its rules have passed.
struct Production {
  const Node& node;
  const Attributes& attributes;
  Allocator& allocator;
  std::span<const Datum> inputs;  // It must not write to their elements, but may share them.
  std::span<Datum> outputs;
  /// Control flow sets this in place of its outputs. Both spans last as long as it does.
  std::unique_ptr<ControlFlow>& control_flow;

  /// False if it is left out.
  [[nodiscard]] TensorView input(size_t index) const {
    return index < inputs.size() ? inputs[index].tensor.view() : TensorView();
  }
  /// A new tensor, of the type that the type rule gave.
  [[nodiscard]] TensorView create_output(size_t index, ShapeView shape) const;
};

class Expansion;

/// What a file calls an operator and its attributes.
struct OperatorNames {
  // NOLINTNEXTLINE(google-explicit-constructor): most operators have no attributes.
  constexpr OperatorNames(const char* op_name, const char* attribute_names = "")
      : name(op_name), attributes(attribute_names) {}

  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr OperatorNames(std::string_view op_name) : name(op_name), attributes("") {}

  [[nodiscard]] bool has_attribute(std::string_view attribute) const;

  std::string_view name;
  /// Those of every opset, with spaces between them. The reader refuses any other.
  const char* attributes;
};

struct Operator : OperatorNames {
  static constexpr size_t kVariadic = SIZE_MAX;
  enum Trait : uint16_t {
    /// The output is the first input's bytes under another shape.
    kView = 1,
    /// It reads its input's shape, and never the elements.
    kShapeOnly = 2,
    /// Its shape rule copes with inputs of unknown rank.
    kAnyRank = 4,
    /// Each element of the output comes from the same place in the broadcast inputs.
    kElementwise = 8,
    /// It draws random numbers, so it is never folded.
    kRandom = 16,
    /// It only moves elements, and does so through its Invocation.
    kMoves = 32,
    /// It takes 4-bit tensors. So do views, and those that read only shapes; `infer` refuses the
    /// rest.
    kPacked = 64,
    /// It takes sequences or optionals, and checks them itself.
    kContainers = 128,
    /// It takes maps, or tensors of the types that `is_rare` names, and checks them itself.
    kRareValues = 256,
    /// Its one implementation is tuned, and shares its work through its Invocation.
    kTuned = 512,
  };

  size_t min_inputs;
  size_t max_inputs;
  void (*type_rule)(const Inference&);
  /// It throws if the shapes cannot fit, and leaves unknown what depends on something unknown.
  void (*shape_rule)(const Inference&);
  void (*run)(const Invocation&);
  uint16_t traits = 0;
  /// One bit for each input whose elements decide the output's shape.
  uint8_t shape_operands = 0;
  size_t max_outputs = 1;
  /// The attributes that older opsets have in place of inputs 1, 2 and 3.
  std::array<const char*, 3> former_attributes{};
  /// In place of `run`, where shapes depend on the data. The shape rule leaves those unknown.
  void (*produce)(const Production&) = nullptr;
  /// Writes the node as simpler ones, once its rules have passed. If it gives false it has changed
  /// nothing, and the node needs `run`.
  bool (*expand)(Expansion&, const Node&) = nullptr;
  /// Where in the first input's elements an output starts, if it is one contiguous run of them.
  std::optional<size_t> (*locate_part)(const Invocation&, size_t output) = nullptr;
  /// When a backend claims a node, the node gets a nameless copy of its operator, so that no pass
  /// matches it. This points to the real operator.
  const Operator* stands_for = nullptr;

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
  [[nodiscard]] bool is_shape_operand(size_t input) const {
    return input < 8 && (shape_operands >> input & 1) != 0;
  }
};

/// An operator that allocates its own outputs.
constexpr Operator producing(Operator op, void (*produce)(const Production&)) {
  op.produce = produce;
  return op;
}

inline std::string_view shown_name(const Operator& op) {
  return op.stands_for ? op.stands_for->name : op.name;
}

/// Applies a node's rules.
std::vector<TensorInfo> infer(const Node& node, std::span<const TensorInfo* const> inputs);

/// The same, on the operands of one run. A packed constant may be missing from them.
std::vector<TensorInfo> infer(const Node& node, std::span<const Datum> inputs);

/// Runs a node's reference implementation, given what `infer` returned, with constant shapes.
std::vector<Tensor> evaluate(const Node& node, std::span<const Tensor> inputs,
                             std::span<const TensorInfo> outputs, Allocator& allocator);

/// The tensor itself, if a shape rule has worked out all its elements.
Tensor inferred_tensor(const TensorInfo& info, Allocator& allocator);

/// A shape that planning has settled. Throws if such a tensor is too large.
Shape settled_shape(const TensorInfo& info);

/// Such as `node "conv1" (Conv)`.
std::string describe(const Node& node);

inline bool is(const Node* node, std::string_view op) { return node && node->op->name == op; }

}  // namespace twinfer::engine
