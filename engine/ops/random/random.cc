// Random operators. Each element is a function of a RandomKey and of its own index, so they keep no
// state, and every target draws the same numbers from one key.
#include <bit>
#include <cmath>
#include <numbers>

#include "engine/core/function_ref.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/nn/softmax.h"
#include "engine/ops/tensor/generator.h"

namespace twinfer::engine {
namespace {

class RandomStream {
 public:
  explicit RandomStream(const Invocation& call) {
    const Attributes& attributes = call.attributes;
    uint64_t seed = call.random_key.seed;
    if (attributes.has("seed")) {
      seed = is(&call.node, "Dropout") ? static_cast<uint64_t>(attributes.integer("seed"))
                                       : std::bit_cast<uint32_t>(attributes.real("seed", 0));
    }
    key_ = split_mix(split_mix(0, seed), call.random_key.occasion);
  }

  /// In [0, 1), with so many binary digits.
  [[nodiscard]] double uniform(uint64_t index, int digits = 53) const {
    return static_cast<double>(split_mix(key_, index) >> (64 - digits)) /
           static_cast<double>(uint64_t{1} << digits);
  }

  /// By the Box-Muller transform.
  [[nodiscard]] std::array<double, 2> normal_pair(uint64_t index) const {
    const double radius = std::sqrt(-2 * math::log(1 - uniform(2 * index)));
    const double turn = uniform(2 * index + 1);
    const double cosine = math::cos(2 * std::numbers::pi * turn);
    return {radius * cosine,
            radius * std::copysign(std::sqrt((1 - cosine) * (1 + cosine)), 0.5 - turn)};
  }

