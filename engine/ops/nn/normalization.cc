// Batch, group, instance and layer normalization, and their lesser relatives.
#include "engine/ops/nn/normalization.h"

#include <cmath>

#include "engine/core/strided_walk.h"
#include "engine/core/time_limit.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/lines.h"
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

/// The mean and the variance of a float64 tensor over some axes, which they keep with a size of 1.
struct AxisMoments {
  AxisMoments(const Tensor& tensor, const PerAxis<bool>& is_reduced, Allocator& allocator) {
    Shape shape = tensor.shape();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (is_reduced[axis]) shape[axis] = 1;
    }
    const StridedWalk walk(tensor.shape(), {broadcast_strides(shape, shape.size())});
    const auto average = [&](const double* center) {
      Tensor result(allocator, ElementType::float64, shape);
      const std::span sums(result.as<double>(), result.size());
      std::ranges::fill(sums, 0.0);
      const double* x = tensor.as<double>();
      walk.for_each_element([&](const auto& at) {
        const double term = center ? *x - center[at[0]] : *x;
        sums[static_cast<size_t>(at[0])] += center ? term * term : term;
        ++x;
      });
      const auto count = static_cast<double>(tensor.size()) / static_cast<double>(sums.size());
      for (double& sum : sums) sum /= count;
      return result;
    };
    mean = average(nullptr);
    variance = average(mean.as<double>());
  }

  Tensor mean;
  Tensor variance;
};

enum BatchNormInput : size_t { kScale = 1, kBias, kMean, kVariance };

/// Before opset 9, with spatial = 0, each place in an image may have parameters of its own.
size_t parameter_rank(const Attributes& attributes, size_t input_rank, size_t scale_rank) {
  if (input_rank == 1) return 0;
  return attributes.flag("spatial", true) || scale_rank == 1 ? 1 : input_rank - 1;
}

void batch_norm_type(const Inference& node) {
  if (node.outputs.size() > 3) decline({"saved_mean and saved_var are not supported"});
  if (node.outputs.size() > 1 && !is_training(node.node)) {
    reject({"it has running statistics as outputs, but is not in training mode"});
  }
  each_floating(node);
  for (TensorInfo& statistic : node.outputs.subspan(1)) statistic.type = node.type(kMean);
}

void batch_norm_shape(const Inference& node) {
  require_rank_at_least(node, 0, 1);
  const Dims& shape = node.shape(0);
  const auto rank = static_cast<ptrdiff_t>(
      parameter_rank(node.attributes, shape.size(), node.shape(kScale).size()));
  const Dims parameter = rank == 0 ? Dims{1} : Dims(shape.begin() + 1, shape.begin() + 1 + rank);
  for (size_t i = kScale; i <= kVariance; ++i) require_shape(node, i, parameter, "a parameter");
  node.set_shape(shape);
  node.set_shape(parameter, 1);
  node.set_shape(parameter, 2);
}

void update_running_statistics(const Invocation& call, const AxisMoments& batch) {
  const double momentum = call.attributes.real("momentum", 0.9F);
  for (size_t output = 1; output < call.outputs.size(); ++output) {
    const Tensor& current = output == 1 ? batch.mean : batch.variance;
    for (size_t i = 0; i < current.size(); ++i) {
      const double running = element_at<double>(call.inputs[kMean + output - 1], i) * momentum +
                             current.as<double>()[i] * (1 - momentum);
      write_elements(&running, 1, call.outputs[output], i);
    }
  }
}

