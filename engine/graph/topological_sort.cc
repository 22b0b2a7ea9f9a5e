#include "engine/graph/topological_sort.h"

#include "engine/core/message.h"

namespace twinfer::engine {

void sort_topologically(Graph& graph) {
  std::vector<size_t> producer_of(graph.values.size());
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const Value* output : graph.nodes[index]->outputs) producer_of[output->id] = index;
  }

  // A depth-first walk with its own stack, since a chain of nodes may be very long.
  std::vector<std::unique_ptr<Node>> sorted;
  std::vector<size_t> inputs_seen(graph.nodes.size());
  std::vector<size_t> stack;
  for (size_t root = 0; root < graph.nodes.size(); ++root) {
    if (graph.nodes[root]) stack.push_back(root);
    while (!stack.empty()) {
      std::unique_ptr<Node>& node = graph.nodes[stack.back()];
      size_t& seen = inputs_seen[stack.back()];
      if (seen == node->inputs.size()) {
        sorted.push_back(std::move(node));
        stack.pop_back();
      } else if (const Value* input = node->inputs[seen++]; input && input->producer) {
        const size_t producer = producer_of[input->id];
        if (!graph.nodes[producer]) continue;
        if (inputs_seen[producer] > 0) {
          reject({"node ", Quoted{node->name}, " is in a cycle: it depends on its own output"});
        }
        stack.push_back(producer);
      }
    }
  }
  graph.nodes = std::move(sorted);
}

}  // namespace twinfer::engine
