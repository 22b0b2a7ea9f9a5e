// The inner loop of a product on NEON, in an order for each kind of core. A step multiplies
// vectors of weights by one lane of each row's inputs. `L` says what a lane is:
//   kLanes                                     the lanes in 128 bits
//   kFuses                                     if not, it has multiply(weights, inputs, lane)
//   multiply_add(sum, weights, inputs, lane)   the new sum, by one volatile instruction
//
// Every schedule takes the steps in order, so all give the same bits.
#pragma once

#include "targets/arm/neon/instructions.h"

namespace twinfer::engine {

/// A tile's sums, and where its next step reads.
template <size_t kRows, size_t kVectors>
struct Tile {
  [[gnu::always_inline]] void skip_inputs(size_t bytes) {
    unrolled<kRows>([&]<size_t kRow>() __attribute__((always_inline)) {
      rows[kRow] = static_cast<const std::byte*>(rows[kRow]) + bytes;
    });
  }

  Register sums[kRows][kVectors];
  const void* rows[kRows];
  const void* weights;  // [steps, kVectors]
  uintptr_t ahead;      // What to prefetch next, and how far to move after four steps.
  size_t prefetch_step;
};

template <class L>
struct Steps {
  template <size_t kLane, size_t kRows, size_t kVectors>
  [[gnu::always_inline]] static void step(Tile<kRows, kVectors>& tile, const Register* weights,
                                          const Register* inputs) {
    // A product that is rounded is added so many turns later, when it is ready.
    constexpr size_t kLag = L::kFuses ? 0 : 6;
    constexpr size_t kCount = kRows * kVectors;
    [[maybe_unused]] Register products[kCount];
    unrolled<kCount + kLag>([&]<size_t kAt>() __attribute__((always_inline)) {
      if constexpr (L::kFuses) {
        Register& sum = tile.sums[kAt % kRows][kAt / kRows];
        sum = L::template multiply_add<kLane>(sum, weights[kAt / kRows], inputs[kAt % kRows]);
      } else {
        if constexpr (kAt < kCount)
          products[kAt] = L::template multiply<kLane>(weights[kAt / kRows], inputs[kAt % kRows]);
        if constexpr (kAt >= kLag) {
          Register& sum = tile.sums[(kAt - kLag) % kRows][(kAt - kLag) / kRows];
          sum = L::add(sum, products[kAt - kLag]);
        }
      }
    });
  }

  /// Gives `take_lanes` a vector of each row's inputs at a time, and then takes the other steps.
  template <size_t kRows, size_t kVectors, class TakeLanes>
  [[gnu::always_inline]] static void for_each_turn(Tile<kRows, kVectors>& tile, size_t steps,
                                                   const TakeLanes& take_lanes) {
    // The offset counts up to zero, which needs no comparison.
    const size_t bytes = steps / L::kLanes * 16;
    tile.skip_inputs(bytes);
#pragma GCC unroll 1
    for (size_t offset = -bytes; offset != 0; offset += 16) {
      Register inputs[kRows];
      unrolled<kRows>([&]<size_t kRow>() __attribute__((always_inline)) {
        inputs[kRow] = load_at<16>(tile.rows[kRow], offset);
      });
      take_lanes(inputs);
    }
    single_steps(tile, steps % L::kLanes);
  }

  /// The steps that do not fill a vector of inputs. Lanes of 16 bits have none.
  template <size_t kRows, size_t kVectors>
  [[gnu::always_inline]] static void single_steps(Tile<kRows, kVectors>& tile, size_t count) {
    for (; L::kLanes == 4 && count > 0; --count) {
      Register inputs[kRows];
      Register weights[kVectors];
      unrolled<kRows>([&]<size_t kRow>() __attribute__((always_inline)) {
        inputs[kRow] = load_next_word(tile.rows[kRow]);
      });
      load_and_advance<kVectors>(weights, tile.weights, 16 * kVectors);
      step<0>(tile, weights, inputs);
    }
  }
};

/// For cores that run out of order, where the fewest instructions are the fastest.
template <class L>
struct WideLoads : Steps<L> {
  using Base = Steps<L>;

