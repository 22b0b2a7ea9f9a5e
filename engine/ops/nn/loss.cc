// NegativeLogLikelihoodLoss, and SoftmaxCrossEntropyLoss, which takes a LogSoftmax first.
#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"
#include "engine/ops/nn/softmax.h"

namespace twinfer::engine {
namespace {

enum Input : size_t { kScores, kLabels, kWeights };

enum class Total { mean, sum, none };

Total total_of(const Attributes& attributes) {
  return static_cast<Total>(attributes.choice("reduction", {"mean", "sum", "none"}));
}

void loss_type(const Inference& node) {
  require_index_type(node, kLabels, "the labels");
  const std::array reals{node.inputs[kScores],
                         node.has(kWeights) ? node.inputs[kWeights] : nullptr};
  Inference without_labels = node;
  without_labels.inputs = reals;
  all_floating(without_labels);
}

void loss_shape(const Inference& node) {
  require_rank_at_least(node, kScores, 2);
  Dims samples = node.shape(kScores);
  require_shape(node, kWeights, {samples[1]}, "the list of weights");
  samples.erase(samples.begin() + 1);
  require_shape(node, kLabels, samples, "the tensor of labels");
  node.set_shape(total_of(node.attributes) == Total::none ? samples : Dims());
  node.set_shape(node.shape(kScores), 1);
}

void write_loss(const Invocation& call, const TensorView& log_probabilities) {
  const Lines classes(log_probabilities.shape, 1);
  const Total reduction = total_of(call.attributes);
  const bool ignores = call.attributes.has("ignore_index");
  const int64_t ignored = call.attributes.integer("ignore_index", 0);
  const TensorView weights = call.input(kWeights);
  double total = 0;
  double total_weight = 0;
  for (size_t sample = 0; sample < classes.count; ++sample) {
    const int64_t label = index_at(call.inputs[kLabels], sample);
    double loss = 0;
    if (!ignores || label != ignored) {
      if (label < 0 || label >= log_probabilities.shape[1]) {
        reject({"label ", label, " is out of range for ", classes.length, " classes"});
      }
      const auto index = static_cast<size_t>(label);
      const double weight = weights ? element_at<double>(weights, index) : 1;
      loss = -weight *
             element_at<double>(log_probabilities, classes.first(sample) + index * classes.step);
      total += loss;
      total_weight += weight;
    }
    if (reduction == Total::none) write_elements(&loss, 1, call.output(), sample);
  }
  if (reduction == Total::mean) total /= total_weight;
  if (reduction != Total::none) write_elements(&total, 1, call.output(), 0);
}

void likelihood_loss(const Invocation& call) { write_loss(call, call.inputs[kScores]); }

void cross_entropy_loss(const Invocation& call) {
  const Tensor scores = call.widened(kScores);
  log_softmax_in_place(scores.as<double>(), Lines(scores.shape(), 1));
  write_loss(call, scores.view());
  if (call.outputs.size() > 1) convert(scores.view(), call.outputs[1]);
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"NegativeLogLikelihoodLoss", "ignore_index reduction"},
     2,
     3,
     loss_type,
     loss_shape,
     likelihood_loss},
    {{"SoftmaxCrossEntropyLoss", "ignore_index reduction"},
     2,
     3,
     loss_type,
     loss_shape,
     cross_entropy_loss,
     0,
     0,
     2},
});

}  // namespace

std::span<const Operator> loss_operators() { return kOperators; }

}  // namespace twinfer::engine