void batch_norm(const Invocation& call) {
  const Tensor result = call.widened(0);
  const size_t rank = result.shape().size();
  const size_t end = 1 + parameter_rank(call.attributes, rank, call.inputs[kScale].shape.size());
  Tensor mean = call.widened(kMean);
  Tensor variance = call.widened(kVariance);
  if (is_training(call.node)) {
    PerAxis<bool> is_reduced(rank, true);
    std::fill(is_reduced.begin() + 1, is_reduced.begin() + end, false);
    const AxisMoments batch(result, is_reduced, call.allocator);
    update_running_statistics(call, batch);
    mean = batch.mean;
    variance = batch.variance;
  }

  const AxisSplit split(result.shape(), 1, end);
  const double epsilon = epsilon_of(call.attributes);
  for (size_t plane = 0; plane < split.outer * split.length; ++plane) {
    const size_t i = plane % split.length;
    const double scale =
        element_at<double>(call.inputs[kScale], i) / std::sqrt(variance.as<double>()[i] + epsilon);
    const auto bias = element_at<double>(call.inputs[kBias], i);
    const double center = mean.as<double>()[i];
    for (double& x : std::span(result.as<double>() + plane * split.inner, split.inner)) {
      x = (x - center) * scale + bias;
    }
  }
  convert(result.view(), call.output());
}

/// Instance normalization is the case with a group for each channel.
void group_norm_shape(const Inference& node) {
  require_rank_at_least(node, 0, 2);
  Dim parameters = node.shape(0)[1];
  if (is(&node.node, "GroupNormalization")) {
    const int64_t groups = node.attributes.integer("num_groups");
    if (groups < 1 || (parameters.is_constant() && parameters.value() % groups != 0)) {
      reject({"num_groups ", groups, " does not divide the channels of ", to_text(node.shape(0))});
    }
    if (node.node.opset < 21) parameters = groups;
  }
  for (const size_t i : {kScale, kBias}) require_shape(node, i, {parameters}, "a parameter");
  same_shape(node);
}

