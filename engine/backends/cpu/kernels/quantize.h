// Elementwise work on quantized tensors.
#pragma once

#include "engine/backends/cpu/kernels/bytes.h"

namespace twinfer::engine::kernels {

template <class V>
[[gnu::flatten]] void quantize(const float* in, float scale, const ByteRounding& rounding,
                               uint8_t* out, size_t count) {
  write_bytes<V>(out, count, Rounder<V>(rounding),
                 [&](const auto& part) { return part.load(in) / scale; });
}

template <class V>
[[gnu::flatten]] void dequantize(const uint8_t* in, const ByteCoding& coding, float* out,
                                 size_t count) {
  const Decoder<V> decode(coding);
  size_t at = 0;
  for (; at + 4 * V::kLanes <= count; at += 4 * V::kLanes) {
    Bits<V> bytes[4];
    V::load_four(in + at, bytes);
    for (size_t i = 0; i < 4; ++i) V::store(out + at + i * V::kLanes, decode(bytes[i]));
  }
  for_each_vector<V>(
      count, [&](const auto& part) { part.store(out, decode(load_bytes(in, part))); }, at);
}

template <class V>
[[gnu::flatten]] Extremes extremes(const float* in, size_t count) {
  Float<V> least{};
  Float<V> most{};
  const auto take = [&](Float<V> low, Float<V> high) {
    least = V::at_most(least, low);
    most = V::at_least(most, high);
  };
  size_t at = 0;
  for (; at + 4 * V::kLanes <= count; at += 4 * V::kLanes) {
    // A fresh minimum and maximum for each group keeps the dependency chains short.
    Float<V> low{};
    Float<V> high{};
    for (size_t i = 0; i < 4; ++i) {
      low = V::at_most(low, V::load(in + at + i * V::kLanes));
      high = V::at_least(high, V::load(in + at + i * V::kLanes));
    }
    take(low, high);
  }
  for_each_vector<V>(count, [&](const auto& part) { take(part.load(in), part.load(in)); }, at);
  Extremes found{};
  for (size_t lane = 0; lane < V::kLanes; ++lane) {
    if (least[lane] < found.least) found.least = least[lane];
    if (most[lane] > found.most) found.most = most[lane];
  }
  return found;
}

/// Without their signs, floats have the order of their bits, and NaNs come last.
template <class V>
[[gnu::flatten]] float largest_magnitude(const float* in, size_t count) {
  using Int = typename V::Int;
  Int most{};
  for_each_vector<V>(count, [&](const auto& part) {
    const Int x = __builtin_bit_cast(Int, part.load(in)) & 0x7fffffff;
    most = x > most ? x : most;
  });
  int32_t found = 0;
  for (size_t lane = 0; lane < V::kLanes; ++lane) found = most[lane] > found ? most[lane] : found;
  return __builtin_bit_cast(float, found);
}

/// The scales are in units of the output's.
template <class V, bool kMultiplies>
[[gnu::flatten]] void combine_bytes(const ByteOperand& first, const ByteOperand& second,
                                    const ByteRounding& rounding, uint8_t* out, size_t count) {
  const ByteOperand a = first;
  const ByteOperand b = second;
  const Decoder<V> decode_a(a.coding);
  const Decoder<V> decode_b(b.coding);
  const auto load = [](const ByteOperand& operand, const auto& part) {
    return operand.step == 0 ? Bits<V>{} + *operand.data : load_bytes(operand.data, part);
  };
  write_bytes<V>(out, count, Rounder<V>(rounding), [&](const auto& part) {
    const Float<V> x = decode_a(load(a, part));
    const Float<V> y = decode_b(load(b, part));
    return kMultiplies ? x * y : x + y;
  });
}

template <class V>
void look_up(const uint8_t* in, const uint8_t* table, uint8_t* out, size_t count) {
  constexpr size_t kAtOnce = 8;
  size_t at = V::look_up_vectors(in, table, out, count);
  for (; at + kAtOnce <= count; at += kAtOnce) {
    for (size_t i = 0; i < kAtOnce; ++i) out[at + i] = table[in[at + i]];
  }
  for (; at < count; ++at) out[at] = table[in[at]];
}

}  // namespace twinfer::engine::kernels
