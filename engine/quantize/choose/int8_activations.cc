#include "engine/quantize/choose/int8_activations.h"

#include "engine/ops/elementwise/fused_activation.h"

namespace twinfer::engine::quant {
namespace {

enum class Role {
  floating,
  /// A static layer that reads 8 bits, or one that converts its input itself.
  layer,
  converting_layer,
  /// Part of a function of one tensor, element by element, which runs within the node before it or
  /// as a table.
  function,
  /// Its output's elements are some of its input's.
  selection,
  /// It computes on 8-bit inputs.
  combination,
};

/// True if the addition's kernel can do the function too, with no rounding between them.
bool is_clamped_sum(const Node& sum, const Node& function) {
  return is(&sum, "Add") && sum.output()->uses == 1 && function.inputs[0] == sum.output() &&
         is_one_of(&function, {"Relu", "Clip"});
}

class Placer {
 public:
  explicit Placer(const Graph& graph) : roots_(graph.values.size()) {}

  /// Call it for each node in running order.
  Role classify(const Node& node) {
    if (node.outputs.size() != 1 || !node.input(0)) return Role::floating;
    if (const Value* root = function_root(node)) {
      roots_[node.output()->id] = root;
      return Role::function;
    }
    const auto has_root = [&](const Value* input) { return root_of(input) != nullptr; };
    if (is_one_of(&node, {"MaxPool", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"}) &&
        has_root(node.inputs[0]))
      return start_at(node, Role::selection);
    if (is_one_of(&node, {"Add", "Concat", "AveragePool"}) &&
        std::ranges::all_of(node.inputs, has_root))
      return start_at(node, Role::combination);
    return Role::floating;
  }

  Role start_at(const Node& node, Role role) {
    roots_[node.output()->id] = node.output();
    return role;
  }

  /// The output of an integer kernel that a value is, or is a function of. Null if there is none.
  [[nodiscard]] const Value* root_of(const Value* value) const { return roots_[value->id]; }

 private:
  [[nodiscard]] const Value* function_root(const Node& node) const {
    if (activation_of(node)) return root_of(node.inputs[0]);
    if (!is_one_of(&node, {"Add", "Sub", "Mul", "Div"})) return nullptr;
    const Value* a = node.inputs[0];
    const Value* b = node.inputs[1];
    if (scalar_of(a)) return root_of(b);
    return scalar_of(b) || root_of(a) == root_of(b) ? root_of(a) : nullptr;
  }

  std::vector<const Value*> roots_;
};

}  // namespace

Int8Activations choose_int8_activations(const FloatModel& model,
                                        std::span<const LayerDecision> layers,
                                        const std::vector<bool>& float_nodes) {
  const Graph& graph = model.graph;
  Placer placer(graph);
  std::vector<Role> roles(graph.nodes.size());
  for (size_t i = 0; i < roles.size(); ++i) {
    const std::optional<size_t> layer = model.layer_of_node[i];
    if (layer && layers[*layer].form == Form::static_int8) {
      roles[i] = placer.start_at(
          *graph.nodes[i], layers[*layer].converts_input ? Role::converting_layer : Role::layer);
    } else if (!layer && !float_nodes[i]) {
      roles[i] = placer.classify(*graph.nodes[i]);
    }
  }

  // Backwards from the layers, to find what they need in 8 bits.
  Int8Activations activations{std::vector<const Value*>(graph.values.size()),
                              std::vector<bool>(roles.size())};
  std::vector<const Value*>& sources = activations.grid_sources;
  std::vector<const Node*> functions(graph.values.size());  // Of a root, one with an 8-bit result.
  for (size_t i = roles.size(); i-- > 0;) {
    const Node& node = *graph.nodes[i];
    const Value* output = node.output();
    if (roles[i] == Role::function && sources[output->id])
      functions[placer.root_of(output)->id] = &node;
    const Node* function = functions[output->id];
    const bool carries = (roles[i] == Role::selection || roles[i] == Role::combination) &&
                         (sources[output->id] || function);
    if (carries && !sources[output->id] && !is_clamped_sum(node, *function))
      sources[output->id] = output;
    if (roles[i] != Role::layer && !carries) continue;
    activations.reads_8_bits[i] = true;
    const size_t count = roles[i] == Role::combination ? node.inputs.size() : 1;
    for (const Value* input : std::span(node.inputs).first(count)) {
      // Then joining is a copy.
      const bool is_part = is(&node, "Concat") && input->uses == 1;
      sources[input->id] = is_part ? sources[output->id] : input;
    }
  }

  for (size_t i = 0; i < roles.size(); ++i) {
    const Node& node = *graph.nodes[i];
    if (roles[i] == Role::selection && activations.reads_8_bits[i])
      sources[node.output()->id] = sources[node.inputs[0]->id];
    // If the producing kernel also had to write floats for another reader, storing 8 bits would
    // gain nothing.
    const auto is_from_kernel = [&](const Value* input) {
      return !input || !sources[input->id] || placer.root_of(input);
    };
    if (!model.layer_of_node[i] && !float_nodes[i] && node.subgraphs.empty() &&
        std::ranges::all_of(node.inputs, is_from_kernel))
      activations.reads_8_bits[i] = true;
  }
  return activations;
}

}  // namespace twinfer::engine::quant