void group_norm(const Invocation& call) {
  const Tensor result = call.widened(0);
  const size_t image_size = AxisSplit(result.shape(), 0, 1).inner;
  const size_t parameters = call.inputs[kScale].size();
  const size_t groups = is(&call.node, "GroupNormalization")
                            ? static_cast<size_t>(call.attributes.integer("num_groups"))
                            : parameters;
  const std::span elements(result.as<double>(), result.size());
  for (size_t first = 0; first < elements.size(); first += image_size / groups) {
    standardize(elements.subspan(first, image_size / groups), epsilon_of(call.attributes));
  }
  const size_t length = image_size / parameters;
  for (size_t row = 0; row < elements.size() / length; ++row) {
    const auto scale = element_at<double>(call.inputs[kScale], row % parameters);
    const auto bias = element_at<double>(call.inputs[kBias], row % parameters);
    for (double& x : elements.subspan(row * length, length)) x = x * scale + bias;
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

PerAxis<bool> mean_variance_axes(const Attributes& attributes, size_t rank) {
  // The experimental form, before opset 9, as onnxruntime has it.
  if (attributes.has("across_channels") || attributes.has("normalize_variance"))
    return axis_set(attributes.flag("across_channels") ? Shape{0, 1, 2, 3} : Shape{0, 2, 3}, rank);
  const Shape axes = attributes.has("axes") ? Shape(attributes.integers("axes")) : Shape{0, 2, 3};
  return axis_set(axes.empty() ? identity_permutation(rank) : axes, rank);
}

void mean_variance_shape(const Inference& node) {
  mean_variance_axes(node.attributes, node.shape(0).size());
  same_shape(node);
}

void mean_variance_norm(const Invocation& call) {
  const double epsilon = call.attributes.real("epsilon", 1e-9F);
  const bool divides = call.attributes.flag("normalize_variance", true);
  const Tensor result = call.widened(0);
  const size_t rank = result.shape().size();
  const AxisMoments moments(result, mean_variance_axes(call.attributes, rank), call.allocator);
  auto* x = result.as<double>();
  StridedWalk(result.shape(), {broadcast_strides(moments.mean.shape(), rank)})
      .for_each_element([&](const auto& at) {
        *x -= moments.mean.as<double>()[at[0]];
        if (divides) *x /= std::sqrt(moments.variance.as<double>()[at[0]]) + epsilon;
        ++x;
      });
  convert(result.view(), call.output());
}

void lp_norm_shape(const Inference& node) {
  resolve_axis(node.attributes.integer("axis", -1), node.shape(0).size());
  const int64_t order = node.attributes.integer("p", 2);
  if (order != 1 && order != 2) reject({"p must be 1 or 2, but is ", order});
  same_shape(node);
}

void lp_norm(const Invocation& call) {
  const Tensor result = call.widened(0);
  const bool squares = call.attributes.integer("p", 2) == 2;
  const Lines lines(result.shape(), call.attributes.integer("axis", -1));
  for (size_t line = 0; line < lines.count; ++line) {
    double* x = result.as<double>() + lines.first(line);
    double sum = 0;
    for (size_t i = 0; i < lines.length; ++i) {
      const double magnitude = std::abs(x[i * lines.step]);
      sum += squares ? magnitude * magnitude : magnitude;
    }
    const double norm = squares ? std::sqrt(sum) : sum;
    for (size_t i = 0; i < lines.length; ++i) {
      x[i * lines.step] = norm == 0 ? 0 : x[i * lines.step] / norm;
    }
  }
  convert(result.view(), call.output());
}

void local_response_shape(const Inference& node) {
  require_rank_at_least(node, 0, 2);
  const int64_t size = node.attributes.integer("size");
  if (size < 1) reject({"size must be at least 1, but is ", size});
  same_shape(node);
}

void local_response_norm(const Invocation& call) {
  const Tensor input = call.widened(0);
  const Tensor result(call.allocator, ElementType::float64, input.shape());
  const int64_t size = call.attributes.integer("size");
  const double scale = call.attributes.real("alpha", 1e-4F) / static_cast<double>(size);
  const double power = call.attributes.real("beta", 0.75F);
  const double bias = call.attributes.real("bias", 1);
  const Lines lines(input.shape(), 1);
  const auto within = [&](int64_t reach) {
    return static_cast<size_t>(std::min(reach, input.shape()[1]));
  };
  const size_t before = within((size - 1) / 2);
  const size_t after = within(size / 2);
  for (size_t line = 0; line < lines.count; ++line) {
    const double* x = input.as<double>() + lines.first(line);
    double* out = result.as<double>() + lines.first(line);
    for (size_t channel = 0; channel < lines.length; ++channel) {
      double sum = 0;
      const size_t end = std::min(channel + after + 1, lines.length);
      count_work(before + after);
      for (size_t i = channel - std::min(channel, before); i < end; ++i) {
        sum += x[i * lines.step] * x[i * lines.step];
      }
      out[channel * lines.step] = x[channel * lines.step] / math::pow(bias + scale * sum, power);
    }
  }
  convert(result.view(), call.output());
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"BatchNormalization", "epsilon momentum spatial training_mode"},
     5,
     5,
     batch_norm_type,
     batch_norm_shape,
     batch_norm,
     0,
     0,
     5},
    {{"GroupNormalization", "epsilon num_groups stash_type"},
     3,
     3,
     all_floating,
     group_norm_shape,
     group_norm},
    {{"InstanceNormalization", "epsilon"}, 3, 3, all_floating, group_norm_shape, group_norm},
    {{"LayerNormalization", "axis epsilon stash_type"},
     2,
     3,
     layer_norm_type,
     layer_norm_shape,
     layer_norm,
     0,
     0,
     3},
    {{"LpNormalization", "axis p"}, 1, 1, all_floating, lp_norm_shape, lp_norm},
});

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"MeanVarianceNormalization", "across_channels axes epsilon normalize_variance"},
     1,
     1,
     all_floating,
     mean_variance_shape,
     mean_variance_norm},
    {{"LRN", "alpha beta bias size"},
     1,
     1,
     all_floating,
     local_response_shape,
     local_response_norm},
});

}  // namespace

std::span<const Operator> normalization_operators() { return kOperators; }
std::span<const Operator> rare_normalization_operators() { return kRareOperators; }

}  // namespace twinfer::engine