  template <size_t kRows, size_t kVectors>
  [[gnu::always_inline]] static void multiply(Tile<kRows, kVectors>& tile, size_t steps) {
    constexpr size_t kStepBytes = 16 * kVectors;
    // Steps read through two pointers in turn, so that a load does not wait for the last one's.
    const void* odd = static_cast<const std::byte*>(tile.weights) + kStepBytes;
    const auto take_lanes = [&](const Register* inputs) __attribute__((always_inline)) {
      unrolled<L::kLanes>([&]<size_t kLane>() __attribute__((always_inline)) {
        if constexpr (kLane == 3) tile.ahead = prefetch_and_advance(tile.ahead, tile.prefetch_step);
        Register weights[kVectors];
        load_and_advance<kVectors>(weights, kLane % 2 == 0 ? tile.weights : odd, 2 * kStepBytes);
        Base::template step<kLane>(tile, weights, inputs);
      });
    };
    if constexpr (L::kLanes == 4 && kRows * kVectors + 2 * kRows <= 28 && kRows >= 4) {
      for (size_t left = steps / 8; left > 0; --left) {
        Register inputs[2][kRows];
        unrolled<kRows>([&]<size_t kRow>() __attribute__((always_inline)) {
          load_next_pair(inputs[0][kRow], inputs[1][kRow], tile.rows[kRow]);
        });
        take_lanes(inputs[0]);
        take_lanes(inputs[1]);
      }
      steps %= 8;
      if (steps == 0) return;
    }
    Base::for_each_turn(tile, steps, take_lanes);
  }
};

/// For cores with four vector pipes, which a load of four registers would hold up, and for unfused
/// products on any core.
template <class L>
struct NarrowLoads : Steps<L> {
  template <size_t kRows, size_t kVectors>
  [[gnu::always_inline]] static void multiply(Tile<kRows, kVectors>& tile, size_t steps) {
    Steps<L>::for_each_turn(
        tile, steps, [&](const Register* inputs) __attribute__((always_inline)) {
          tile.ahead = prefetch_and_advance(tile.ahead, tile.prefetch_step);
          // Products that are rounded take the registers of a second step's weights.
          constexpr size_t kAtOnce = L::kFuses ? 2 : 1;
          Register weights[kAtOnce * kVectors];
          unrolled<4>([&]<size_t kLane>() __attribute__((always_inline)) {
            if constexpr (!L::kFuses) {
              unrolled<kVectors>([&]<size_t kAt>() __attribute__((always_inline)) {
                load_row<1, 16 * (kVectors * kLane + kAt)>(weights + kAt, tile.weights);
              });
            } else if constexpr (kLane % 2 == 0) {
              load_row<2 * kVectors, 16 * kVectors * kLane>(weights, tile.weights);
            }
            if constexpr (kLane == 4 - kAtOnce)
              tile.weights = advanced<64 * kVectors>(tile.weights);
            Steps<L>::template step<kLane>(tile, weights + kLane % kAtOnce * kVectors, inputs);
          });
        });
  }
};

/// For Cortex-A53, which issues no vector load beside a multiply-add, and loses cycles each time it
/// turns from one to the other. So the loads of two steps come together.
template <class L>
struct GatheredLoads : Steps<L> {
  using Base = Steps<L>;

