// float16 and bfloat16 are storage. This pass makes each node that computes read float32, so that
// nothing rounds or overflows between nodes, and every later pass and kernel serves such a model.

#include <algorithm>
#include <array>

#include <utility>
#include "engine/core/conversion.h"
#include "engine/ops/attention/group_query.h"
#include "engine/ops/catalog.h"
#include "engine/ops/control/control_flow.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

namespace twinfer::engine {
namespace {

bool is_half(ElementType type) {
  return type == ElementType::float16 || type == ElementType::bfloat16;
}

bool is_half_tensor(const Value* value) {
  return value && is_half(value->info.type) && value->info.is_tensor();
}

/// True of an attribute that asks for a result in one of the two types.
bool asks_for_half(const Attribute& attribute) {
  constexpr std::array<std::string_view, 5> kTypeNames{"to", "dtype", "output_dtype",
                                                       "output_datatype", "type"};
  if (attribute.tensor) return is_half(attribute.tensor.type());
  const auto names = [&](ElementType type) {
    return attribute.integers[0] == static_cast<int64_t>(type);
  };
  return !attribute.integers.empty() && std::ranges::count(kTypeNames, attribute.name) > 0 &&
         (names(ElementType::float16) || names(ElementType::bfloat16));
}

bool mentions_halves(Graph& graph) {
  bool found = false;
  graph.visit_graphs([&](const Graph& each) {
    for (const auto& value : each.values) found |= is_half(value->info.type);
    for (const auto& node : each.nodes)
      found |= std::ranges::any_of(node->attributes.all(), asks_for_half);
  });
  return found;
}

/// Gives each value the type that the file means it to have, and no shape.
void infer_stored_types(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& /*rewriter*/, const Node& node) {
    for (const Subgraph& subgraph : node.subgraphs) {
      if (!subgraph.graph) continue;
      std::vector<TensorInfo> infos = subgraph_inputs(node, *subgraph.graph, subgraph.captures);
      for (size_t i = 0; i < subgraph.captures; ++i)
        infos.push_back(node.inputs[subgraph.first_capture + i]->info);
      for (size_t i = 0; i < infos.size(); ++i) subgraph.graph->inputs[i]->info = kind_of(infos[i]);
      infer_stored_types(*subgraph.graph);
    }
    std::vector<const TensorInfo*> inputs;
    inputs.reserve(node.inputs.size());
    for (const Value* input : node.inputs) inputs.push_back(input ? &input->info : nullptr);
    std::vector<TensorInfo> outputs(node.outputs.size());
    node.op->type_rule({node, node.attributes, inputs, outputs});
    // An Identity is the one plain operator that takes a sequence or an optional.
    if (is(&node, "Identity")) outputs[0] = *inputs[0];
    for (size_t i = 0; i < outputs.size(); ++i) node.outputs[i]->info = kind_of(outputs[i]);
  });
}

/// True of an input that needs no widening. A table is looked up as it is stored, a cache is kept
/// so, and a subgraph widens the constants that it captures itself.
bool reads_as_stored(const Node& node, size_t input) {
  const Value* value = node.inputs[input];
  if (!is_half_tensor(value) || is(&node, "Cast") || is(&node, "BitCast")) return true;
  if (is(&node, GroupQuery::kName))
    return input == GroupQuery::kPastKey || input == GroupQuery::kPastValue;
  return value->is_constant() && (is(&node, "Gather") || input >= node.own_inputs());
}

bool computes_on_halves(Graph& graph) {
  bool found = false;
  graph.visit_graphs([&](const Graph& each) {
    for (const auto& node : each.nodes) {
      for (size_t i = 0; i < node->inputs.size(); ++i) found |= !reads_as_stored(*node, i);
    }
  });
  return found;
}

/// Puts a Cast to float32 before each use of a half tensor. Most of those tensors then turn out to
/// be float32 already, and `simplify` drops their casts.
class Widening {
 public:
  explicit Widening(Graph& graph) : graph_(graph), widened_(graph.values.size()) {}

  void apply(bool is_main) {
    for (std::unique_ptr<Node>& node : std::exchange(graph_.nodes, {})) {
      rewrite(*node);
      graph_.nodes.push_back(std::move(node));
    }
    for (Value*& output : graph_.outputs) {
      if (is_half_tensor(output)) output = is_main ? narrowed(output) : widened(output);
    }
  }

 private:
  void rewrite(Node& node) {
    const ElementType result = node.output()->info.type;
    if (is(&node, "Cast") || is(&node, "CastLike")) {
      // Only a cast from another type narrows, and so rounds.
      node.op = &operator_named(node.inputs[0]->info.type == result ? "Identity" : "Cast");
      node.attributes.set_integer("to", static_cast<int64_t>(result));
      return node.inputs.resize(1);
    }
    if (is(&node, "BitCast")) {
      if (is_half_tensor(node.inputs[0])) node.inputs[0] = narrowed(node.inputs[0]);
      return;
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!reads_as_stored(node, i)) node.inputs[i] = widened(node.inputs[i]);
    }
    for (const Subgraph& subgraph : node.subgraphs) {
      if (subgraph.graph) Widening(*subgraph.graph).apply(false);
    }

    // A random operator keeps its 16-bit type. Drawn in float32 and rounded later, a uniform number
    // could reach the excluded upper bound.
    if (node.op->has(Operator::kRandom)) {
      if (!is(&node, "Dropout")) node.attributes.set_integer("dtype", static_cast<int64_t>(result));
      return;
    }
    const Attributes given = node.attributes;
    for (const Attribute& attribute : given.all()) {
      if (attribute.tensor || !asks_for_half(attribute)) continue;
      (node.attributes.add(attribute.name, attribute.kind) = attribute).integers[0] =
          static_cast<int64_t>(ElementType::float32);
    }
  }

  Value* widened(Value* half) {
    Value*& wide = widened_[half->id];
    if (wide) return wide;
    graph_.rounding_of_constants = half->info.type == ElementType::float16 ? 0x1p-11F : 0x1p-8F;
    if (!half->is_constant()) return wide = cast(half, ElementType::float32);
    // A weight stays in its file until it is packed.
    wide = graph_.add_value(half->name);
    wide->info = TensorInfo(ElementType::float32, settled_shape(half->info));
    wide->loader = [&allocator = graph_.allocator(), stored = *half] {
      return converted(allocator, stored.read().view(), ElementType::float32);
    };
    return wide;
  }

  Value* narrowed(Value* half) { return cast(half, half->info.type); }

  Value* cast(Value* value, ElementType type) {
    Value* result = graph_.add_value("");
    result->producer = graph_.nodes
                           .emplace_back(std::make_unique<Node>(
                               Node{value->name,
                                    &operator_named("Cast"),
                                    kNewestOpset,
                                    Attributes().set_integer("to", static_cast<int64_t>(type)),
                                    {value},
                                    {result}}))
                           .get();
    return result;
  }

  Graph& graph_;
  std::vector<Value*> widened_;  // By the id of the half tensor.
};

}  // namespace

bool widen_half_floats(Graph& graph) {
  if (!mentions_halves(graph)) return false;
  infer_stored_types(graph);
  if (!computes_on_halves(graph)) return false;
  for (const auto* ends : {&graph.inputs, &graph.outputs}) {
    for (const Value* value : *ends) {
      if (is_half(value->info.type) && !value->info.is_tensor())
        decline(
            {Quoted{value->name}, " holds ", value->info.type, ", so it must be a plain tensor"});
    }
  }
  Widening(graph).apply(true);
  return true;
}

}  // namespace twinfer::engine
