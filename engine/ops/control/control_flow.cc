// If, Loop, Scan and SequenceMap.
#include "engine/ops/control/control_flow.h"

#include <utility>
#include "engine/ops/catalog.h"
#include "engine/ops/control/stack.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

const Subgraph& body_of(const Node& node) {
  const Subgraph* body = node.subgraph("body");
  if (!body || node.subgraphs.size() != 1) reject({"it must have one subgraph, \"body\""});
  return *body;
}

const TensorInfo& given(const Node& node, size_t input) {
  if (input >= node.own_inputs() || !node.inputs[input]) reject({"input ", input, " is missing"});
  return node.inputs[input]->info;
}

/// What holds of a value that may be either.
TensorInfo either(const TensorInfo& a, const TensorInfo& b, size_t output) {
  if (a.type != b.type || a.kind != b.kind) {
    reject({"output ", output, " would be ", a.type, a.is_sequence() ? " tensors" : "", " or ",
            b.type, b.is_sequence() ? " tensors" : ""});
  }
  TensorInfo info = kind_of(a);
  info.is_optional |= b.is_optional;
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) return info;
  Dims& shape = info.shape.emplace(*a.shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!always_equal(shape[axis], (*b.shape)[axis])) shape[axis] = Dim::unknown();
  }
  return info;
}

void require_tensor(const TensorInfo& info, const char* what) {
  if (!info.is_tensor()) reject({what, " must be a tensor"});
}

int64_t single(const TensorView& tensor, const char* what) {
  if (!tensor || tensor.size() != 1) reject({what, " must be one element, not ", tensor.shape});
  return element_at<int64_t>(tensor, 0);
}

void if_type(const Inference& node) {
  require_tensor(given(node.node, 0), "the condition");
  const Graph* first = nullptr;
  for (const char* name : {"then_branch", "else_branch"}) {
    const Subgraph* branch = node.node.subgraph(name);
    if (!branch || !branch->graph) {
      if (!node.attributes.has(kBranchFailure)) reject({"it has no ", name});
      continue;
    }
    const std::vector<Value*>& outputs = branch->graph->outputs;
    if (outputs.size() != node.outputs.size()) {
      reject({name, " has ", outputs.size(), " outputs, but the node has ", node.outputs.size()});
    }
    first = first ? first : branch->graph.get();
    for (size_t i = 0; i < outputs.size(); ++i) {
      node.outputs[i] = either(first->outputs[i]->info, outputs[i]->info, i);
    }
  }
  if (!first) reject({"it has no branches"});
}

class IfControl final : public ControlFlow {
 public:
  explicit IfControl(const Production& call)
      : outputs_(call.outputs), branch_(call.node.subgraph(branch_name(call.input(0)))) {
    if (!branch_ || !branch_->graph) reject({Quoted{call.attributes.text(kBranchFailure, "")}});
  }

  const Subgraph* next() override { return std::exchange(branch_, nullptr); }
  void take(std::span<const Datum> results) override {
    std::ranges::copy(results, outputs_.begin());
  }

 private:
  std::span<Datum> outputs_;
  const Subgraph* branch_;
};

/// One of a body's outputs, gathered from every iteration along a new axis.
TensorInfo stacked(const TensorInfo& each, int64_t axis) {
  require_tensor(each, "a scan output");
  refuse_strings(each.type);
  TensorInfo info = kind_of(each);
  if (!each.shape) return info;
  // A symbolic dimension of the body may differ between iterations, so it cannot be used outside.
  Dims shape;
  for (const Dim& dim : *each.shape) shape.push_back(dim.is_constant() ? dim : Dim::unknown());
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(resolve_axis(axis, shape.size() + 1)),
               Dim::unknown());
  if (shape.size() > kMaxRank) fail_rank_limit();
  info.shape = shape;
  return info;
}

/// What the file declares of a tensor, with unknown sizes for the free ones.
std::optional<Dims> declared_shape(const Placeholder& placeholder) {
  if (!placeholder.shape) return std::nullopt;
  Dims shape;
  for (const auto& [size, name] : *placeholder.shape)
    shape.push_back(size ? *size : Dim::unknown());
  return shape;
}

