// Products with weights that are quantized block by block along the depth.
#pragma once

#include "engine/backends/cpu/kernels/bytes.h"

namespace twinfer::engine::kernels {

template <class V, size_t kBits>
void widen_weights_as(const BlockPanel& arguments, size_t depth, float* out, size_t out_stride) {
  constexpr size_t kWidth = kBlockPanelVectors * V::kLanes;
  constexpr size_t kPerWord = 32 / kBits;
  const BlockPanel panel = arguments;
  const uint32_t* words = panel.words;
  for (size_t block = 0; depth > 0; ++block) {
    const Float<V> scale = V::load(panel.scales + block * kWidth);
    const Float<V> zero_point = V::load(panel.zero_points + block * panel.zero_point_stride);
    for (size_t i = 0; i < panel.block_words && depth > 0; ++i, words += kWidth) {
      Bits<V> word = load_words<V>(words);
      const auto widen_next = [&] {
        V::store(out, (to_floats<V>(word & ((1U << kBits) - 1)) - zero_point) * scale);
        word >>= kBits;
        out += out_stride;
      };
      if (depth >= kPerWord) {
        for (size_t k = 0; k < kPerWord; ++k) widen_next();
        depth -= kPerWord;
      } else {
#pragma GCC unroll 1
        for (; depth > 0; --depth) widen_next();
      }
    }
  }
}

template <class V>
void widen_weights(const BlockPanel& panel, size_t bits, size_t depth, float* out,
                   size_t out_stride) {
  (bits == 4 ? widen_weights_as<V, 4> : widen_weights_as<V, 8>)(panel, depth, out, out_stride);
}

/// Each block's sum is exact. The blocks are then scaled, and added in order.
template <class P, size_t kRows>
void nibble_tiles(const NibbleTiles& arguments) {
  using V = typename P::Vector;
  constexpr size_t kVectors = kBlockPanelVectors;
  constexpr size_t kWidth = kVectors * V::kLanes;
  constexpr size_t kParts = P::kNibbleParts;
  const NibbleTiles g = arguments;
  const BlockPanel& panel = g.panel;
  const size_t run_words = panel.block_words < 4 ? panel.block_words : 4;

  for (size_t top = 0; top < g.tiles * kRows; top += kRows) {
    // In memory, which leaves the registers to the sums.
    float totals[kRows * kWidth];
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      V::store(totals + i * V::kLanes, V::load(g.bias + i % kVectors * V::kLanes));
    }
    const uint8_t* input = g.input + top * g.input_stride;
    const uint32_t* words = panel.words;

    for (size_t block = 0; block < panel.blocks; ++block) {
      Bits<V> sums[kRows][kVectors] = {};
      for (size_t done = 0; done < panel.block_words; done += run_words) {
        typename P::NibbleSums run[kRows][kVectors] = {};
#pragma GCC unroll 1
        for (size_t i = 0; i < run_words; ++i, words += kWidth, input += 4 * kParts) {
          V::prefetch(reinterpret_cast<uintptr_t>(words) + 2048);
          for (size_t part = 0; part < kParts; ++part) {
            Bits<V> w[kVectors];
            for (size_t v = 0; v < kVectors; ++v) {
              w[v] = P::nibbles_of(load_words<V>(words + v * V::kLanes), part);
            }
            for (size_t r = 0; r < kRows; ++r) {
              const auto x = P::splat_word(input + r * g.input_stride + 4 * part);
              for (size_t v = 0; v < kVectors; ++v) run[r][v] = P::dot_nibbles(run[r][v], x, w[v]);
            }
          }
        }
        for (size_t r = 0; r < kRows; ++r) {
          for (size_t v = 0; v < kVectors; ++v) sums[r][v] += P::widen_nibble_sums(run[r][v]);
        }
      }

      for (size_t v = 0; v < kVectors; ++v) {
        const size_t at = v * V::kLanes;
        const Float<V> scale = V::load(panel.scales + block * kWidth + at);
        const Float<V> zero = V::load(panel.zero_points + block * panel.zero_point_stride + at);
        for (size_t r = 0; r < kRows; ++r) {
          const float* of_input = g.scales_and_sums + ((top + r) * panel.blocks + block) * 2;
          float* total = totals + r * kWidth + at;
          V::store(total, V::load(total) + (to_floats<V>(sums[r][v]) - zero * of_input[1]) *
                                               (scale * of_input[0]));
        }
      }
    }

#pragma GCC unroll 1
    for (size_t r = 0; r < kRows; ++r) {
      for_each_vector<V>(g.columns, [&](const auto& part) {
        part.store(g.out + (top + r) * g.out_stride, V::load(totals + r * kWidth + part.at));
      });
    }
  }
}

}  // namespace twinfer::engine::kernels
