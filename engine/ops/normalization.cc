// Batch, instance and layer normalization.
#include "engine/ops/normalization.h"

#include <cmath>

#include "engine/core/strided_walk.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

struct Moments {
  double mean = 0;
  double inverse_deviation = 0;
};

/// Gives a row a mean of 0 and a variance of 1.
Moments standardize(std::span<double> row, double epsilon) {
  const auto count = static_cast<double>(row.size());
  double mean = 0;
  for (const double x : row) mean += x;
  mean /= count;
  double squares = 0;
  for (const double x : row) squares += (x - mean) * (x - mean);
  const double inverse_deviation = 1 / std::sqrt(squares / count + epsilon);
  for (double& x : row) x = (x - mean) * inverse_deviation;
  return {mean, inverse_deviation};
}

void per_channel_shape(const Inference& node) {
  require_rank_at_least(node, 0, 2);
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    require_shape(node, i, {node.shape(0)[1]}, "a parameter");
  }
  same_shape(node);
}

void batch_norm_type(const Inference& node) {
  if (node.outputs.size() > 1 || node.attributes.flag("training_mode")) {
    decline({"training mode is not supported"});
  }
  if (!node.attributes.flag("spatial", true)) decline({"spatial = 0 is not supported"});
  each_floating(node);
}

/// Batch normalization is given its moments, and instance normalization measures them.
void normalize_channels(const Invocation& call) {
  const Tensor result = call.widened(0);
  const AxisSplit split(result.shape(), 1, 2);
  const double epsilon = epsilon_of(call.attributes);
  for (size_t plane = 0; plane < split.outer * split.length; ++plane) {
    const auto parameter = [&](size_t input) {
      return element_at<double>(call.inputs[input], plane % split.length);
    };
    const std::span<double> row(result.as<double>() + plane * split.inner, split.inner);
    double scale = parameter(1);
    double mean = 0;
    if (call.input(3)) {
      mean = parameter(3);
      scale /= std::sqrt(parameter(4) + epsilon);
    } else {
      standardize(row, epsilon);
    }
    const double bias = parameter(2);
    for (double& x : row) x = (x - mean) * scale + bias;
  }
  convert(result.view(), call.output());
}

void layer_norm_type(const Inference& node) {
  each_floating(node);
  for (TensorInfo& moment : node.outputs.subspan(1)) {
    moment.type = element_type_numbered(node.attributes.integer("stash_type", 1));
  }
}

void layer_norm_shape(const Inference& node) {
  Dims shape = node.shape(0);
  const size_t axis = resolve_axis(node.attributes.integer("axis", -1), shape.size());
  require_broadcast_to(node.shape(1), shape, "the scale");
  if (node.has(2)) require_broadcast_to(node.shape(2), shape, "the bias");
  node.set_shape(shape);
  for (size_t i = axis; i < shape.size(); ++i) shape[i] = 1;
  node.set_shape(shape, 1);
  node.set_shape(shape, 2);
}

void layer_norm(const Invocation& call) {
  const Tensor result = call.widened(0);
  const size_t rank = result.shape().size();
  const AxisSplit split(result.shape(), resolve_axis(call.attributes.integer("axis", -1), rank),
                        rank);
  auto* x = result.as<double>();
  for (size_t row = 0; row < split.outer; ++row) {
    const Moments moments =
        standardize({x + row * split.length, split.length}, epsilon_of(call.attributes));
    if (call.outputs.size() > 1) write_elements(&moments.mean, 1, call.outputs[1], row);
    if (call.outputs.size() > 2)
      write_elements(&moments.inverse_deviation, 1, call.outputs[2], row);
  }
  const Tensor scale = call.widened(1);
  const Tensor bias = call.widened(2);
  StridedWalk(result.shape(),
              {broadcast_strides(scale.shape(), rank), broadcast_strides(bias.shape(), rank)})
      .for_each_element([&](const auto& at) {
        *x *= scale.as<double>()[at[0]];
        if (bias) *x += bias.as<double>()[at[1]];
        ++x;
      });
  convert(result.view(), call.output());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"BatchNormalization", 5, 5, batch_norm_type, per_channel_shape, normalize_channels, 0, 0, 5},
    {"InstanceNormalization", 3, 3, all_floating, per_channel_shape, normalize_channels},
    {"LayerNormalization", 2, 3, layer_norm_type, layer_norm_shape, layer_norm, 0, 0, 3},
});

}  // namespace

std::span<const Operator> normalization_operators() { return kOperators; }

}  // namespace twinfer::engine
