#include "engine/quantize/model/float_model.h"

#include <map>
#include <utility>

#include "engine/graph/unique_names.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"
#include "engine/quantize/model/half_precision.h"
#include "engine/quantize/model/layer_folding.h"
#include "engine/quantize/model/model_hash.h"
#include "engine/quantize/model/shared_weights.h"
#include "engine/quantize/model/stored_weights.h"

namespace twinfer::engine::quant {
namespace {

void require_float(const Node& node) {
  constexpr std::array kMarks{"Quantize", "quantize", "QLinear",    "Integer",
                              "NBits",    ".QGemm",   ".QAttention"};
  const auto is_marked = [&](const char* mark) {
    return node.op->name.find(mark) != std::string_view::npos;
  };
  if (std::ranges::any_of(kMarks, is_marked)) {
    fail(ErrorCode::invalid_argument, {"the model is quantized already: it has ", describe(node),
                                       "; start from the float model"});
  }
  // The reader writes some operators in the engine's own, which must not reach a standard file.
  if (node.op->name.starts_with("twinfer."))
    decline({"a model with ", describe(node), " cannot be quantized"});
}

/// Gives values the types and shapes that the passes find, but leaves the nodes as they are.
void annotate_in_place(Graph& graph) {
  Graph copy = graph.clone();
  std::vector<Value*> originals;
  std::vector<const Value*> copies;
  std::vector<std::shared_ptr<Graph>> held;  // The passes drop branches.
  graph.visit_graphs([&](const Graph& each) {
    for (const auto& value : each.values) originals.push_back(value.get());
  });
  copy.visit_graphs([&](const Graph& each) {
    for (const auto& value : each.values) copies.push_back(value.get());
    for (const auto& node : each.nodes) {
      for (const Subgraph& subgraph : node->subgraphs) held.push_back(subgraph.graph);
    }
  });
  simplify(copy);
  graph.signature = copy.signature;
  for (size_t i = 0; i < originals.size(); ++i) {
    TensorInfo& info = originals[i]->info;
    if (info.constant) continue;
    info = copies[i]->info;
    info.constant = {};
    info.elements.reset();
  }
}

/// A subgraph needs an Identity to output a value of the enclosing graph.
void drop_copies(Graph& graph, bool is_main, bool was_half) {
  Rewriter::apply(graph, [&](Rewriter& rewriter, Node& node) {
    // Widening puts a Cast before every use. All types are known then.
    if (was_half && is(&node, "Cast") && node.inputs[0]->info.type == ElementType::float32 &&
        node.attributes.integer("to") == static_cast<int64_t>(ElementType::float32))
      rewriter.redefine("Identity", {node.inputs[0]});
    if (!is(&node, "Identity")) return;
    if (is_main || node.inputs[0]->is_constant() ||
        std::ranges::count(graph.outputs, node.output()) == 0)
      rewriter.replace(node.output(), node.inputs[0]);
  });
}

/// The passes do not enter a branch that is never taken, but the file keeps it, and so it must not
/// keep float weights. False if the node breaks its rules, as one there may.
bool find_shapes(Rewriter& rewriter, const Node& node) try {
  const auto is_known = [](const Value* input) { return !input || input->is_constant(); };
  if (!node.output()->info.shape && std::ranges::all_of(node.inputs, is_known))
    rewriter.annotate(node);
  return true;
} catch (const Error& error) {
  if (error.code() != ErrorCode::invalid_model) throw;
  return false;
}

/// Exporters leave weights behind a Transpose, a Reshape or a Cast, or cut them from a stack.
void fold_constants(Graph& graph) {
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) {
    const bool moves_weights = is_one_of(&node, {"Concat", "Gather", "Slice", "Split"}) &&
                               is_float_constant(node.inputs[0]);
    if (!moves_weights && !node.op->has(Operator::kView) && !node.op->has(Operator::kElementwise) &&
        !is_one_of(&node, {"Cast", "Transpose"}))
      return;
    if (!find_shapes(rewriter, node)) return;
    const std::vector<Tensor> folded = rewriter.fold(node);
    const auto is_as_large = [&](const Value* input) {
      return input && input->info.constant.size() >= folded[0].size();
    };
    if (folded.empty() || (!is(&node, "Concat") && std::ranges::none_of(node.inputs, is_as_large)))
      return;
    for (size_t i = 0; i < folded.size(); ++i) {
      Value* constant = graph.add_constant(folded[i]);
      constant->name = node.outputs[i]->name;
      rewriter.replace(node.outputs[i], constant);
    }
  });
}

/// Makes the constants that a node's subgraphs take from outside constants of their own.
void hand_down_constants(Node& node) {
  std::vector<Value*> inputs = node.inputs;
  inputs.resize(node.own_inputs());
  for (Subgraph& subgraph : node.subgraphs) {
    std::vector<Value*>& inner = subgraph.graph->inputs;
    const size_t first = inputs.size();
    for (size_t i = 0; i < subgraph.captures; ++i) {
      Value* outer = node.inputs[subgraph.first_capture + i];
      if (outer->is_constant()) {
        std::exchange(inner[inner.size() - subgraph.captures + i], nullptr)->info = outer->info;
      } else {
        inputs.push_back(outer);
      }
    }
    std::erase(inner, nullptr);
    subgraph.first_capture = first;
    subgraph.captures = inputs.size() - first;
  }
  node.inputs = inputs;
}

/// The bodies of functions use the same names in each call.
void make_names_unique(Graph& graph) {
  UniqueNames names;
  graph.visit_graphs([&](const Graph& each) {
    for (const auto& value : each.values) {
      if (!value->is_constant() && value->uses > 0)
        value->name = names.claim(value->name.empty() ? "value" : value->name);
    }
  });
}

}  // namespace

FloatModel::FloatModel(Graph source) : graph(std::move(source)) {
  graph.signature.initializers.clear();
  graph.initializers.clear();
  graph.visit_graphs([&](const Graph& each) {
    for (const auto& node : each.nodes) {
      require_float(*node);
      origins.push_back({node->name, std::string(node->op->name), node->name});
    }
    for (const auto& value : each.values) {
      if (value->loader) value->info.constant = std::exchange(value->loader, nullptr)();
    }
  });
  hash = hash_of(graph);
  was_half = compute_in_float32(graph);
  annotate_in_place(graph);

  std::map<std::string, std::string> folded;
  graph.visit_graphs([&](Graph& each) {
    const bool is_main = &each == &graph;
    drop_copies(each, is_main, was_half);
    fold_constants(each);
    for (const auto& node : each.nodes) hand_down_constants(*node);
    fold_into_layers(
        each, [&](const std::string& node, const std::string& into) { folded[node] = into; });
    hold_stored_weights(each);
    for (const auto& node : each.nodes) {
      const std::optional<WeightedLayer> layer = WeightedLayer::of(*node);
      if (is_main) layer_of_node.push_back(layer ? std::optional(layers.size()) : std::nullopt);
      if (layer) layers.emplace_back(*layer).is_nested = !is_main;
    }
  });
  for (Origin& origin : origins) {
    if (const auto found = folded.find(origin.name); found != folded.end())
      origin.kept_as = found->second;
  }
  make_names_unique(graph);
  owners = find_weight_owners(layers);
}

}  // namespace twinfer::engine::quant
