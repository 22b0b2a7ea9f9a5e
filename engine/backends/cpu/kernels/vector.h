// The vector type that kernels are written over.
//
// Every function in this folder is a template of a target's type `V`, which lives in an anonymous
// namespace. The linker can then never swap in a copy that was compiled for a newer CPU. For the
// same reason nothing here calls into std::.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/backends/cpu/kernels/kernel_table.h"

namespace twinfer::engine::kernels {

template <class Element, size_t kCount>
struct Lanes {
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on a dependent `using`.
  typedef Element Type __attribute__((vector_size(kCount * sizeof(Element))));
};

/// A target `V` derives from this, and may hide any function with a faster one of the same bits.
/// It adds: kTileRows and kTileVectors for matrix products, and kDepthwisePixels.
template <class V, size_t kLaneCount>
struct Vector {  // NOLINT(bugprone-crtp-constructor-accessibility): it has no objects.
  static constexpr size_t kLanes = kLaneCount;  // NOLINT(bugprone-dynamic-static-initializers)
  /// The vectors that a loop along a row takes in one turn.
  static constexpr size_t kVectorsAtOnce = 1;  // NOLINT(bugprone-dynamic-static-initializers)
  /// Whether there are integer registers enough to hold the offset of each pixel of a window.
  static constexpr bool kKeepsOffsets = false;  // NOLINT(bugprone-dynamic-static-initializers)
  /// Whether depthwise rows with the usual padding get code of their own. It is large.
  static constexpr bool kFitsDepthwiseRows = false;  // NOLINT(bugprone-dynamic-static-initializers)
  /// The steps along the depth that a product takes before it moves its pointers.
  static constexpr size_t kStepsAtOnce = 1;  // NOLINT(bugprone-dynamic-static-initializers)
  using Float = typename Lanes<float, kLanes>::Type;
  using Bits = typename Lanes<uint32_t, kLanes>::Type;
  using Int = typename Lanes<int32_t, kLanes>::Type;
  using Bytes = typename Lanes<uint8_t, kLanes>::Type;

  /// Subtracting +0 keeps every number, -0 included.
  static Float splat(float x) { return x - Float{}; }

  /// For a loop's constant that is in static storage.
  static Float constant(const float& x) { return V::splat(x); }

  static Float load(const float* from) {
    Float x;
    __builtin_memcpy(&x, from, sizeof x);
    return x;
  }
  static void store(float* to, Float x) { __builtin_memcpy(to, &x, sizeof x); }

  /// For fewer than kLanes elements. The other lanes come from `fill`.
  static Float load_first(const float* from, size_t count, Float fill) {
    for (size_t lane = 0; lane + 1 < kLanes; ++lane) {
      if (lane < count) fill[lane] = from[lane];
    }
    return fill;
  }
  static void store_first(float* to, size_t count, Float x) {
    for (size_t lane = 0; lane + 1 < kLanes; ++lane) {
      if (lane < count) to[lane] = x[lane];
    }
  }

  /// A byte to each lane, and back from a lane's lowest.
  static Bits load_bytes(const uint8_t* from) {
    Bytes x;
    __builtin_memcpy(&x, from, sizeof x);
    return __builtin_convertvector(x, Bits);
  }
  static void store_bytes(uint8_t* to, Bits x) {
    const Bytes low = __builtin_convertvector(x, Bytes);
    __builtin_memcpy(to, &low, sizeof low);
  }
  static Bits load_first_bytes(const uint8_t* from, size_t count) {
    Bits x{};
    for (size_t lane = 0; lane + 1 < kLanes; ++lane) {
      if (lane < count) x[lane] = from[lane];
    }
    return x;
  }
  static void store_first_bytes(uint8_t* to, size_t count, Bits x) {
    for (size_t lane = 0; lane + 1 < kLanes; ++lane) {
      if (lane < count) to[lane] = static_cast<uint8_t>(x[lane]);
    }
  }
  static void load_four(const uint8_t* from, Bits* vectors) {
    for (size_t i = 0; i < 4; ++i) vectors[i] = V::load_bytes(from + i * kLanes);
  }
  /// Lanes from 0 to 255, as bytes in one vector.
  static Bits narrow(Bits a, Bits b, Bits c, Bits d) {
    const Bytes parts[] = {__builtin_convertvector(a, Bytes), __builtin_convertvector(b, Bytes),
                           __builtin_convertvector(c, Bytes), __builtin_convertvector(d, Bytes)};
    return __builtin_bit_cast(Bits, parts);
  }
  /// Looks up as many bytes as it can in a table of 256, and gives their count.
  static size_t look_up_vectors(const uint8_t* /*in*/, const uint8_t* /*table*/, uint8_t* /*out*/,
                                size_t /*count*/) {
    return 0;
  }

