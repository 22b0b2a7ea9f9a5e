// If, Loop, Scan and SequenceMap.
#include "engine/ops/control_flow.h"

#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"
#include "engine/ops/stack.h"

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

/// The same kind and type of value, and nothing more.
TensorInfo kind_of(const TensorInfo& info) {
  TensorInfo kind;
  kind.type = info.type;
  kind.is_sequence = info.is_sequence;
  kind.is_optional = info.is_optional;
  return kind;
}

/// What holds of a value that may be either.
TensorInfo either(const TensorInfo& a, const TensorInfo& b, size_t output) {
  if (a.type != b.type || a.is_sequence != b.is_sequence) {
    reject({"output ", output, " would be ", a.type, a.is_sequence ? " tensors" : "", " or ",
            b.type, b.is_sequence ? " tensors" : ""});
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
  if (info.is_sequence || info.is_optional) reject({what, " must be a tensor"});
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

void run_if(const Production& call) {
  const Subgraph* branch = call.node.subgraph(branch_name(call.input(0)));
  if (!branch || !branch->graph) reject({Quoted{call.attributes.text(kBranchFailure, "")}});
  std::ranges::copy(call.subgraphs.run(*branch, {}), call.outputs.begin());
}

/// One of a body's outputs, gathered from every iteration along a new axis.
TensorInfo stacked(const TensorInfo& each, int64_t axis) {
  require_tensor(each, "a scan output");
  TensorInfo info = kind_of(each);
  if (!each.shape) return info;
  // A symbol of the body stands for one iteration only.
  Dims shape;
  for (const Dim& dim : *each.shape) shape.push_back(dim.is_constant() ? dim : Dim::unknown());
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(resolve_axis(axis, shape.size() + 1)),
               Dim::unknown());
  if (shape.size() > kMaxRank) fail_rank_limit();
  info.shape = shape;
  return info;
}

/// With no iterations, a size that only the body would have known is zero.
Tensor stack(const Production& call, size_t output, std::span<const Tensor> parts, int64_t axis) {
  if (!parts.empty()) return join(call.allocator, parts, axis, true);
  const TensorInfo& info = call.node.outputs[output]->info;
  Shape shape;
  for (const Dim& dim : info.shape.value_or(Dims{0}))
    shape.push_back(dim.is_constant() ? dim.value() : 0);
  return {call.allocator, info.type, shape};
}

/// A value that a body is given first from `initial`, and then from its own output.
TensorInfo carried_output(const TensorInfo& initial, const TensorInfo& last, size_t output) {
  TensorInfo info = either(initial, last, output);
  for (size_t axis = 0; info.shape && axis < info.shape->size(); ++axis) {
    if (!(*info.shape)[axis].is_constant()) (*info.shape)[axis] = Dim::unknown();
  }
  return info;
}

size_t loop_states(const Node& node) { return std::max<size_t>(node.own_inputs(), 2) - 2; }

std::vector<TensorInfo> loop_inputs(const Node& node, const Signature& declared) {
  std::vector<TensorInfo> infos{{ElementType::int64, {}}, {ElementType::boolean, {}}};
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

void run_loop(const Production& call) {
  const size_t states = loop_states(call.node);
  const auto optional = [&](size_t i) {
    return i < call.node.own_inputs() ? call.input(i) : TensorView();
  };
  const int64_t trips = optional(0) ? single(optional(0), "the trip count") : INT64_MAX;
  int64_t goes_on = optional(1) ? single(optional(1), "the condition") : 1;
  const auto scalar = [&](int64_t value, ElementType type) {
    const Tensor tensor(call.allocator, type, {});
    write_elements(&value, 1, tensor.view(), 0);
    return tensor;
  };

  std::vector<Datum> inputs(2 + states);
  for (size_t i = 2; i < inputs.size(); ++i) inputs[i] = call.inputs[i];
  std::vector<std::vector<Tensor>> scans(call.outputs.size());
  for (int64_t trip = 0; trip < trips && goes_on != 0; ++trip) {
    inputs[0] = scalar(trip, ElementType::int64);
    inputs[1] = scalar(1, ElementType::boolean);
    const std::vector<Datum> outputs = call.subgraphs.run(body_of(call.node), inputs);
    // The spec ignores the body's condition if the node has none. onnxruntime obeys it, as here.
    goes_on = single(outputs[0].tensor.view(), "the body's condition");
    for (size_t i = 0; i < states; ++i) inputs[2 + i] = outputs[1 + i];
    for (size_t i = states; i < scans.size(); ++i) scans[i].push_back(outputs[1 + i].tensor);
  }
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    call.outputs[i] = i < states ? inputs[2 + i] : stack(call, i, scans[i], 0);
  }
}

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

/// The whole of a Scan, or in opset 8 one row of its batch.
void scan_once(const Production& call, std::span<const Datum> operands) {
  const Scanning scan(call.node);
  const auto axis_of = [&](size_t i) {
    return resolve_axis(scan.setting("scan_input_axes", i), operands[i].view().shape.size());
  };
  const int64_t length = operands[scan.states].view().shape[axis_of(scan.states)];
  for (size_t i = scan.states; i < operands.size(); ++i) {
    unify(length, operands[i].view().shape[axis_of(i)], "the scanned lengths");
  }
  if (scan.is_batched && length == 0) reject({"in opset 8, a sequence cannot be empty"});

  const char* directions = scan.is_batched ? "directions" : "scan_input_directions";
  std::vector<Datum> inputs(operands.size());
  std::ranges::copy(operands.first(scan.states), inputs.begin());
  std::vector<std::vector<Tensor>> scans(call.outputs.size());
  for (int64_t step = 0; step < length; ++step) {
    for (size_t i = scan.states; i < inputs.size(); ++i) {
      const int64_t at = scan.setting(directions, i) != 0 ? length - 1 - step : step;
      inputs[i] = part_of(call.allocator, operands[i].view(), axis_of(i), at, std::nullopt);
    }
    const std::vector<Datum> outputs = call.subgraphs.run(body_of(call.node), inputs);
    std::copy_n(outputs.begin(), scan.states, inputs.begin());
    for (size_t i = scan.states; i < scans.size(); ++i) scans[i].push_back(outputs[i].tensor);
  }
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    if (i >= scan.states && scan.setting("scan_output_directions", i) != 0) {
      std::ranges::reverse(scans[i]);
    }
    call.outputs[i] =
        i < scan.states ? inputs[i] : stack(call, i, scans[i], scan.setting("scan_output_axes", i));
  }
}

