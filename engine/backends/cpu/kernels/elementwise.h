// Activations, other functions of one element, and arithmetic.
#pragma once

#include "engine/backends/cpu/kernels/vector_math.h"

namespace twinfer::engine::kernels {

template <class V, Activation::Kind kKind>
[[gnu::always_inline]] inline Float<V> apply(Float<V> x, float alpha, float beta) {
  using enum Activation::Kind;
  if constexpr (kKind == clamp) return kernels::clamp<V>(x, alpha, beta);
  if constexpr (kKind == leaky_relu) return x < 0 ? x * alpha : x;
  if constexpr (kKind == hard_sigmoid) {
    const Float<V> y = V::mul_add(x, V::splat(alpha), V::splat(beta));
    return V::at_most(V::at_least(y, Float<V>{}), constant<V, 1.F>());
  }
  if constexpr (kKind == hard_swish) return x * apply<V, hard_sigmoid>(x, alpha, beta);
  if constexpr (kKind == sigmoid) return sigmoid_of_minus<V>(-x);
  if constexpr (kKind == swish) return x * sigmoid_of_minus<V>(x * -alpha);
  if constexpr (kKind == tanh) return kernels::tanh<V>(x);
  if constexpr (kKind == gelu) return kernels::gelu<V>(x);
  if constexpr (kKind == gelu_tanh) return kernels::gelu_tanh<V>(x);
  if constexpr (kKind == erf) return kernels::erf<V>(x);
  if constexpr (kKind == exp) return kernels::exp<V>(x);
  return x;
}

template <class V, Activation::Kind kKind>
[[gnu::flatten]] void activate_as(const Activation& activation, const float* in, float* out,
                                  size_t rows, size_t columns, size_t stride) {
  const float alpha = activation.alpha;
  const float beta = activation.beta;
  const Float<V> scale = V::splat(activation.scale);
  const Float<V> shift = V::splat(activation.shift);
  for (size_t row = 0; row < rows; ++row) {
    for_each_vector<V>(columns, [&](const auto& part) {
      const Float<V> y = apply<V, kKind>(part.load(in + row * stride), alpha, beta);
      part.store(out + row * stride, V::mul_add(y, scale, shift));
    });
  }
}

template <class V>
void activate(const Activation& activation, const float* in, float* out, size_t rows,
              size_t columns, size_t stride) {
  using enum Activation::Kind;
  // In the order of the enumerators.
  // NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constexpr.
  static constexpr decltype(KernelTable::activate) kKernels[] = {
      activate_as<V, identity>,     activate_as<V, clamp>,      activate_as<V, leaky_relu>,
      activate_as<V, hard_sigmoid>, activate_as<V, hard_swish>, activate_as<V, sigmoid>,
      activate_as<V, swish>,        activate_as<V, tanh>,       activate_as<V, gelu>,
      activate_as<V, gelu_tanh>,    activate_as<V, erf>,        activate_as<V, exp>};
  const bool is_dense = columns == stride;
  kKernels[static_cast<size_t>(activation.kind)](activation, in, out, is_dense ? 1 : rows,
                                                 is_dense ? rows * columns : columns, stride);
}

template <class V, UnaryFunction::Kind kKind>
[[gnu::always_inline]] inline Float<V> value_of(Float<V> x, float alpha, float gamma) {
  using enum UnaryFunction::Kind;
  if constexpr (kKind == square) return x * x;
  if constexpr (kKind == cube) return x * x * x;
  if constexpr (kKind == reciprocal) return 1 / x;
  if constexpr (kKind == sqrt) return square_root<V>(x);
  if constexpr (kKind == log) return kernels::log<V>(x);
  if constexpr (kKind == sin) return sine<V, 0>(x);
  if constexpr (kKind == cos) return sine<V, 1>(x);
  if constexpr (kKind == softplus) return kernels::softplus<V>(x);
  if constexpr (kKind == mish) return kernels::mish<V>(x);
  if constexpr (kKind == elu) return gamma * (x < 0 ? alpha * expm1_of_negative<V>(x) : x);
}

template <class V, UnaryFunction::Kind kKind>
[[gnu::flatten]] void evaluate_as(const UnaryFunction& function, const float* in, float* out,
                                  size_t count) {
  const float alpha = function.alpha;
  const float gamma = function.gamma;
  for (size_t at = 0; at < count; at += V::kLanes)
    V::store(out + at, value_of<V, kKind>(V::load(in + at), alpha, gamma));
}

template <class V>
void evaluate(const UnaryFunction& function, const float* in, float* out, size_t count) {
  using enum UnaryFunction::Kind;
  // In the order of the enumerators. Each takes whole vectors, so that its code is there only once.
  // NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constexpr.
  static constexpr decltype(KernelTable::evaluate) kKernels[] = {
      evaluate_as<V, square>, evaluate_as<V, cube>,     evaluate_as<V, reciprocal>,
      evaluate_as<V, sqrt>,   evaluate_as<V, log>,      evaluate_as<V, sin>,
      evaluate_as<V, cos>,    evaluate_as<V, softplus>, evaluate_as<V, mish>,
      evaluate_as<V, elu>};
  const auto kernel = kKernels[static_cast<size_t>(function.kind)];
  const Partial<V> rest{count - count % V::kLanes, count % V::kLanes};
  kernel(function, in, out, rest.at);
  if (rest.count == 0) return;
  float last[V::kLanes];
  V::store(last, rest.load(in));
  kernel(function, last, last, V::kLanes);
  rest.store(out, V::load(last));
}

enum class BinaryKind { add, subtract, multiply, divide, maximum, minimum, prelu };

template <class V, BinaryKind kKind>
[[gnu::always_inline]] inline Float<V> combine(Float<V> x, Float<V> y) {
  using enum BinaryKind;
  if constexpr (kKind == add) return x + y;
  if constexpr (kKind == subtract) return x - y;
  if constexpr (kKind == multiply) return x * y;
  if constexpr (kKind == divide) return x / y;
  if constexpr (kKind == maximum) return y != y ? y : V::at_least(x, y);
  if constexpr (kKind == minimum) return y != y ? y : V::at_most(x, y);
  if constexpr (kKind == prelu) return x < 0 ? x * y : x;
}

template <class V, BinaryKind kKind>
[[gnu::flatten]] void binary(Broadcast a, Broadcast b, float* out, size_t count) {
  for_each_vector<V>(count, [&](const auto& part) {
    part.store(out, combine<V, kKind>(load<V>(a, part), load<V>(b, part)));
  });
}

}  // namespace twinfer::engine::kernels
