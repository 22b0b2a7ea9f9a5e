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
    return V::capped(V::at_least(y, Float<V>{}), constant<V, 1.F>());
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
  using enum Activation::Kind;
  // A polynomial's coefficients leave registers for few vectors at once.
  constexpr size_t kAtOnce = kKind <= hard_swish ? 4 : kKind == gelu || kKind == erf ? 1 : 2;
  const float alpha = activation.alpha;
  const float beta = activation.beta;
  const Float<V> scale = V::splat(activation.scale);
  const Float<V> shift = V::splat(activation.shift);
  for (size_t row = 0; row < rows; ++row) {
    map_row<V, kAtOnce>(in + row * stride, out + row * stride, columns, [&](Float<V> x) {
      return V::mul_add(apply<V, kKind>(x, alpha, beta), scale, shift);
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

template <class V, Unary kKind>
[[gnu::always_inline]] inline Float<V> value_of(Float<V> x) {
  using enum Unary;
  if constexpr (kKind == absolute) return magnitude<V>(x);
  if constexpr (kKind == sign) return x > 0 ? V::splat(1) : x < 0 ? V::splat(-1) : magnitude<V>(x);
  if constexpr (kKind == round) return kernels::round<V>(x);
  if constexpr (kKind == floor) {
    const Float<V> nearest = kernels::round<V>(x);
    return nearest > x ? nearest - 1 : nearest;
  }
  if constexpr (kKind == sqrt) return V::square_root(x);
  if constexpr (kKind == log) return kernels::log<V>(x);
  if constexpr (kKind == sin) return sine<V, 0>(x);
  if constexpr (kKind == cos) return sine<V, 1>(x);
  if constexpr (kKind == atan) return kernels::atan<V>(x);
  if constexpr (kKind == softplus) return kernels::softplus<V>(x);
  if constexpr (kKind == mish) return kernels::mish<V>(x);
  if constexpr (kKind == elu) return x < 0 ? expm1_of_negative<V>(x) : x;
}

template <class V, Unary kKind>
[[gnu::flatten]] void evaluate_as(const float* in, float* out, size_t count) {
  for (size_t at = 0; at < count; at += V::kLanes)
    V::store(out + at, value_of<V, kKind>(V::load(in + at)));
}

template <class V>
void evaluate(Unary function, const float* in, float* out, size_t count) {
  using enum Unary;
  // In the order of the enumerators. Each takes whole vectors, so that its code is there only once.
  // NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constexpr.
  static constexpr void (*kKernels[])(const float*, float*, size_t) = {
      evaluate_as<V, absolute>, evaluate_as<V, sign>, evaluate_as<V, floor>,
      evaluate_as<V, round>,    evaluate_as<V, sqrt>, evaluate_as<V, log>,
      evaluate_as<V, sin>,      evaluate_as<V, cos>,  evaluate_as<V, atan>,
      evaluate_as<V, softplus>, evaluate_as<V, mish>, evaluate_as<V, elu>};
  const auto kernel = kKernels[static_cast<size_t>(function)];
  const Partial<V> rest{count - count % V::kLanes, count % V::kLanes};
  kernel(in, out, rest.at);
  if (rest.count == 0) return;
  float last[V::kLanes];
  V::store(last, rest.load(in));
  kernel(last, last, V::kLanes);
  rest.store(out, V::load(last));
}

template <class V, Binary kKind>
[[gnu::always_inline]] inline Float<V> value_of(Float<V> x, Float<V> y) {
  using enum Binary;
  if constexpr (kKind == add) return x + y;
  if constexpr (kKind == subtract) return x - y;
  if constexpr (kKind == multiply) return x * y;
  if constexpr (kKind == divide) return x / y;
  if constexpr (kKind == maximum) return y != y ? y : V::at_least(x, y);
  if constexpr (kKind == minimum) return y != y ? y : V::at_most(x, y);
  if constexpr (kKind == prelu) return x < 0 ? x * y : x;
  if constexpr (kKind == power) return pow<V>(x, y);
  if constexpr (kKind == less) return x < y ? V::splat(1) : Float<V>{};
  if constexpr (kKind == at_most) return x <= y ? V::splat(1) : Float<V>{};
  if constexpr (kKind == equal) return x == y ? V::splat(1) : Float<V>{};
}

/// Reads a Broadcast a vector at a time, with no branch.
template <class V>
class Stream {
 public:
  /// `vector` is room for one. It lies outside this, so that this can stay in registers.
  Stream(Broadcast source, float* vector)
      : repeated_(vector),
        next_(source.step == 0 ? vector : source.data),
        step_(source.step * V::kLanes) {
    if (source.step == 0) V::store(repeated_, V::splat(*source.data));
  }
  Float<V> read() {
    const Float<V> x = V::load(next_);
    next_ += step_;
    return x;
  }
  /// Makes the last `count` elements, fewer than a vector, safe to read as a whole one.
  void pad(size_t count) {
    V::store(repeated_, V::load_first(next_, count, Float<V>{}));
    next_ = repeated_;
    step_ = 0;
  }

 private:
  float* repeated_;
  const float* next_;
  size_t step_;
};

/// Writes what `compute` gives for each vector of the streams. Its code is there only once.
template <class V, class Compute, class... Streams>
[[gnu::always_inline]] inline void write_from_streams(float* out, size_t count,
                                                      const Compute& compute, Streams... sources) {
  float vectors[sizeof...(sources)][V::kLanes];
  size_t index = 0;
  Stream<V> streams[] = {Stream<V>(sources, vectors[index++])...};
  const size_t rest = count % V::kLanes;
  float last[V::kLanes];
  for (float *to = out, *end = out + (count - rest);; to = last, end = last + V::kLanes) {
    for (; to != end; to += V::kLanes) V::store(to, compute(streams));
    if (rest == 0) return;
    if (end == last + V::kLanes) return V::store_first(out + (count - rest), rest, V::load(last));
    for (Stream<V>& stream : streams) stream.pad(rest);
  }
}

template <class V, Binary kKind>
[[gnu::flatten]] void combine_as(Broadcast a, Broadcast b, float* out, size_t count) {
  if constexpr (kKind <= Binary::multiply) {
    for_each_vector<V>(count, [&](const auto& part) {
      part.store(out, value_of<V, kKind>(load<V>(a, part), load<V>(b, part)));
    });
  } else {
    const auto compute = [](Stream<V>* in) {
      return value_of<V, kKind>(in[0].read(), in[1].read());
    };
    write_from_streams<V>(out, count, compute, a, b);
  }
}

template <class V>
void combine(Binary function, Broadcast a, Broadcast b, float* out, size_t count) {
  using enum Binary;
  // NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constexpr.
  static constexpr KernelTable::BinaryKernel kKernels[] = {
      combine_as<V, add>,     combine_as<V, subtract>, combine_as<V, multiply>,
      combine_as<V, divide>,  combine_as<V, maximum>,  combine_as<V, minimum>,
      combine_as<V, prelu>,   combine_as<V, power>,    combine_as<V, less>,
      combine_as<V, at_most>, combine_as<V, equal>};
  kKernels[static_cast<size_t>(function)](a, b, out, count);
}

template <class V>
[[gnu::flatten]] void select(Broadcast condition, Broadcast a, Broadcast b, float* out,
                             size_t count) {
  const auto compute = [](Stream<V>* in) {
    const Float<V> first = in[1].read();
    const Float<V> second = in[2].read();
    return in[0].read() != 0 ? first : second;
  };
  write_from_streams<V>(out, count, compute, condition, a, b);
}

}  // namespace twinfer::engine::kernels