 private:
  uint64_t key_;
};

void generate(const TensorView& output, FunctionRef<double(size_t)> element) {
  std::array<double, 64> block{};
  for (size_t first = 0, size = output.size(); first < size; first += block.size()) {
    const size_t count = std::min(block.size(), size - first);
    for (size_t i = 0; i < count; ++i) block[i] = element(first + i);
    write_elements(block.data(), count, output, first);
  }
}

void noise_type(const Inference& node) {
  const ElementType fallback = node.has(0) ? node.type(0) : ElementType::float32;
  const ElementType type = node.outputs[0].type = dtype_of(node.attributes, fallback);
  if (!is_floating(type)) reject({"it gives floating point, not ", type});
}

void noise_shape(const Inference& node) {
  if (!node.attributes.has("shape")) reject({"the attribute \"shape\" is missing"});
  node.set_shape(to_dims(node.attributes.integers("shape")));
}

void normal(const Invocation& call) {
  const RandomStream stream(call);
  const double mean = call.attributes.real("mean", 0);
  const double scale = call.attributes.real("scale", 1);
  std::array<double, 2> pair{};
  generate(call.output(), [&](size_t i) {
    if (i % 2 == 0) pair = stream.normal_pair(i / 2);
    return mean + scale * pair[i % 2];
  });
}

void uniform(const Invocation& call) {
  const RandomStream stream(call);
  const double low = call.attributes.real("low", 0);
  const double high = call.attributes.real("high", 1);
  // With no more digits than the output holds, rounding cannot turn a number below 1 into 1.
  const ElementType type = call.output().type;
  const int digits = type == ElementType::float64   ? 53
                     : type == ElementType::float32 ? 24
                     : type == ElementType::float16 ? 11
                                                    : 8;
  generate(call.output(), [&](size_t i) { return low + (high - low) * stream.uniform(i, digits); });
}

void bernoulli_type(const Inference& node) {
  each_floating(node);
  node.outputs[0].type = dtype_of(node.attributes, node.type(0));
}

void bernoulli(const Invocation& call) {
  const RandomStream stream(call);
  generate(call.output(), [&](size_t i) {
    return stream.uniform(i) < element_at<double>(call.inputs[0], i) ? 1.0 : 0.0;
  });
}

void multinomial_type(const Inference& node) {
  each_floating(node);
  const ElementType type = node.outputs[0].type = dtype_of(node.attributes, ElementType::int32);
  if (!is_index(type)) reject({"it gives int64 or int32, not ", type});
}

void multinomial_shape(const Inference& node) {
  require_shape(node, 0, Dims(2, Dim::unknown()), "the input");
  if (node.shape(0)[1].is(0)) reject({"there are no classes to draw from"});
  node.set_shape({node.shape(0)[0], node.attributes.integer("sample_size", 1)});
}

void multinomial(const Invocation& call) {
  const Tensor cumulative = call.widened(0);
  const Lines rows(cumulative.shape(), 1);
  softmax_in_place(cumulative.as<double>(), rows);
  for (size_t row = 0; row < rows.count; ++row) {
    double* sums = cumulative.as<double>() + rows.first(row);
    for (size_t i = 1; i < rows.length; ++i) sums[i] += sums[i - 1];
    if (std::isnan(sums[0])) reject({"row ", row, " holds NaN or +infinity, or only -infinity"});
  }
  const RandomStream stream(call);
  const auto samples = static_cast<size_t>(call.output().shape[1]);
  generate(call.output(), [&](size_t i) {
    const double* first = cumulative.as<double>() + rows.first(i / samples);
    const double* last = first + rows.length - 1;
    return static_cast<double>(std::upper_bound(first, last, stream.uniform(i) * *last) - first);
  });
}

enum DropoutInput : size_t { kData, kRatio, kTrainingMode };

void dropout_type(const Inference& node) {
  like_first(node);
  if (node.outputs.size() > 1 && node.node.opset >= 10) node.outputs[1].type = ElementType::boolean;
}

void dropout_shape(const Inference& node) {
  require_scalar(node, kRatio, "the ratio");
  require_scalar(node, kTrainingMode, "training_mode");
  same_shape(node);
  node.set_shape(node.shape(kData), 1);
}

void dropout(const Invocation& call) {
  const auto scalar = [&](size_t input, double fallback) {
    return call.input(input) ? element_at<double>(call.inputs[input], 0) : fallback;
  };
  const double ratio = scalar(kTrainingMode, 0) != 0 ? scalar(kRatio, 0.5) : 0;
  if (!(ratio >= 0 && ratio < 1)) reject({"the ratio must be at least 0 and below 1"});
  const RandomStream stream(call);
  const auto mask = [&](size_t i) { return stream.uniform(i) >= ratio ? 1.0 : 0.0; };
  if (call.outputs.size() > 1) generate(call.outputs[1], mask);
  if (ratio == 0) return convert(call.inputs[kData], call.output());
  generate(call.output(), [&](size_t i) {
    return element_at<double>(call.inputs[kData], i) * mask(i) / (1 - ratio);
  });
}

// None is marked as elementwise, because a pass may then reorder the elements that it sees.
constexpr uint8_t kRandom = Operator::kRandom;
constexpr auto kOperators = std::to_array<Operator>({
    {{"RandomNormal", "dtype mean scale seed shape"},
     0,
     0,
     noise_type,
     noise_shape,
     normal,
     kRandom},
    {{"RandomUniform", "dtype high low seed shape"},
     0,
     0,
     noise_type,
     noise_shape,
     uniform,
     kRandom},
    {{"RandomNormalLike", "dtype mean scale seed"}, 1, 1, noise_type, same_shape, normal, kRandom},
    {{"RandomUniformLike", "dtype high low seed"}, 1, 1, noise_type, same_shape, uniform, kRandom},
    {{"Dropout", "ratio seed"}, 1, 3, dropout_type, dropout_shape, dropout, kRandom, 0, 2},
});

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"Bernoulli", "dtype seed"}, 1, 1, bernoulli_type, same_shape, bernoulli, kRandom},
    {{"Multinomial", "dtype sample_size seed"},
     1,
     1,
     multinomial_type,
     multinomial_shape,
     multinomial,
     kRandom},
});

}  // namespace

std::span<const Operator> random_operators() { return kOperators; }
std::span<const Operator> rare_random_operators() { return kRareOperators; }

}  // namespace twinfer::engine
