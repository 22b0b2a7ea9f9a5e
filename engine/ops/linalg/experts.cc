#include "engine/ops/linalg/experts.h"

#include <cmath>
#include <numbers>

#include "engine/core/time_limit.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/optional_inputs.h"
#include "engine/ops/quantized/block_quantized.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {

Experts::Experts(const Node& node)
    : products{{{2, 3}, {4, 5}}},
      chosen(
          static_cast<size_t>(std::clamp<int64_t>(node.attributes.integer("k", 1), 0, INT32_MAX))),
      normalizes(node.attributes.flag("normalize_routing_weights")),
      activation(static_cast<Activation>(node.attributes.choice(
          "activation_type", {"relu", "gelu", "silu", "swiglu", "identity"}))),
      is_interleaved(node.attributes.integer("swiglu_fusion", 0) != 2),
      alpha(node.attributes.real("activation_alpha", 1)),
      beta(node.attributes.real("activation_beta", 0)),
      limit(node.attributes.real("swiglu_limit", INFINITY)) {
  const Attributes& attributes = node.attributes;
  if (chosen == 0) reject({"k must be at least 1"});
  if (attributes.flag("use_sparse_mixer")) decline({"use_sparse_mixer is not supported"});
  const bool is_quantized = shown_name(*node.op) == "com.microsoft.QMoE";
  if (node.input(is_quantized ? 8 : 6)) decline({"fc3 is not supported; fuse it into fc1"});
  if (!is_quantized) return;

  products = {{{2, 4, 3, 11}, {5, 7, 6, 12}}};
  mixing_weights = 14;
  static_cast<void>(attributes.choice("quant_type", {"int"}));
  if (attributes.integer("weights_prepacked", 0) == 1)
    decline({"weights that are prepacked for a GPU are not supported"});
  const int64_t given_bits = attributes.integer("expert_weight_bits", 4);
  if (given_bits != 2 && given_bits != 4 && given_bits != 8)
    decline({"expert_weight_bits must be 2, 4 or 8, not ", given_bits});
  bits = static_cast<size_t>(given_bits);
  if (const int64_t size = attributes.integer("block_size", 0); size > 0)
    block_size = checked_block_size(size);
}

void Experts::route(const Operands& operands, size_t token, std::span<Choice> choices) const {
  const size_t first = token * choices.size();
  for (size_t expert = 0; expert < choices.size(); ++expert)
    choices[expert] = {expert, element_at<double>(operands.inputs[kScores], first + expert)};
  // A NaN comes first, so that it shows in the result. Of equals, onnxruntime takes the last.
  const auto rank = [](const Choice& choice) {
    return std::pair(std::isnan(choice.weight) ? INFINITY : choice.weight, choice.expert);
  };
  std::ranges::partial_sort(choices, choices.begin() + static_cast<ptrdiff_t>(chosen),
                            std::greater(), rank);
  const TensorView given = operands.input(mixing_weights);
  const double highest = choices[0].weight;
  double total = 0;
  for (Choice& choice : choices.first(normalizes || given ? chosen : choices.size())) {
    choice.weight = given ? element_at<double>(given, first + choice.expert)
                          : math::exp(choice.weight - highest);
    total += choice.weight;
  }
  if (given && (!normalizes || total == 0)) return;
  for (Choice& choice : choices.first(chosen)) choice.weight /= total;
}

int Experts::zero_point(const TensorView& zero_points, size_t columns, size_t blocks, size_t row,
                        size_t block) const {
  return block_size ? packed_zero_point(zero_points, bits, blocks, row, block)
                    : packed_zero_point(zero_points, bits, columns, row / columns, row % columns);
}

