// Activations and arithmetic.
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

template <class V, char kOperator>
[[gnu::flatten]] void binary(Broadcast a, Broadcast b, float* out, size_t count) {
  for_each_vector<V>(count, [&](const auto& part) {
    const Float<V> x = load<V>(a, part);
    const Float<V> y = load<V>(b, part);
    part.store(out, kOperator == '+'   ? x + y
                    : kOperator == '-' ? x - y
                    : kOperator == '*' ? x * y
                                       : x / y);
  });
}

}  // namespace twinfer::engine::kernels