/// Fills in what `shape` leaves open from the declaration, if that has its rank.
void refine(std::optional<Dims>& shape, const Placeholder& placeholder) {
  const std::optional<Dims> declared = declared_shape(placeholder);
  if (!shape) shape = declared;
  if (!declared || declared->size() != shape->size()) return;
  for (size_t axis = 0; axis < shape->size(); ++axis) {
    if (!(*shape)[axis].is_constant()) (*shape)[axis] = (*declared)[axis];
  }
}

/// A scan output of a body that never ran. Its shape follows from what the body declares, as in
/// onnxruntime, and any size that is still open is zero.
Tensor stack_of_nothing(const Production& call, size_t body_output, int64_t axis) {
  const Graph& body = *body_of(call.node).graph;
  std::vector<TensorInfo> infos;
  infos.reserve(body.values.size());
  for (const auto& value : body.values) infos.push_back(value->info);
  for (size_t i = 0; i < body.signature.inputs.size(); ++i)
    refine(infos[body.inputs[i]->id].shape, body.signature.inputs[i]);
  try {
    for (const auto& node : body.nodes) {
      std::vector<const TensorInfo*> inputs;
      inputs.reserve(node->inputs.size());
      for (const Value* input : node->inputs) inputs.push_back(input ? &infos[input->id] : nullptr);
      const std::vector<TensorInfo> outputs = infer(*node, inputs);
      for (size_t i = 0; i < outputs.size(); ++i) infos[node->outputs[i]->id] = outputs[i];
    }
  } catch (const Error& error) {
    // A file's declared shapes may be wrong. If they do not fit, the other values keep the shapes
    // that loading inferred.
    if (error.code() != ErrorCode::invalid_model) throw;
  }
  TensorInfo& each = infos[body.outputs[body_output]->id];
  refine(each.shape, body.signature.outputs[body_output]);
  Shape shape;
  for (const Dim& dim : stacked(each, axis).shape.value_or(Dims{0}))
    shape.push_back(dim.is_constant() ? dim.value() : 0);
  return {call.allocator, each.type, shape};
}

/// The type of a loop-carried value: the body gets `initial` in its first iteration, and then its
/// own output.
TensorInfo carried_output(const TensorInfo& initial, const TensorInfo& last, size_t output) {
  TensorInfo info = either(initial, last, output);
  for (size_t axis = 0; info.shape && axis < info.shape->size(); ++axis) {
    if (!(*info.shape)[axis].is_constant()) (*info.shape)[axis] = Dim::unknown();
  }
  return info;
}

size_t loop_states(const Node& node) { return std::max<size_t>(node.own_inputs(), 2) - 2; }

/// The counter and the condition are scalars, or lists of one where the body declares them so.
Shape control_shape(const Signature& declared, size_t input) {
  const bool is_list = input < declared.inputs.size() && declared.inputs[input].shape &&
                       declared.inputs[input].shape->size() == 1;
  return is_list ? Shape{1} : Shape();
}

std::vector<TensorInfo> loop_inputs(const Node& node, const Signature& declared) {
  std::vector<TensorInfo> infos{{ElementType::int64, control_shape(declared, 0)},
                                {ElementType::boolean, control_shape(declared, 1)}};
  for (size_t i = 2; i < node.own_inputs(); ++i) {
    const TensorInfo& initial = given(node, i);
    TensorInfo& info = infos.emplace_back(kind_of(initial));
    // Its shape may change in each iteration. Its rank is trusted if the file declares the same.
    const auto* shape = i < declared.inputs.size() ? &declared.inputs[i].shape : nullptr;
    if (initial.shape && shape && *shape && (*shape)->size() == initial.shape->size()) {
      info.shape = Dims(initial.shape->size(), Dim::unknown());
    }
  }
  return infos;
}

void loop_type(const Inference& node) {
  const std::vector<Value*>& outputs = body_of(node.node).graph->outputs;
  const size_t states = loop_states(node.node);
  if (outputs.size() <= std::max(states, node.outputs.size())) {
    reject({"its body has only ", outputs.size(), " outputs"});
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const TensorInfo& last = outputs[i + 1]->info;
    node.outputs[i] =
        i < states ? carried_output(given(node.node, i + 2), last, i) : stacked(last, 0);
  }
}

