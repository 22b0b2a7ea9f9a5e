#include "engine/quantize/model/scores.h"

#include "engine/ops/elementwise/fused_activation.h"

namespace twinfer::engine::quant {
namespace {

/// The input whose scores a node passes on, scaled or rearranged at most. Null for other nodes.
const Value* scores_passed_by(const Node& node) {
  if (node.op->has(Operator::kView) ||
      is_one_of(&node, {"Cast", "Identity", "Slice", "Gather", "GlobalAveragePool"}))
    return node.inputs[0];
  if (!is_one_of(&node, {"Add", "Mul", "Div"})) return nullptr;
  if (node.inputs[0]->is_constant()) return node.inputs[1];
  if (!node.inputs[1]->is_constant()) return nullptr;
  // Some decoders cap their logits, as c * tanh(x / c).
  const Node* before = node.inputs[0]->producer;
  return is(before, "Tanh") && scalar_of(node.inputs[1]) ? before->inputs[0] : node.inputs[0];
}

std::optional<Scores> scores_of_branches(const Node& node, const Value& value) {
  const auto place =
      static_cast<size_t>(std::ranges::find(node.outputs, &value) - node.outputs.begin());
  std::optional<Scores> all;
  for (const Subgraph& branch : node.subgraphs) {
    if (!branch.graph || place >= branch.graph->outputs.size()) continue;
    const std::optional<Scores> scores = scores_of(*branch.graph->outputs[place]);
    if (!scores) return std::nullopt;
    if (!all) all = Scores{scores->are_probabilities, scores->classes};
    all->heads.insert(all->heads.end(), scores->heads.begin(), scores->heads.end());
  }
  return all;
}

std::optional<Scores> scores_of_softmax(const Node& node) {
  const std::optional<Dims>& shape = node.output()->info.shape;
  const int64_t axis = node.attributes.integer("axis", node.opset < 13 ? 1 : -1);
  if (axis != -1 && !(shape && axis + 1 == std::ssize(*shape))) return std::nullopt;
  Scores scores{is(&node, "Softmax")};
  if (shape && !shape->empty() && shape->back().is_constant())
    scores.classes = static_cast<size_t>(shape->back().value());
  const Value& logits = *node.inputs[0];
  if (!is_one_of(logits.producer, {"Softmax", "LogSoftmax"}))
    scores.heads = scores_of(logits).value_or(Scores()).heads;
  return scores;
}

}  // namespace

std::optional<Scores> scores_of(const Value& value) {
  for (const Value* each = &value; each && each->producer;
       each = scores_passed_by(*each->producer)) {
    const Node& node = *each->producer;
    if (is(&node, "If")) return scores_of_branches(node, *each);
    if (is_one_of(&node, {"Softmax", "LogSoftmax"})) return scores_of_softmax(node);
    const std::optional<WeightedLayer> layer = WeightedLayer::of(node);
    if (!layer) continue;
    const bool is_list = value.info.shape && value.info.shape->size() == 2;
    const bool is_head = layer->kind == WeightedLayer::Kind::product ||
                         (layer->kind == WeightedLayer::Kind::convolution && is_list);
    if (!is_head || layer->rows < 2) break;
    return Scores{false, layer->rows, {&node}};
  }
  return std::nullopt;
}

}  // namespace twinfer::engine::quant
