#include "engine/quantize/measure/checkpoints.h"

namespace twinfer::engine::quant {
namespace {

bool makes_choice(const Node& node) {
  const auto is_whole = [](ElementType type) {
    return !is_floating(type) && type != ElementType::boolean;
  };
  if (is(&node, "Cast"))
    return is_floating(node.inputs[0]->info.type) && is_whole(node.output()->info.type);
  return is_one_of(&node, {"ArgMax", "ArgMin", "Ceil", "Floor", "NonMaxSuppression", "NonZero",
                           "Round", "TopK"});
}

bool has_layers(const Node& node) {
  return WeightedLayer::of(node) || std::ranges::any_of(node.subgraphs, [](const Subgraph& inner) {
           return inner.graph && std::ranges::any_of(inner.graph->nodes, [](const auto& each) {
                    return has_layers(*each);
                  });
         });
}

/// A model that joins its results may then transpose or cast them.
void find_parts(const Value& value, Checkpoint& point) {
  const Node* node = value.producer;
  if (is(node, "Cast")) node = node->inputs[0]->producer;
  const Node* transpose = is(node, "Transpose") ? node : nullptr;
  if (transpose) node = node->inputs[0]->producer;
  if (!is(node, "Concat") || !value.info.shape) return;
  const int64_t rank = std::ssize(*value.info.shape);
  const int64_t axis = (node->attributes.integer("axis") + rank) % rank;
  std::vector<size_t> parts;
  for (const Value* part : node->inputs) {
    if (!part->info.shape || !(*part->info.shape)[static_cast<size_t>(axis)].is_constant()) return;
    parts.push_back(static_cast<size_t>((*part->info.shape)[static_cast<size_t>(axis)].value()));
  }
  int64_t place = axis;
  if (transpose) {
    const std::span order = transpose->attributes.integers("perm");
    place = order.empty() ? rank - 1 - axis : std::ranges::find(order, axis) - order.begin();
  }
  point.axis = static_cast<size_t>(place);
  point.parts = parts;
}

/// True of a tensor of rank 4 that the model also goes on to use.
bool may_be_cache(const Value& output, const Placeholder& declared) {
  const Value* value = is(output.producer, "Cast") ? output.producer->inputs[0] : &output;
  const size_t rank = output.info.shape ? output.info.shape->size()
                      : declared.shape  ? declared.shape->size()
                                        : 0;
  return rank == 4 && (value->uses > 1 || (value->producer && value->producer->outputs.size() > 1));
}

bool upsamples_signal(const Node& node) {
  return is(&node, "ConvTranspose") && node.inputs[1]->info.shape &&
         node.inputs[1]->info.shape->size() == 3;
}

void set_outputs(Graph& graph, std::span<const Checkpoint> points, std::span<const size_t> more) {
  std::vector<size_t> ids;
  for (const Checkpoint& point : points) ids.push_back(point.value);
  ids.insert(ids.end(), more.begin(), more.end());
  graph.outputs.clear();
  graph.signature.outputs.clear();
  for (const size_t id : ids) {
    const Value* output = graph.outputs.emplace_back(graph.values[id].get());
    graph.signature.outputs.push_back({"output " + std::to_string(id), output->info.type});
  }
}

}  // namespace

Checkpoints::Checkpoints(const FloatModel& model) {
  const Graph& graph = model.graph;
  std::vector<bool> is_inexact(graph.values.size());
  std::vector<std::pair<const Value*, const Node*>> chosen_from;
  for (const auto& node : graph.nodes) {
    const auto is_off = [&](const Value* input) { return input && is_inexact[input->id]; };
    const bool reads_inexact =
        !node->op->has(Operator::kShapeOnly) && std::ranges::any_of(node->inputs, is_off);
    const bool chooses = reads_inexact && makes_choice(*node);
    for (const Value* input : node->inputs) {
      if (chooses && is_off(input)) chosen_from.emplace_back(input, node.get());
    }
    for (const Value* output : node->outputs) {
      if (chooses && output->uses > 0) choices_.push_back(output->id);
      is_inexact[output->id] = !chooses && (reads_inexact || has_layers(*node));
    }
  }

  const bool gives_scores = std::ranges::any_of(
      graph.outputs, [](const Value* output) { return scores_of(*output).has_value(); });
  const bool is_vocoder =
      std::ranges::any_of(graph.nodes, [](const auto& node) { return upsamples_signal(*node); });
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const Value& output = *graph.outputs[i];
    if (!is_inexact[output.id] && !choices_.empty()) continue;
    add(output, graph.signature.outputs[i].name);
    Checkpoint& point = points_.back();
    point.is_cache =
        gives_scores && !point.scores && may_be_cache(output, graph.signature.outputs[i]);
    point.may_be_sound = is_vocoder && !point.scores;
  }
  // A mask says little, but is better than nothing.
  for (const bool wants_floats : {true, false}) {
    if (!wants_floats && !points_.empty()) break;
    for (const auto& [value, node] : chosen_from) {
      if (is_floating(value->info.type) == wants_floats &&
          std::ranges::count(points_, value->id, &Checkpoint::value) == 0)
        add(*value, compose({value->name, ", before ", node->op->name}));
    }
  }
}

void Checkpoints::add(const Value& value, std::string name) {
  find_parts(value, points_.emplace_back(Checkpoint{std::move(name), value.id, scores_of(value)}));
}

Graph Checkpoints::giving_choices(Graph graph) const {
  set_outputs(graph, points_, choices_);
  return graph;
}

Graph Checkpoints::taking_choices(Graph graph) const {
  set_outputs(graph, points_, {});
  std::vector<Value*> given(graph.values.size());
  for (const size_t id : choices_) {
    const TensorInfo& info = graph.values[id]->info;
    Placeholder& input =
        graph.signature.inputs.emplace_back(Placeholder{"choice " + std::to_string(id), info.type});
    if (info.shape) input.shape.emplace();
    for (const Dim& dim : info.shape.value_or(Dims()))
      input.shape->push_back({dim.is_constant() ? std::optional(dim.value()) : std::nullopt});
    given[id] = graph.inputs.emplace_back(graph.add_value(input.name));
    given[id]->info = graph.info_of(input);
  }
  for (const auto& node : graph.nodes) {
    for (Value*& input : node->inputs) {
      if (input && given[input->id]) input = given[input->id];
    }
  }
  return graph;
}

}  // namespace twinfer::engine::quant