class LoopControl final : public ControlFlow {
 public:
  explicit LoopControl(const Production& call)
      : call_(call),
        body_(body_of(call.node)),
        states_(loop_states(call.node)),
        trips_(given_or(0, "the trip count", INT64_MAX)),
        goes_on_(given_or(1, "the condition", 1) != 0),
        scans_(call.outputs.size()) {
    inputs.resize(2 + states_);
    for (size_t i = 2; i < inputs.size(); ++i) inputs[i] = call.inputs[i];
  }

  const Subgraph* next() override {
    if (trip_ < trips_ && goes_on_) {
      set_control(0, trip_++);
      set_control(1, 1);
      return &body_;
    }
    for (size_t i = 0; i < call_.outputs.size(); ++i) {
      call_.outputs[i] = i < states_            ? inputs[2 + i]
                         : scans_[i].is_empty() ? stack_of_nothing(call_, 1 + i, 0)
                                                : scans_[i].joined(call_.allocator, 0, false);
    }
    return nullptr;
  }

  void take(std::span<const Datum> results) override {
    // The spec ignores the body's condition if the node has none. onnxruntime obeys it, as here.
    goes_on_ = single(results[0].tensor.view(), "the body's condition") != 0;
    for (size_t i = 0; i < states_; ++i) inputs[2 + i] = results[1 + i];
    for (size_t i = states_; i < scans_.size(); ++i)
      scans_[i].push(call_.allocator, results[1 + i].tensor);
  }

 private:
  [[nodiscard]] int64_t given_or(size_t input, const char* what, int64_t fallback) const {
    return input < call_.node.own_inputs() && call_.input(input) ? single(call_.input(input), what)
                                                                 : fallback;
  }

  void set_control(size_t input, int64_t value) {
    inputs[input] = Tensor(call_.allocator, input == 0 ? ElementType::int64 : ElementType::boolean,
                           control_shape(body_.graph->signature, input));
    write_elements(&value, 1, inputs[input].view(), 0);
  }

  Production call_;
  const Subgraph& body_;
  size_t states_;
  int64_t trips_;
  int64_t trip_ = 0;
  bool goes_on_;
  std::vector<Stack> scans_;
};

/// A Scan's attributes. In opset 8, lengths come first, and every tensor has a leading batch axis.
struct Scanning {
  explicit Scanning(const Node& scan) : node(scan), is_batched(scan.opset < 9) {
    const int64_t count = node.attributes.integer("num_scan_inputs");
    if (count < 1 || count > static_cast<int64_t>(node.own_inputs()) - (is_batched ? 1 : 0)) {
      reject({"num_scan_inputs is ", count, ", but it has ", node.own_inputs(), " inputs"});
    }
    states = operands() - static_cast<size_t>(count);
  }

  [[nodiscard]] size_t first_operand() const { return is_batched ? 1 : 0; }
  /// The states, and then what is scanned.
  [[nodiscard]] size_t operands() const { return node.own_inputs() - first_operand(); }

  /// For the operand or output at this index.
  [[nodiscard]] int64_t setting(const char* name, size_t index) const {
    const ShapeView list = node.attributes.integers(name);
    if (!list.empty() && index - states >= list.size()) reject({name, " ", list, " is too short"});
    return list.empty() ? 0 : list[index - states];
  }

  const Node& node;
  bool is_batched;
  size_t states;
};

void drop_axis(std::optional<Dims>& shape, int64_t axis) {
  if (!shape) return;
  shape->erase(shape->begin() + static_cast<ptrdiff_t>(resolve_axis(axis, shape->size())));
}

std::vector<TensorInfo> scan_inputs(const Node& node) {
  const Scanning scan(node);
  std::vector<TensorInfo> infos;
  for (size_t i = 0; i < scan.operands(); ++i) {
    const TensorInfo& whole = given(node, scan.first_operand() + i);
    require_tensor(whole, "each input");
    if (scan.is_batched || i >= scan.states) refuse_strings(whole.type);
    std::optional<Dims>& shape = infos.emplace_back(kind_of(whole)).shape = whole.shape;
    if (scan.is_batched) drop_axis(shape, 0);
    if (i >= scan.states) drop_axis(shape, scan.setting("scan_input_axes", i));
  }
  return infos;
}

