#include "engine/passes/subgraphs.h"

#include "engine/ops/control/control_flow.h"

namespace twinfer::engine {
namespace {

void enter(Rewriter& rewriter, const Node& node, const Subgraph& subgraph,
           void (*pass)(Graph&)) try {
  Graph& graph = *subgraph.graph;
  const std::vector<TensorInfo> infos = subgraph_inputs(node, graph, subgraph.captures);
  const size_t own = infos.size();
  for (size_t i = 0; i < own; ++i) {
    std::optional<Dims>& shape = (graph.inputs[i]->info = infos[i]).shape;
    for (size_t axis = 0; shape && axis < shape->size(); ++axis) {
      if ((*shape)[axis].is_unknown()) (*shape)[axis] = graph.new_symbol();
    }
  }
  for (size_t i = 0; i < subgraph.captures; ++i) {
    const Value* outer = node.inputs[subgraph.first_capture + i];
    graph.inputs[own + i]->info = outer->info;
    graph.inputs[own + i]->loader = outer->loader;
    if (outer->is_constant()) rewriter.drop_input(subgraph.first_capture + i);
  }
  pass(graph);
} catch (...) {
  rethrow_at(subgraph.name);
}

/// A model may guard a branch that cannot work on its shapes. That is a fault only if it is taken.
void enter_branch(Rewriter& rewriter, Node& node, Subgraph& branch, void (*pass)(Graph&)) {
  try {
    enter(rewriter, node, branch, pass);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_model || node.attributes.has(kBranchFailure)) throw;
    node.attributes.set_text(kBranchFailure, error.what());
    branch.graph.reset();
  }
}

bool inline_constant_branch(Rewriter& rewriter, Node& node, void (*pass)(Graph&)) {
  const Tensor& condition = node.inputs[0]->info.constant;
  if (!condition || condition.size() != 1) return false;
  const Subgraph* branch = node.subgraph(branch_name(condition.view()));
  if (!branch || !branch->graph || branch->graph->outputs.size() != node.outputs.size())
    return false;
  enter(rewriter, node, *branch, pass);
  const std::vector<Value*> outputs = rewriter.splice(*branch);
  // Counts the outputs as used first, because replacing the last one releases the values that the
  // node captured.
  for (Value* output : outputs) ++output->uses;
  for (size_t i = 0; i < outputs.size(); ++i) rewriter.replace(node.outputs[i], outputs[i]);
  for (Value* output : outputs) --output->uses;
  return true;
}

}  // namespace

bool enter_subgraphs(Rewriter& rewriter, Node& node, void (*pass)(Graph&)) {
  if (node.subgraphs.empty()) return false;
  const bool is_if = is(&node, "If");
  if (is_if && inline_constant_branch(rewriter, node, pass)) return true;
  for (Subgraph& subgraph : node.subgraphs) {
    if (is_if) {
      enter_branch(rewriter, node, subgraph, pass);
    } else {
      enter(rewriter, node, subgraph, pass);
    }
  }
  return false;
}

}  // namespace twinfer::engine