void run_scan(const Production& call) {
  const Scanning scan(call.node);
  const std::span<const Datum> operands =
      call.inputs.subspan(scan.first_operand(), scan.operands());
  if (!scan.is_batched) return scan_once(call, operands);

  const auto rows_of = [](const Datum& operand) {
    return operand.view().shape[resolve_axis(0, operand.view().shape.size())];
  };
  const int64_t batch = rows_of(operands[0]);
  for (const Datum& operand : operands) unify(batch, rows_of(operand), "the batch sizes");
  std::vector<Datum> row(operands.size());
  std::vector<std::vector<Tensor>> results(call.outputs.size());
  for (int64_t at = 0; at < batch; ++at) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = part_of(call.allocator, operands[i].view(), 0, at, std::nullopt);
    }
    scan_once(call, row);
    for (size_t i = 0; i < results.size(); ++i) results[i].push_back(call.outputs[i].tensor);
  }
  for (size_t i = 0; i < results.size(); ++i) call.outputs[i] = stack(call, i, results[i], 0);
}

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
  if (!given(node.node, 0).is_sequence) reject({"input 0 must be a sequence"});
  if (outputs.size() < node.outputs.size())
    reject({"its body has only ", outputs.size(), " outputs"});
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    require_tensor(outputs[i]->info, "the body's output");
    node.outputs[i].type = outputs[i]->info.type;
    node.outputs[i].is_sequence = true;
  }
}

void run_map(const Production& call) {
  const size_t length = call.inputs[0].sequence->size();
  std::vector<Datum> inputs(call.node.own_inputs());
  std::vector<std::vector<Tensor>> results(call.outputs.size());
  for (size_t at = 0; at < length; ++at) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto& sequence = call.inputs[i].sequence;
      if (sequence && sequence->size() != length) reject({"its sequences differ in length"});
      inputs[i] = sequence ? (*sequence)[at] : call.inputs[i];
    }
    const std::vector<Datum> outputs = call.subgraphs.run(body_of(call.node), inputs);
    for (size_t i = 0; i < results.size(); ++i) results[i].push_back(outputs[i].tensor);
  }
  for (size_t i = 0; i < results.size(); ++i) call.outputs[i] = Datum(std::move(results[i]));
}

constexpr Operator control_flow(std::string_view name, size_t min_inputs,
                                void (*type_rule)(const Inference&),
                                void (*produce)(const Production&)) {
  // Not kVariadic, whose inputs may not be left out.
  constexpr size_t kMany = Operator::kVariadic - 1;
  return {name, min_inputs, kMany, type_rule, no_shape, nullptr, Operator::kContainers,
          0,    kMany,      {},    produce};
}

constexpr std::array kOperators{
    control_flow("If", 1, if_type, run_if),
    control_flow("Loop", 0, loop_type, run_loop),
    control_flow("Scan", 0, scan_type, run_scan),
    control_flow("SequenceMap", 1, map_type, run_map),
};

}  // namespace

const char* branch_name(const TensorView& condition) {
  return single(condition, "the condition") != 0 ? "then_branch" : "else_branch";
}

std::vector<TensorInfo> subgraph_inputs(const Node& node, const Signature& declared) {
  if (is(&node, "If")) return {};
  if (is(&node, "Loop")) return loop_inputs(node, declared);
  if (is(&node, "Scan")) return scan_inputs(node);
  if (is(&node, "SequenceMap")) return map_inputs(node);
  reject({"the operator takes no subgraph"});
}

std::span<const Operator> control_flow_operators() { return kOperators; }

}  // namespace twinfer::engine