void scan_type(const Inference& node) {
  const Scanning scan(node.node);
  const std::vector<Value*>& outputs = body_of(node.node).graph->outputs;
  if (outputs.size() < std::max(scan.states, node.outputs.size())) {
    reject({"its body has only ", outputs.size(), " outputs"});
  }
  if (scan.is_batched && node.has(0)) decline({"sequence_lens is not supported"});
  const std::vector<TensorInfo> inputs = scan_inputs(node.node);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const TensorInfo each = i < scan.states
                                ? carried_output(inputs[i], outputs[i]->info, i)
                                : stacked(outputs[i]->info, scan.setting("scan_output_axes", i));
    node.outputs[i] = scan.is_batched ? stacked(each, 0) : each;
  }
}

/// In opset 8 it scans each row of the batch in turn. Otherwise the whole is one row.
class ScanControl final : public ControlFlow {
 public:
  explicit ScanControl(const Production& call)
      : call_(call),
        scan_(call.node),
        operands_(call.inputs.subspan(scan_.first_operand(), scan_.operands())),
        results_(call.outputs.size()) {
    if (scan_.is_batched) {
      const auto rows_of = [](const Datum& operand) {
        return operand.view().shape[resolve_axis(0, operand.view().shape.size())];
      };
      rows_ = rows_of(operands_[0]);
      for (const Datum& operand : operands_) unify(rows_, rows_of(operand), "the batch sizes");
    }
    if (rows_ > 0) begin_row();
  }

  const Subgraph* next() override {
    if (rows_ > 0 && step_ == length_) end_row();
    if (row_ == rows_) return finish();
    const char* directions = scan_.is_batched ? "directions" : "scan_input_directions";
    for (size_t i = scan_.states; i < inputs.size(); ++i) {
      const int64_t at = scan_.setting(directions, i) != 0 ? length_ - 1 - step_ : step_;
      inputs[i] = part_of(call_.allocator, row_operands_[i].view(), axis_of(i), at, std::nullopt);
    }
    ++step_;
    return &body_of(call_.node);
  }

  void take(std::span<const Datum> results) override {
    std::copy_n(results.begin(), scan_.states, inputs.begin());
    for (size_t i = scan_.states; i < scans_.size(); ++i)
      scans_[i].push(call_.allocator, results[i].tensor);
  }

 private:
  [[nodiscard]] size_t axis_of(size_t i) const {
    return resolve_axis(scan_.setting("scan_input_axes", i), row_operands_[i].view().shape.size());
  }

  void begin_row() {
    row_operands_.assign(operands_.begin(), operands_.end());
    for (size_t i = 0; scan_.is_batched && i < operands_.size(); ++i)
      row_operands_[i] = part_of(call_.allocator, operands_[i].view(), 0, row_, std::nullopt);
    length_ = row_operands_[scan_.states].view().shape[axis_of(scan_.states)];
    for (size_t i = scan_.states; i < operands_.size(); ++i)
      unify(length_, row_operands_[i].view().shape[axis_of(i)], "the scanned lengths");
    if (scan_.is_batched && length_ == 0) reject({"in opset 8, a sequence cannot be empty"});
    inputs = row_operands_;
    scans_.assign(call_.outputs.size(), {});
    step_ = 0;
  }

  void end_row() {
    for (size_t i = 0; i < call_.outputs.size(); ++i) {
      if (i < scan_.states) {
        call_.outputs[i] = inputs[i];
      } else if (const int64_t axis = scan_.setting("scan_output_axes", i); length_ == 0) {
        call_.outputs[i] = stack_of_nothing(call_, i, axis);
      } else {
        const bool is_reversed = scan_.setting("scan_output_directions", i) != 0;
        call_.outputs[i] = scans_[i].joined(call_.allocator, axis, is_reversed);
      }
      if (scan_.is_batched) results_[i].push(call_.allocator, call_.outputs[i].tensor);
    }
    if (++row_ < rows_) begin_row();
  }

  const Subgraph* finish() {
    for (size_t i = 0; scan_.is_batched && i < results_.size(); ++i) {
      if (rows_ > 0) {
        call_.outputs[i] = results_[i].joined(call_.allocator, 0, false);
        continue;
      }
      Shape shape;
      for (const Dim& dim : call_.node.outputs[i]->info.shape.value_or(Dims{0}))
        shape.push_back(dim.is_constant() ? dim.value() : 0);
      static_cast<void>(call_.create_output(i, shape));
    }
    return nullptr;
  }