  template <size_t kRows, size_t kVectors>
  [[gnu::always_inline]] static void multiply(Tile<kRows, kVectors>& tile, size_t steps) {
    Register inputs[kRows];
    Register weights[2 * kVectors];
    const uintptr_t distance = tile.ahead - reinterpret_cast<uintptr_t>(tile.weights);
    const size_t bytes = steps / 4 * 16;
    tile.skip_inputs(bytes);
    for (size_t offset = -bytes; offset != 0;) {
      unrolled<kRows>([&]<size_t kRow>() __attribute__((always_inline)) {
        inputs[kRow] = load_at<16>(tile.rows[kRow], offset);
      });
      load_row<2 * kVectors>(weights, tile.weights);
      Base::template step<0>(tile, weights, inputs);
      Base::template step<1>(tile, weights + kVectors, inputs);
      // Each integer instruction issues beside a load.
      unrolled<kVectors>([&]<size_t kPair>() __attribute__((always_inline)) {
        load_row<2, 32 * (kVectors + kPair)>(weights + 2 * kPair, tile.weights);
        if constexpr (kPair == 0) offset = advanced<16>(offset);
      });
      tile.weights = advanced<64 * kVectors>(tile.weights);
      asm volatile("prfm pldl2keep, [%0, %1]" : : "r"(tile.weights), "r"(distance));
      Base::template step<2>(tile, weights, inputs);
      Base::template step<3>(tile, weights + kVectors, inputs);
    }
    tile.ahead += steps / 4 * tile.prefetch_step;
    Base::single_steps(tile, steps % 4);
  }
};

/// For Cortex-A55, where a load of 128 bits takes two cycles, but one of 64 issues beside a
/// multiply-add. A vector of weights is loaded in halves, the upper through an integer register,
/// while the three before it are in use.
template <class L>
struct SplitLoads : Steps<L> {
  static void multiply(Tile<4, 4>& tile, size_t steps) __attribute__((always_inline)) {
    if (steps >= L::kLanes) {
      Loaded loaded;
      load_row<2>(loaded.weights, tile.weights);
      loaded.weights[2] = lower_half<2>(tile.weights);
      loaded.upper = upper_half<2>(tile.weights);
      unrolled<4>([&]<size_t kRow>() __attribute__((always_inline)) {
        loaded.inputs[0][kRow] = load_at<8>(tile.rows[kRow], 0);
      });
      loaded.offset = 8;
      for (size_t left = steps / L::kLanes; left > 1; --left) take_lanes<false>(tile, loaded);
      take_lanes<true>(tile, loaded);
      tile.skip_inputs(loaded.offset);
    }
    Steps<L>::single_steps(tile, steps % L::kLanes);
  }

 private:
  struct Loaded {
    Register weights[4];
    uint64_t upper;
    size_t offset;          // Of the next inputs, in each row.
    Register inputs[2][4];  // Each holds half of the lanes.
  };

  template <size_t kVector>
  [[gnu::always_inline]] static Register lower_half(const void* weights) {
    Register half;
    asm volatile("ldr %d0, [%1, %2]" : "=w"(half) : "r"(weights), "n"(16 * kVector));
    return half;
  }
  template <size_t kVector>
  [[gnu::always_inline]] static uint64_t upper_half(const void* weights) {
    uint64_t half = 0;
    asm volatile("ldr %0, [%1, %2]" : "=r"(half) : "r"(weights), "n"(16 * kVector + 8));
    return half;
  }
  [[gnu::always_inline]] static Register joined(Register lower, uint64_t upper) {
    asm volatile("fmov %0.d[1], %1" : "+w"(lower) : "r"(upper));
    return lower;
  }

  template <bool kIsLast>
  [[gnu::always_inline]] static void take_lanes(Tile<4, 4>& tile, Loaded& loaded) {
    constexpr size_t kCount = 4 * L::kLanes;
    unrolled<kCount>([&]<size_t kAt>() __attribute__((always_inline)) {
      constexpr size_t kHalf = 2 * kAt / kCount;
      constexpr size_t kPlace = kAt % (kCount / 2);
      const auto multiply_add = [&](size_t row) __attribute__((always_inline)) {
        Register& sum = tile.sums[row][kAt % 4];
        sum = L::template multiply_add<kPlace / 4>(sum, loaded.weights[kAt % 4],
                                                   loaded.inputs[kHalf][row]);
      };
      constexpr bool kLoads = !kIsLast || kAt + 3 < kCount;
      constexpr bool kLoadsInputs = !kIsLast || kHalf == 0;
      const uint64_t upper = loaded.upper;
      multiply_add(0);
      if constexpr (kLoads) loaded.upper = upper_half<kAt + 3>(tile.weights);
      multiply_add(1);
      if constexpr (kLoads) loaded.weights[(kAt + 3) % 4] = lower_half<kAt + 3>(tile.weights);
      multiply_add(2);
      if constexpr (!kIsLast || kAt + 2 < kCount)
        loaded.weights[(kAt + 2) % 4] = joined(loaded.weights[(kAt + 2) % 4], upper);
      multiply_add(3);
      if constexpr (kLoadsInputs && kPlace < 4)
        loaded.inputs[1 - kHalf][kPlace] = load_at<8>(tile.rows[kPlace], loaded.offset);
      if constexpr (kLoadsInputs && kPlace == 4) loaded.offset = advanced<8>(loaded.offset);
      if constexpr (kAt == 5) tile.ahead = prefetch_and_advance(tile.ahead, tile.prefetch_step);
    });
    tile.weights = advanced<16 * kCount>(tile.weights);
  }
};

}  // namespace twinfer::engine
