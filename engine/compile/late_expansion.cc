#include "engine/compile/late_expansion.h"

#include "engine/compile/pipeline.h"
#include "engine/compile/program.h"

namespace twinfer::engine {

const Program& LateExpansion::program_for(std::span<const Datum> inputs) const {
  Ranks ranks;
  for (const Datum& input : inputs) ranks.push_back(input.view().shape.size());

  const auto lock = context_.compiling.lock();
  for (const auto& [known, program] : programs_) {
    if (known == ranks) return *program;
  }
  const auto graph = std::make_shared<Graph>(graph_for(ranks));
  optimize(*graph, false, backends_);
  return *programs_.emplace_back(ranks, std::make_shared<const Program>(graph, backends_, context_))
              .second;
}

Graph LateExpansion::graph_for(const Ranks& ranks) const {
  Graph graph(context_.allocator.shared_from_this());
  Node& node = *graph.nodes.emplace_back(std::make_unique<Node>(node_));
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Value* outer = node.inputs[i];
    if (!outer) continue;
    TensorInfo& info = (node.inputs[i] = graph.add_value(outer->name))->info;
    if (outer->info.constant) {
      info = outer->info;
      continue;
    }
    graph.inputs.push_back(node.inputs[i]);
    info.type = outer->info.type;
    // The symbols of the graph outside mean nothing in this one.
    info.shape = outer->info.shape.value_or(Dims(ranks[i], Dim::unknown()));
    for (Dim& dim : *info.shape) dim = dim.is_constant() ? dim : graph.new_symbol();
  }
  for (Value*& output : node.outputs) {
    const bool is_used = output->uses > 0;
    (output = graph.add_value(output->name))->producer = &node;
    if (is_used) graph.outputs.push_back(output);
  }
  graph.signature.outputs.resize(graph.outputs.size());
  return graph;
}

}  // namespace twinfer::engine
