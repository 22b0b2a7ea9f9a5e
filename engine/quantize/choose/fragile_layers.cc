#include "engine/quantize/choose/fragile_layers.h"

#include <cmath>
#include <set>

#include "engine/quantize/model/scores.h"

namespace twinfer::engine::quant {
namespace {

/// A bell curve's largest of millions of draws is under 6 deviations.
constexpr double kOutlierDeviations = 30;

/// The layer whose output this value is, after nodes that work on each element of it alone. Null if
/// there is none.
const Node* layer_behind(const Value* value) {
  constexpr int kMostSteps = 16;
  for (int step = 0; step < kMostSteps && value && value->producer; ++step) {
    const Node& node = *value->producer;
    if (WeightedLayer::of(node)) return &node;
    if (!node.op->has(Operator::kElementwise) && !node.op->has(Operator::kView) &&
        !is_one_of(&node, {"Cast", "Clip", "Slice", "Split", "Transpose"}))
      break;
    value = node.inputs[0]->is_constant() ? node.input(1) : node.inputs[0];
  }
  return nullptr;
}

/// The product of two layers' outputs has far heavier tails than either, so a few elements decide
/// the scale of each row.
bool reads_gated_unit(const WeightedLayer& layer) {
  const Node* gate = layer.input()->producer;
  if (!is(gate, "Mul")) return false;
  const Node* a = layer_behind(gate->inputs[0]);
  const Node* b = layer_behind(gate->inputs[1]);
  const auto is_half = [](const Value* value) {
    return is_one_of(value->producer, {"Slice", "Split"});
  };
  return a && b && (a != b || std::ranges::any_of(gate->inputs, is_half));
}

bool has_outliers(const WeightedLayer& layer) {
  double squares = 0;
  double largest = 0;
  for (const double weight : floats_of(layer.weights())) {
    squares += weight * weight;
    largest = std::max(largest, weight * weight);
  }
  return largest * static_cast<double>(layer.size()) >
         kOutlierDeviations * kOutlierDeviations * squares;
}

/// Layers, by what reads their outputs.
struct Readers {
  explicit Readers(const Graph& graph) {
    for (const Value* output : graph.outputs) add_heads(*output);
    add(graph);
  }

  void add(const Graph& graph) {
    for (const auto& node : graph.nodes) {
      if (is_one_of(node.get(), {"ArgMax", "TopK"})) add_heads(*node->inputs[0]);
      if (is(node.get(), "Log")) before_logarithms.insert(layer_behind(node->inputs[0]));
      for (const Subgraph& inner : node->subgraphs) {
        if (inner.graph) add(*inner.graph);
      }
    }
  }
  void add_heads(const Value& value) {
    if (const auto scores = scores_of(value))
      heads.insert(scores->heads.begin(), scores->heads.end());
  }

  std::set<const Node*> heads;
  std::set<const Node*> before_logarithms;
};

class Protector {
 public:
  Protector(const FloatModel& model, const Ladder& ladder)
      : model_(model),
        ladder_(ladder),
        result_{Widths(model.layers.size()), std::vector<const char*>(model.layers.size())},
        room_(ladder.room(result_.widths)) {
    for (size_t i = 0; i < model.layers.size(); ++i) smallest_first_.push_back(i);
    std::ranges::stable_sort(smallest_first_, {}, [&](size_t i) { return model.layers[i].size(); });
  }

  /// Widens the layers of this narrow form that are fragile, as far as the file has room.
  void protect(Form form, const char* reason, FunctionRef<bool(const WeightedLayer&)> is_fragile,
               Width width = Width::wide, bool at_any_size = false) {
    for (const size_t i : smallest_first_) {
      const size_t owner = model_.owners[i];
      const Width now = result_.widths[owner];
      const auto cost =
          static_cast<int64_t>(ladder_.bytes(owner, width) - ladder_.bytes(owner, now));
      if (ladder_.form(i, now) != form || (!at_any_size && cost > 0 && cost > room_) ||
          !is_fragile(model_.layers[i]))
        continue;
      room_ -= cost;
      result_.widths[owner] = width;
      result_.reasons[owner] = reason;
    }
  }

  [[nodiscard]] size_t median_size() const {
    return model_.layers[smallest_first_[smallest_first_.size() / 2]].size();
  }
  [[nodiscard]] const Protection& result() const { return result_; }

 private:
  const FloatModel& model_;
  const Ladder& ladder_;
  Protection result_;
  int64_t room_;
  std::vector<size_t> smallest_first_;
};

}  // namespace

Protection protect_fragile_layers(const FloatModel& model, const Ladder& ladder,
                                  bool will_be_measured) {
  constexpr const char* kIsHead = "it gives the scores";
  const Readers readers(model.graph);
  const auto is_head = [&](const WeightedLayer& layer) {
    return readers.heads.contains(layer.node);
  };
  // A decoder's last norm gives a few channels values hundreds of times the others', and nothing
  // after the head averages their errors away.
  const auto scores_tokens = [&](const WeightedLayer& layer) {
    return is_head(layer) && layer.rows >= kSmallestVocabulary;
  };
  Protector protector(model, ladder);
  protector.protect(Form::weights_4bit, kIsHead, scores_tokens, Width::wide, true);
  if (will_be_measured) return protector.result();

  // Such as a filter bank, whose smallest results count as much as its largest.
  const auto feeds_logarithm = [&](const WeightedLayer& layer) {
    return readers.before_logarithms.contains(layer.node);
  };
  for (const Form form :
       {Form::static_int8, Form::dynamic_int8, Form::weights_4bit, Form::int8_weights}) {
    protector.protect(form, "a logarithm magnifies its errors", feeds_logarithm, Width::floating,
                      true);
  }
  for (const Form form : {Form::static_int8, Form::dynamic_int8}) {
    protector.protect(form, kIsHead, scores_tokens, Width::wide, true);
    protector.protect(form, "a gate gives its input outliers", [](const WeightedLayer& layer) {
      return layer.kind == WeightedLayer::Kind::product && reads_gated_unit(layer);
    });
  }
  protector.protect(Form::weights_4bit, kIsHead, is_head);
  // Each layer adds about as much error, whatever its size.
  protector.protect(Form::weights_4bit, "it is small", [&](const WeightedLayer& layer) {
    return 2 * layer.size() <= protector.median_size();
  });
  protector.protect(Form::weights_4bit, "its weights have outliers",
                    [](const WeightedLayer& layer) { return has_outliers(layer); });
  return protector.result();
}

}  // namespace twinfer::engine::quant
