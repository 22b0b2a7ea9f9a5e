// The microkernel of the 8-bit matrix product, and the packing of its rows.
//
// Each is a template of a target's type `P`, which gives the constants of IntegerProducts and:
//   Weights load_weights(const int8_t*)   one vector's weights for one step
//   Rows load_rows(const uint8_t*, size_t stride)   a group of rows' inputs for that step
//   Sums dot(Sums, Rows, Weights)
// Or it gives the whole microkernel, as `tiles<kGroups, kVectors>`.
#pragma once

#include "engine/backends/cpu/kernels/bytes.h"

namespace twinfer::engine::kernels {

/// What most targets share: a vector of sums is one row, whose inputs go to every lane.
template <class P, class V>
struct Products {  // NOLINT(bugprone-crtp-constructor-accessibility): it has no objects.
  using Vector = V;
  using Sums = Bits<V>;
  // NOLINTBEGIN(bugprone-dynamic-static-initializers): they are constexpr.
  static constexpr size_t kRowGroup = 1;
  static constexpr size_t kWeightWidth = 1;
  static constexpr size_t kStepsAtOnce = 1;
  static constexpr bool kMaySaturate = false;
  // NOLINTEND(bugprone-dynamic-static-initializers)

  static Sums start(const int32_t* initial) { return load_words<V>(initial); }
  static void store(int32_t* out, size_t /*stride*/, Sums sums) { store_words<V>(out, sums); }

  static Bits<V> load_weights(const int8_t* from) { return load_words<V>(from); }
  static Bits<V> load_rows(const uint8_t* from, size_t /*stride*/) { return splat_word(from); }
  static Bits<V> splat_word(const uint8_t* from) {
    uint32_t word = 0;
    __builtin_memcpy(&word, from, sizeof word);
    return Bits<V>{} + word;
  }

  /// A word of 4-bit weights is taken in 2 or 4 parts. Part p has weights p, p + parts, and so on,
  /// and their signed inputs share 32 bits.
  static Bits<V> nibbles_of(Bits<V> words, size_t part) {
    return words >> (4 * part) & (P::kNibbleParts == 2 ? 0x0f0f0f0fU : 0x000f000fU);
  }
  /// Sums of products with 4-bit weights may be narrower, for up to 32 terms.
  using NibbleSums = Bits<V>;
  static Bits<V> widen_nibble_sums(NibbleSums sums) { return sums; }
};

template <class P>
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constexpr.
inline constexpr size_t kInputWidth = P::kInput == IntegerProducts::Input::words ? 2 : 1;

template <class P, size_t kGroups, size_t kVectors>
void integer_gemm(const IntegerTiles& arguments) {
  using V = typename P::Vector;
  constexpr size_t kVectorBytes = P::kStepDepth * V::kLanes * P::kWeightWidth;
  constexpr size_t kWeightStep = kVectors * kVectorBytes;
  constexpr size_t kInputStep = P::kStepDepth * kInputWidth<P>;
  const IntegerTiles g = arguments;
  const size_t group_stride = P::kRowGroup * g.input_stride;
  const int8_t* const end = g.weights + g.steps * kWeightStep;
  auto ahead = reinterpret_cast<uintptr_t>(end);

  for (size_t top = 0; top < g.tiles * kGroups; top += kGroups) {
    typename P::Sums sums[kGroups][kVectors];
    for (size_t r = 0; r < kGroups; ++r) {
      for (size_t v = 0; v < kVectors; ++v) sums[r][v] = P::start(g.initial + v * V::kLanes);
    }

    const auto step = [&](const uint8_t* input, const int8_t* weights)
                          __attribute__((always_inline)) {
                            decltype(P::load_weights(weights)) w[kVectors];
                            for (size_t v = 0; v < kVectors; ++v)
                              w[v] = P::load_weights(weights + v * kVectorBytes);
                            for (size_t r = 0; r < kGroups; ++r) {
                              const auto x = P::load_rows(input + r * group_stride, g.input_stride);
                              for (size_t v = 0; v < kVectors; ++v)
                                sums[r][v] = P::dot(sums[r][v], x, w[v]);
                            }
                          };

    const uint8_t* input = g.input + top * group_stride;
    const int8_t* weights = g.weights;
    for (size_t i = 0; P::kMaySaturate && i < g.extra_steps; ++i)
      step(input + g.extra_offsets[i], g.extra_weights + i * kWeightStep);
    for (size_t i = 0; i < g.steps % P::kStepsAtOnce;
         ++i, input += kInputStep, weights += kWeightStep)
      step(input, weights);
    if (P::kStepsAtOnce == 1 || weights != end) {
      do {
        V::prefetch(ahead += P::kStepsAtOnce * g.prefetch_step);
#pragma GCC unroll 4
        for (size_t i = 0; i < P::kStepsAtOnce; ++i)
          step(input + i * kInputStep, weights + i * kWeightStep);
        input += P::kStepsAtOnce * kInputStep;
        weights += P::kStepsAtOnce * kWeightStep;
      } while (weights != end);
    }

    for (size_t r = 0; r < kGroups; ++r) {
      int32_t* const out = g.out + (top + r) * P::kRowGroup * g.out_stride;
      for (size_t v = 0; v < kVectors; ++v) P::store(out + v * V::kLanes, g.out_stride, sums[r][v]);
    }
  }
}

/// Each copy moves whole vectors, and the next overwrites what that put past the end of a run.
template <class P>
void pack_rows(const ByteRows& arguments, uint8_t* out, size_t out_stride) {
  using V = typename P::Vector;
  constexpr size_t kWidth = kInputWidth<P>;
  constexpr size_t kCount = sizeof(Bits<V>) / kWidth;
  const ByteRows rows = arguments;
  const uint32_t ones = kWidth == 2 ? 0x00010001U : 0x01010101U;
  const Bits<V> flip = Bits<V>{} + rows.flip * ones;
  const Bits<V> padding = flip ^ (rows.padding * ones);
  const size_t reach = (rows.tap_depth + kCount - 1) / kCount * kCount;
  const uint8_t* const* pointer = rows.pointers;

  for (size_t row = 0; row < rows.rows; ++row, out += out_stride) {
    uint8_t* to = out;
    for (size_t tap = 0; tap < rows.taps; ++tap, to += rows.tap_depth * kWidth) {
      const uint8_t* const from = *pointer++;
      if (!from) {
        for (size_t at = 0; at < reach; at += kCount) store_words<V>(to + at * kWidth, padding);
        continue;
      }
      const bool is_readable = reach <= static_cast<size_t>(rows.readable_end - from);
      const size_t whole = is_readable ? reach : reach - kCount;
      size_t at = 0;
#pragma GCC unroll 1
      for (; at < whole; at += kCount) {
        if constexpr (kWidth == 2) {
          store_words<V>(to + at * kWidth, P::load_widened(from + at) ^ flip);
        } else {
          store_words<V>(to + at, load_words<V>(from + at) ^ flip);
        }
      }
#pragma GCC unroll 1
      for (; at < rows.tap_depth; ++at) {
        to[at * kWidth] = from[at] ^ rows.flip;
        if (kWidth == 2) to[at * kWidth + 1] = 0;
      }
    }
  }
}

}  // namespace twinfer::engine::kernels