  /// A float16 from each of kLanes words.
  static Float load_float16(const uint16_t* from) {
    const Bits bits = V::load_halves(from);
    const Bits shifted = (bits & 0x7fff) << 13;
    // A subnormal is read with the least normal exponent, and then loses its leading 1.
    const Float magnitude = __builtin_bit_cast(Int, shifted) < 0x800000
                                ? __builtin_bit_cast(Float, shifted + (113U << 23)) - 0x1p-14F
                                : __builtin_bit_cast(Float, shifted + (224U << 23)) * 0x1p-112F;
    return __builtin_bit_cast(Float, __builtin_bit_cast(Bits, magnitude) | (bits & 0x8000) << 16);
  }
  /// Rounds to nearest. No lane may be finite and too large for float16.
  static void store_float16(uint16_t* to, Float x) {
    const Bits bits = __builtin_bit_cast(Bits, x);
    const Bits size = bits & 0x7fffffff;
    const Bits normal = (size - (112U << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    // Next to 0.5, a float32 has the spacing of float16's subnormals.
    const Bits subnormal = __builtin_bit_cast(Bits, __builtin_bit_cast(Float, size) + 0.5F) & 0x7ff;
    const Bits special = size > 0x7f800000 ? Bits{} + 0x7e00 : Bits{} + 0x7c00;
    const Bits half = size >= 0x7f800000 ? special : size < (113U << 23) ? subnormal : normal;
    const auto narrow = __builtin_convertvector(half | (bits >> 16 & 0x8000),
                                                typename Lanes<uint16_t, kLanes>::Type);
    __builtin_memcpy(to, &narrow, sizeof narrow);
  }
  static Bits load_halves(const uint16_t* from) {
    typename Lanes<uint16_t, kLanes>::Type x;
    __builtin_memcpy(&x, from, sizeof x);
    return __builtin_convertvector(x, Bits);
  }

  static Float square_root(Float x) {
    for (size_t lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
    return x;
  }

  /// The only operation that differs between the two arithmetics.
  static Float mul_add(Float a, Float b, Float c) { return a * b + c; }

  /// Both give `x` if either side is NaN, or if both are zeros.
  static Float at_least(Float x, Float low) { return x < low ? low : x; }
  static Float at_most(Float x, Float high) { return high < x ? high : x; }

  /// The same, for a bound that is neither zero nor NaN.
  static Float floored(Float x, Float low) { return V::at_least(x, low); }
  static Float capped(Float x, Float high) { return V::at_most(x, high); }
  template <size_t kCount>
  [[gnu::always_inline]] static void clamp_each(Float* x, float low, float high) {
#pragma GCC unroll 32
    for (size_t i = 0; i < kCount; ++i)
      x[i] = V::at_most(V::at_least(x[i], V::splat(low)), V::splat(high));
  }

  static void prefetch(uintptr_t address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the end of the weights.
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
  }
  /// For what is read once: into the first cache alone, so that the others keep what they have.
  static void prefetch_once(uintptr_t address) {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 0);  // NOLINT(*-no-int-to-ptr)
  }
};

template <class V>
using Float = typename V::Float;

/// A whole vector of a row.
template <class V>
struct Whole {
  size_t at;
  Float<V> load(const float* row, Float<V> /*fill*/ = Float<V>{}) const {
    return V::load(row + at);
  }
  void store(float* row, Float<V> x) const { V::store(row + at, x); }
};

/// The end of a row, which is shorter than a vector.
template <class V>
struct Partial {
  size_t at;
  size_t count;
  Float<V> load(const float* row, Float<V> fill = Float<V>{}) const {
    return V::load_first(row + at, count, fill);
  }
  void store(float* row, Float<V> x) const { V::store_first(row + at, count, x); }
};

/// A vector of a row that is a Whole or a Partial. It is slower, but its code is there only once.
template <class V>
struct AnyPart {
  size_t at;
  size_t count;
  Float<V> load(const float* row, Float<V> fill = Float<V>{}) const {
    return count >= V::kLanes ? V::load(row + at) : V::load_first(row + at, count, fill);
  }
  void store(float* row, Float<V> x) const {
    count >= V::kLanes ? V::store(row + at, x) : V::store_first(row + at, count, x);
  }
};

/// Calls `visit` with a Whole for each vector of a row from `at` on, then a Partial for any rest.
template <class V, class Visit>
[[gnu::always_inline]] inline void for_each_vector(size_t count, const Visit& visit,
                                                   size_t at = 0) {
  constexpr size_t kTurn = V::kVectorsAtOnce * V::kLanes;
  if constexpr (V::kVectorsAtOnce > 1) {
    for (const size_t end = count - (count - at) % kTurn; at != end; at += kTurn) {
#pragma GCC unroll 4
      for (size_t i = 0; i < kTurn; i += V::kLanes) visit(Whole<V>{at + i});
    }
  }
  for (; at + V::kLanes <= count; at += V::kLanes) visit(Whole<V>{at});
  if (at < count) visit(Partial<V>{at, count - at});
}

/// Writes `function` of each vector of a row. A turn stores last, so that the compiler may
/// interleave its vectors although `out` may be `in`.
template <class V, size_t kMostAtOnce, class Function>
[[gnu::always_inline]] inline void map_row(const float* in, float* out, size_t count,
                                           const Function& function) {
  constexpr size_t kAtOnce = kMostAtOnce < V::kVectorsAtOnce ? kMostAtOnce : V::kVectorsAtOnce;
  size_t at = 0;
  for (; at + kAtOnce * V::kLanes <= count; at += kAtOnce * V::kLanes) {
    Float<V> x[kAtOnce];
#pragma GCC unroll 4
    for (size_t i = 0; i < kAtOnce; ++i) x[i] = function(V::load(in + at + i * V::kLanes));
#pragma GCC unroll 4
    for (size_t i = 0; i < kAtOnce; ++i) V::store(out + at + i * V::kLanes, x[i]);
  }
  for (; kAtOnce > 1 && at + V::kLanes <= count; at += V::kLanes)
    V::store(out + at, function(V::load(in + at)));
  const Partial<V> rest{at, count - at};
  if (at < count) rest.store(out, function(rest.load(in)));
}

/// Takes `count` steps, at least one, as `step(0)` to `step(kAtOnce - 1)` and then `advance()`.
/// The test after each step keeps V8 from hoisting the next one's loads, and spilling sums.
template <class V, size_t kAtOnce, class Step, class Advance>
[[gnu::always_inline]] inline void take_steps(size_t count, const Step& step,
                                              const Advance& advance) {
  for (;; count -= kAtOnce) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kAtOnce; ++i) {
      step(i);
      if (count == i + 1) return;
    }
    advance();
  }
}

/// Moves a pointer out of the compiler's sight, so that constant offsets from it stay in the loads.
template <class V, class Element>
[[gnu::always_inline]] inline void move_on(const Element*& pointer, size_t count) {
  pointer += count;
  asm("" : "+r"(pointer));
}

/// Reaches elements that lie a step apart, which is known only at run time.
template <class V>
class Strided {
 public:
  [[gnu::always_inline]] explicit Strided(size_t step) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kKept; ++i) offsets_[i] = opaque((i + 1) * step * sizeof(float));
  }

  /// `index` steps from `base[first]`, which may itself lie outside the array.
  template <class Element>
  [[gnu::always_inline]] Element* at(Element* base, size_t first, size_t index) const {
    uintptr_t address = reinterpret_cast<uintptr_t>(base) + first * sizeof(float);
#pragma GCC unroll 32
    for (; index > kKept; index -= kKept) address = opaque(address) + offsets_[kKept - 1];
    address = opaque(address);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<Element*>(address + (index > 0 ? offsets_[index - 1] : 0));
  }

 private:
  /// Keeps the compiler from working each address out afresh.
  [[gnu::always_inline]] static uintptr_t opaque(uintptr_t x) {
    if constexpr (V::kKeepsOffsets) asm("" : "+r"(x));
    return x;
  }

  static constexpr size_t kKept = V::kKeepsOffsets ? 7 : 1;  // NOLINT(*-static-initializers)
  size_t offsets_[kKept];
};

