#include "engine/passes/matching.h"
#include "engine/passes/passes.h"
#include "engine/passes/rare_forms.h"
#include "engine/passes/subgraphs.h"

namespace twinfer::engine {
namespace {

bool passes_input_through(const Node& node) {
  if (is(&node, "Cast") || is(&node, "CastLike")) {
    return node.inputs[0]->info.type == node.output()->info.type;
  }
  if (!is(&node, "Dropout") || (node.outputs.size() > 1 && node.outputs[1]->uses > 0)) return false;
  const Tensor training = node.input(2) ? node.inputs[2]->info.constant : Tensor();
  return !node.input(2) ||
         (training && training.size() == 1 && element_at<int64_t>(training.view(), 0) == 0);
}

/// Exporters compute shapes such as [batch, length, 12, 32] from the very tensor that they reshape.
/// Written as [0, 0, 12, 32], that shape no longer reads the tensor, which can then be fused away.
void make_reshape_constant(Rewriter& rewriter, const Node& node) {
  const std::optional<Dims>& from = node.inputs[0]->info.shape;
  const std::optional<Dims>& wanted = node.inputs[1]->info.elements;
  if (!from || !wanted) return;
  Shape sizes;
  for (size_t axis = 0; axis < wanted->size(); ++axis) {
    const Dim& dim = (*wanted)[axis];
    const bool is_copied = axis < from->size() && always_equal(dim, (*from)[axis]);
    if (dim.is_constant() ? dim.is(0) && node.attributes.flag("allowzero") : !is_copied) return;
    sizes.push_back(dim.is_constant() ? dim.value() : 0);
  }
  rewriter.redefine("Reshape", {node.inputs[0], rewriter.integers(sizes)});
}

/// An Identity is the one plain operator that takes any kind of value.
bool drop_identity(Rewriter& rewriter, const Node& node) {
  if (is(&node, "Identity")) rewriter.replace(node.output(), node.inputs[0]);
  return is(&node, "Identity");
}

/// By the id of each value, whether products take it as their weights or bias, and nothing else
/// does.
std::vector<uint8_t> find_product_weights(const Graph& graph) {
  enum Use : uint8_t { kAsWeights = 1, kOtherwise = 2 };
  std::vector<uint8_t> uses(graph.values.size());
  for (const auto& node : graph.nodes) {
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (!node->inputs[i]) continue;
      uses[node->inputs[i]->id] |= i > 0 && is_weighted_product(*node) ? kAsWeights : kOtherwise;
    }
  }
  for (uint8_t& use : uses) use = use == kAsWeights ? 1 : 0;
  return uses;
}

/// Quantized weights are left as they are, for a backend that can multiply them.
void simplify_node(Rewriter& rewriter, Node& node, std::span<const uint8_t> are_weights) {
  rewriter.keep_to_budget();
  if (drop_identity(rewriter, node) || enter_subgraphs(rewriter, node, simplify)) return;
  if (rewrite_rare_form(rewriter, node)) return;
  rewriter.annotate(node);
  if (passes_input_through(node)) return rewriter.replace(node.output(), node.inputs[0]);
  if (rewriter.expand()) return;
  if (is(&node, "DequantizeLinear") && are_weights[node.output()->id]) return;
  const std::vector<Tensor> folded = rewriter.fold(node);
  for (size_t i = 0; i < folded.size(); ++i) {
    rewriter.replace(node.outputs[i], rewriter.graph().add_constant(folded[i]));
  }
  if (folded.empty() && is(&node, "Reshape")) make_reshape_constant(rewriter, node);
}

void annotate_node(Rewriter& rewriter, Node& node) {
  if (drop_identity(rewriter, node) || enter_subgraphs(rewriter, node, annotate)) return;
  rewriter.annotate(node);
}

void infer_all(Graph& graph, Rewriter::Rule rule) {
  for (const auto& value : graph.values) {
    if (value->loader && is_small(value->info)) value->info.constant = value->read();
  }
  Rewriter::apply(graph, rule);
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const TensorInfo& info = graph.outputs[i]->info;
    Placeholder& output = graph.signature.outputs[i];
    output.type = info.type;
    output.kind = info.kind;
    output.key_type = info.key_type;
  }
}

}  // namespace

void simplify(Graph& graph) {
  const std::vector<uint8_t> are_weights = find_product_weights(graph);
  infer_all(graph,
            [&](Rewriter& rewriter, Node& node) { simplify_node(rewriter, node, are_weights); });
}

void annotate(Graph& graph) {
  infer_all(graph, [](Rewriter& rewriter, Node& node) { annotate_node(rewriter, node); });
}

void simplify_reporting(Graph& graph, FunctionRef<void(const Node&, const Error&)> report) {
  const std::vector<uint8_t> are_weights = find_product_weights(graph);
  infer_all(graph, [&](Rewriter& rewriter, Node& node) {
    try {
      simplify_node(rewriter, node, are_weights);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::limit_exceeded && graph.budget().is_exceeded()) throw;
      report(node, error);
    }
  });
}

}  // namespace twinfer::engine