namespace {

void type_rule(const Inference& node) {
  const Experts experts(node.node);
  require_floating(node, {Experts::kData, Experts::kScores, experts.mixing_weights});
  for (const auto& [weights, bias, scales, zero_points] : experts.products) {
    if (!node.has(weights) || (experts.bits && !node.has(scales)))
      reject({"fc1 and fc2 each need weights, and scales if they are quantized"});
    require_floating(node, {bias, experts.bits ? scales : weights});
    for (const size_t input : {weights, zero_points}) {
      if (experts.bits && node.has(input) && node.type(input) != ElementType::uint8)
        reject({"weights and zero points must be packed in uint8, not ", node.type(input)});
    }
  }
  like_first(node);
}

void require_product(const Inference& node, const Experts& experts, const Experts::Product& inputs,
                     const Dim& count, const Dim& columns, const Dim& depth) {
  const int64_t per_byte = experts.bits ? static_cast<int64_t>(8 / experts.bits) : 1;
  const auto block = static_cast<int64_t>(experts.block_size);
  const int64_t unit = block ? block : per_byte;
  if (never_equal(floor_div(depth, unit) * unit, depth))
    reject({"the depth of each product must be a multiple of ", unit});
  const auto bytes_for = [&](const Dim& fields) { return floor_div(fields - 1, per_byte) + 1; };
  require_shape(node, inputs.weights, {count, columns, floor_div(depth, per_byte)}, "the weights");
  require_shape(node, inputs.bias, {count, columns}, "the bias");
  Dims parameters{count, columns};
  if (block) parameters.push_back(floor_div(depth, block));
  require_shape(node, inputs.scales, parameters, "the tensor of scales");
  parameters.back() = bytes_for(parameters.back());
  require_shape(node, inputs.zero_points, parameters, "the tensor of zero points");
}

void shape_rule(const Inference& node) {
  const Experts experts(node.node);
  require_rank_at_least(node, Experts::kData, 2);
  Dims leading = node.shape(Experts::kData);
  const Dim features = leading.back();
  leading.pop_back();
  require_shape(node, experts.products[1].weights, Dims(3, Dim::unknown()), "fc2");
  const Dims& second = node.shape(experts.products[1].weights);
  const Dim inner = second[2] * (experts.bits ? static_cast<int64_t>(8 / experts.bits) : 1);
  const int64_t parts = experts.activation == Experts::Activation::swiglu ? 2 : 1;
  require_product(node, experts, experts.products[0], second[0], inner * parts, features);
  require_product(node, experts, experts.products[1], second[0], features, inner);
  for (const size_t input : {size_t{Experts::kScores}, experts.mixing_weights})
    require_shape(node, input, {product(leading), second[0]}, "the router's output");
  if (second[0].is_constant() && second[0].value() < static_cast<int64_t>(experts.chosen))
    reject({"k is ", experts.chosen, ", but there are only ", second[0].value(), " experts"});
  same_shape(node);
}

void multiply(const Invocation& call, const Experts& experts, const Experts::Product& inputs,
              size_t expert, std::span<const double> x, std::span<double> out) {
  const TensorView& weights = call.inputs[inputs.weights];
  const size_t blocks = experts.blocks_in(x.size());
  for (size_t column = 0; column < out.size(); ++column) {
    count_work(x.size());
    const size_t row = expert * out.size() + column;
    double sum = call.input(inputs.bias) ? element_at<double>(call.inputs[inputs.bias], row) : 0;
    for (size_t k = 0; k < x.size(); ++k) {
      if (!experts.bits) {
        sum += x[k] * element_at<double>(weights, row * x.size() + k);
        continue;
      }
      const size_t block = experts.block_size ? k / experts.block_size : 0;
      const int level =
          packed_field(weights.data, uint64_t{row} * x.size() + k, experts.bits) -
          experts.zero_point(call.input(inputs.zero_points), out.size(), blocks, row, block);
      sum += x[k] * (level * element_at<double>(call.inputs[inputs.scales], row * blocks + block));
    }
    out[column] = sum;
  }
}

double activated(const Experts& experts, std::span<const double> first, size_t index) {
  const auto swish = [](double x, double alpha) { return x / (1 + math::exp(-alpha * x)); };
  const double x = first[index];
  switch (experts.activation) {
    case Experts::Activation::relu:
      return x < 0 ? 0 : x;
    case Experts::Activation::gelu:
      return 0.5 * x *
             (1 + math::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Experts::Activation::silu:
      return swish(x, 1);
    case Experts::Activation::identity:
      return x;
    case Experts::Activation::swiglu:
      break;
  }
  const double gate = experts.is_interleaved ? first[2 * index] : x;
  const double linear = first[experts.is_interleaved ? 2 * index + 1 : first.size() / 2 + index];
  const double limit = experts.limit;
  return swish(std::min(gate, limit), experts.alpha) *
         (std::min(std::max(linear, -limit), limit) + experts.beta);
}

void run(const Invocation& call) {
  const Experts experts(call.node);
  const ShapeView first_shape = call.inputs[experts.products[0].weights].shape;
  const auto features = static_cast<size_t>(call.output().shape.back());
  const Tensor data = call.widened(Experts::kData);
  std::vector<Experts::Choice> choices(static_cast<size_t>(first_shape[0]));
  std::vector<double> first(static_cast<size_t>(first_shape[1]));
  std::vector<double> inner(first.size() /
                            (experts.activation == Experts::Activation::swiglu ? 2 : 1));
  std::vector<double> second(features);
  for (size_t token = 0; token < data.size() / features; ++token) {
    experts.route(call, token, choices);
    std::vector<double> sums(features);
    for (const auto& [expert, weight] : std::span(choices).first(experts.chosen)) {
      multiply(call, experts, experts.products[0], expert,
               {data.as<double>() + token * features, features}, first);
      for (size_t i = 0; i < inner.size(); ++i) inner[i] = activated(experts, first, i);
      multiply(call, experts, experts.products[1], expert, inner, second);
      for (size_t i = 0; i < features; ++i) sums[i] += weight * second[i];
    }
    write_elements(sums.data(), features, call.output(), token * features);
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"com.microsoft.MoE",
      "activation_alpha activation_beta activation_type k normalize_routing_weights swiglu_fusion "
      "swiglu_limit use_sparse_mixer"},
     3,
     8,
     type_rule,
     shape_rule,
     run},
    {{"com.microsoft.QMoE",
      "accuracy_level activation_alpha activation_beta activation_type block_size "
      "expert_weight_bits k normalize_routing_weights quant_type swiglu_fusion swiglu_limit "
      "use_sparse_mixer weights_prepacked"},
     3,
     21,
     type_rule,
     shape_rule,
     run},
});

}  // namespace

std::span<const Operator> experts_operators() { return kOperators; }

}  // namespace twinfer::engine