/// For a row of at least one vector that is computed out of place. The last vector may overlap.
template <class V>
size_t overlapping(size_t at, size_t count) {
  return at + V::kLanes <= count ? at : count - V::kLanes;
}

template <class V, class Part>
Float<V> load(Broadcast source, const Part& part) {
  return source.step == 0 ? V::splat(*source.data) : part.load(source.data);
}

template <class V>
Float<V> clamp(Float<V> x, float low, float high) {
  return V::at_most(V::at_least(x, V::splat(low)), V::splat(high));
}

/// 0, 1, 2 and so on.
template <class V>
[[gnu::always_inline]] inline Float<V> lane_numbers() {
  Float<V> numbers{};
  for (size_t lane = 0; lane < V::kLanes; ++lane) numbers[lane] = static_cast<float>(lane);
  return numbers;
}

/// Combines each lane of the lower half with that of the upper, until one is left.
template <class V, size_t kHalf = V::kLanes / 2, class Combine>
[[gnu::always_inline]] inline float fold_lanes(Float<V> x, const Combine& combine) {
  if constexpr (kHalf == 0) {
    return x[0];
  } else {
    constexpr size_t kX = kHalf;
    Float<V> swapped;
    if constexpr (V::kLanes == 4) {
      swapped = __builtin_shufflevector(x, x, kX, 1 ^ kX, 2 ^ kX, 3 ^ kX);
    } else if constexpr (V::kLanes == 8) {
      swapped =
          __builtin_shufflevector(x, x, kX, 1 ^ kX, 2 ^ kX, 3 ^ kX, 4 ^ kX, 5 ^ kX, 6 ^ kX, 7 ^ kX);
    } else {
      swapped = __builtin_shufflevector(x, x, kX, 1 ^ kX, 2 ^ kX, 3 ^ kX, 4 ^ kX, 5 ^ kX, 6 ^ kX,
                                        7 ^ kX, 8 ^ kX, 9 ^ kX, 10 ^ kX, 11 ^ kX, 12 ^ kX, 13 ^ kX,
                                        14 ^ kX, 15 ^ kX);
    }
    return fold_lanes<V, kHalf / 2>(combine(x, swapped), combine);
  }
}

/// Stores a sum at `out + offset`, at the place in that row which `part` gives.
template <class V, class Part>
[[gnu::always_inline]] inline void finish_and_store(Float<V> sum, const Finish& finish, float* out,
                                                    size_t offset, const Part& part) {
  if (finish.residual) sum += part.load(finish.residual + offset);
  part.store(out + offset, finish.clamps ? clamp<V>(sum, finish.low, finish.high) : sum);
}

}  // namespace twinfer::engine::kernels