  Production call_;
  Scanning scan_;
  std::span<const Datum> operands_;
  int64_t rows_ = 1;
  int64_t row_ = 0;
  std::vector<Stack> results_;  // Of the rows so far.
  // Of the row that is under way.
  std::vector<Datum> row_operands_;
  int64_t length_ = 0;
  int64_t step_ = 0;
  std::vector<Stack> scans_;
};

std::vector<TensorInfo> map_inputs(const Node& node) {
  std::vector<TensorInfo> infos(node.own_inputs());
  for (size_t i = 0; i < infos.size(); ++i) {
    if (given(node, i).is_optional) reject({"input ", i, " must not be an optional"});
    infos[i].type = given(node, i).type;
    infos[i].shape = given(node, i).shape;
  }
  return infos;
}

void map_type(const Inference& node) {
  const std::vector<Value*>& outputs = body_of(node.node).graph->outputs;
  if (!given(node.node, 0).is_sequence()) reject({"input 0 must be a sequence"});
  if (outputs.size() < node.outputs.size())
    reject({"its body has only ", outputs.size(), " outputs"});
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    require_tensor(outputs[i]->info, "the body's output");
    node.outputs[i].type = outputs[i]->info.type;
    node.outputs[i].kind = ValueKind::sequence;
  }
}

class MapControl final : public ControlFlow {
 public:
  explicit MapControl(const Production& call) : call_(call) {
    inputs.resize(call.node.own_inputs());
    for (Datum& output : call.outputs) output.sequence = Sequence(call.allocator);
  }

  const Subgraph* next() override {
    const size_t length = call_.inputs[0].sequence.tensors().size();
    if (position_ == length) return nullptr;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Sequence& sequence = call_.inputs[i].sequence;
      if (sequence && sequence.tensors().size() != length)
        reject({"its sequences differ in length"});
      inputs[i] = sequence ? sequence.tensors()[position_] : call_.inputs[i];
    }
    ++position_;
    return &body_of(call_.node);
  }

  void take(std::span<const Datum> results) override {
    for (size_t i = 0; i < call_.outputs.size(); ++i)
      call_.outputs[i].sequence.append(results[i].tensor);
  }

 private:
  Production call_;
  size_t position_ = 0;
};

template <class Flow>
void begin(const Production& call) {
  call.control_flow = std::make_unique<Flow>(call);
}

constexpr Operator control_flow(OperatorNames name, size_t min_inputs,
                                void (*type_rule)(const Inference&),
                                void (*produce)(const Production&)) {
  // Not kVariadic, whose inputs may not be left out.
  constexpr size_t kMany = Operator::kVariadic - 1;
  return {name, min_inputs, kMany, type_rule, no_shape, nullptr, Operator::kContainers,
          0,    kMany,      {},    produce};
}

constexpr std::array kOperators{
    control_flow({"If", "else_branch then_branch"}, 1, if_type, begin<IfControl>),
};

constexpr std::array kLoops{
    control_flow({"Loop", "body"}, 0, loop_type, begin<LoopControl>),
    control_flow({"Scan",
                  "body directions num_scan_inputs scan_input_axes scan_input_directions "
                  "scan_output_axes scan_output_directions"},
                 0, scan_type, begin<ScanControl>),
    control_flow({"SequenceMap", "body"}, 1, map_type, begin<MapControl>),
};

}  // namespace

const char* branch_name(const TensorView& condition) {
  return single(condition, "the condition") != 0 ? "then_branch" : "else_branch";
}

std::vector<TensorInfo> body_inputs(const Node& node, const Signature& declared) {
  if (is(&node, "Loop")) return loop_inputs(node, declared);
  if (is(&node, "Scan")) return scan_inputs(node);
  if (is(&node, "SequenceMap")) return map_inputs(node);
  reject({"the operator takes no subgraph"});
}

std::vector<TensorInfo> subgraph_inputs(const Node& node, const Graph& graph, size_t captures) {
  std::vector<TensorInfo> infos;
  if (!is(&node, "If")) infos = rare_subgraph_inputs(node, graph.signature);
  const size_t own = graph.inputs.size() - captures;
  if (infos.size() != own) reject({"it has ", own, " inputs, but needs ", infos.size()});
  return infos;
}

std::span<const Operator> control_flow_operators() { return kOperators; }
std::span<const Operator> loop_operators() { return kLoops; }

}  // namespace twinfer::engine
