// Products with weights that are quantized block by block along the depth.
#pragma once

#include "engine/backends/cpu/kernels/bytes.h"
#include "engine/backends/cpu/kernels/decoder_kernel_table.h"

namespace twinfer::engine::kernels {

template <class V>
[[gnu::always_inline]] inline Float<V> load_parameters(const BlockParameters& parameters,
                                                       size_t block, size_t column) {
  const size_t at = block * parameters.stride + column;
  if (parameters.type == BlockParameters::Type::float32)
    return V::load(static_cast<const float*>(parameters.data) + at);
  if (parameters.type == BlockParameters::Type::float16)
    return V::load_float16(static_cast<const uint16_t*>(parameters.data) + at);
  return to_floats<V>(V::load_bytes(static_cast<const uint8_t*>(parameters.data) + at));
}

template <class V, size_t kBits>
void widen_weights_as(const BlockPanel& arguments, size_t depth, float* out, size_t out_stride) {
  constexpr size_t kWidth = kBlockPanelVectors * V::kLanes;
  constexpr size_t kPerWord = 32 / kBits;
  const BlockPanel panel = arguments;
  const uint32_t* words = panel.words;
  for (size_t block = 0; depth > 0; ++block) {
    const Float<V> scale = load_parameters<V>(panel.scales, block, 0);
    const Float<V> zero_point = load_parameters<V>(panel.zero_points, block, 0);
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

template <class V, bool kFuses, size_t kBits>
[[gnu::flatten]] void block_row_as(const BlockRow& arguments) {
  constexpr size_t kWidth = kBlockPanelVectors * V::kLanes;
  constexpr size_t kVectors = 2 * kBlockPanelVectors;
  constexpr size_t kPerWord = 32 / kBits;
  const BlockRow g = arguments;
  const BlockPanel& panel = g.panel;
  const size_t panel_words = panel.blocks * panel.block_words * kWidth;
  const auto parameters_of = [&](const BlockParameters& parameters, size_t block, size_t v) {
    return load_parameters<V>(parameters, block + v / kBlockPanelVectors * panel.blocks,
                              v % kBlockPanelVectors * V::kLanes);
  };
  Float<V> scales[kVectors] = {};
  Float<V> zero_points[kVectors] = {};
  const uint32_t* words = panel.words;
  const float* addend = g.bias;
  Bits<V> fields[kVectors] = {};
  for (size_t k = 0, block = 0, words_left = 0; k < g.depth; addend = g.out) {
    Float<V> sums[kVectors];
    for (Float<V>& sum : sums) sum = V::splat(-0.F);
    for (const size_t end = k + g.run < g.depth ? k + g.run : g.depth; k < end;) {
      // A run may end within a word.
      if (k % kPerWord == 0) {
        if (words_left == 0) {
          for (size_t v = 0; v < kVectors; ++v) {
            scales[v] = parameters_of(panel.scales, block, v);
            zero_points[v] = parameters_of(panel.zero_points, block, v);
          }
          words_left = panel.block_words;
          ++block;
        }
        for (size_t v = 0; v < kVectors; ++v) {
          const uint32_t* at =
              words + v / kBlockPanelVectors * panel_words + v % kBlockPanelVectors * V::kLanes;
          fields[v] = load_words<V>(at);
          if (v % kBlockPanelVectors == 0) V::prefetch_once(reinterpret_cast<uintptr_t>(at) + 1024);
        }
        words += kWidth;
        --words_left;
      }
      const size_t word_end = k - k % kPerWord + kPerWord;
#pragma GCC unroll 1
      for (const size_t stop = word_end < end ? word_end : end; k < stop; ++k) {
        const Float<V> x = V::splat(g.row[k]);
        for (size_t v = 0; v < kVectors; ++v) {
          const Float<V> w =
              (to_floats<V>(fields[v] & ((1U << kBits) - 1)) - zero_points[v]) * scales[v];
          sums[v] = kFuses ? V::mul_add(x, w, sums[v]) : x * w + sums[v];
          fields[v] >>= kBits;
        }
      }
    }
    for (size_t v = 0; v < kVectors; ++v)
      V::store(g.out + v * V::kLanes, sums[v] + V::load(addend + v * V::kLanes));
  }
}

template <class V, bool kFuses>
void block_row(const BlockRow& row) {
  (row.bits == 4 ? block_row_as<V, kFuses, 4> : block_row_as<V, kFuses, 8>)(row);
}

/// NaN if any element is: without their signs, floats have the order of their bits.
template <class V>
[[gnu::always_inline]] inline float block_magnitude(const float* in, size_t count) {
  using Int = typename V::Int;
  const auto larger = [](Float<V> a, Float<V> b) {
    return __builtin_bit_cast(Int, a) > __builtin_bit_cast(Int, b) ? a : b;
  };
  Float<V> most{};
  for (size_t at = 0; at < count; at += V::kLanes)
    most = larger(as_floats<V>(as_bits<V>(V::load(in + at)) & 0x7fffffff), most);
  return fold_lanes<V>(most, larger);
}

template <class P>
[[gnu::flatten]] void quantize_blocks(const float* row, size_t depth, size_t block_size,
                                      uint8_t* out, float* scales_and_sums) {
  using V = typename P::Vector;
  constexpr size_t kAtOnce = 16;
  using Bytes = typename Lanes<int8_t, kAtOnce>::Type;
  float padded[kMostNibbleBlock];
  for (size_t first = 0; first < depth; first += block_size) {
    const float* in = row + first;
    if (first + block_size > depth) {
      for (size_t i = 0; i < block_size; ++i) padded[i] = first + i < depth ? in[i] : 0;
      in = padded;
    }
    const float scale = block_magnitude<V>(in, block_size) / 127;
    const float divisor = scale == 0 ? 1 : scale;
    Float<V> sums{};
    for (const float* end = in + block_size; in < end; in += kAtOnce) {
      Bits<V> levels[4] = {};
      for (size_t v = 0; v < kAtOnce / V::kLanes; ++v) {
        const Float<V> x = V::at_least(V::splat(-127), V::load(in + v * V::kLanes) / divisor);
        // Adding 1.5 * 2^23 rounds to an integer, and leaves that in the low bits.
        const Float<V> shifted = V::at_most(x, V::splat(127)) + 0x1.8p23F;
        sums += shifted - 0x1.8p23F;
        levels[v] = as_bits<V>(shifted) & 255;
      }
      const Bits<V> narrowed = V::narrow(levels[0], levels[1], levels[2], levels[3]);
      Bytes x;
      __builtin_memcpy(&x, &narrowed, sizeof x);
      if constexpr (P::kNibbleParts == 2) {
        x = __builtin_shufflevector(x, x, 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15);
        __builtin_memcpy(out, &x, sizeof x);
      } else {
        x = __builtin_shufflevector(x, x, 0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15);
        const auto wide = __builtin_convertvector(x, typename Lanes<int16_t, 16>::Type);
        __builtin_memcpy(out, &wide, sizeof wide);
      }
      out += sizeof x * P::kNibbleParts / 2;
    }
    *scales_and_sums++ = scale;
    *scales_and_sums++ = fold_lanes<V>(sums, [](Float<V> a, Float<V> b) { return a + b; });
  }
}

/// The exact sums of so many words, at most 4, for each row and vector.
template <class P, size_t kRows, size_t kWords, class Visit>
[[gnu::always_inline]] inline void multiply_words(const uint32_t* words, const uint8_t* input,
                                                  size_t input_stride, const Visit& visit) {
  using V = typename P::Vector;
  constexpr size_t kVectors = kBlockPanelVectors;
  constexpr size_t kParts = P::kNibbleParts;
  typename P::NibbleSums run[kRows][kVectors] = {};
#pragma GCC unroll 4
  for (size_t i = 0; i < kWords; ++i, words += kVectors * V::kLanes, input += 4 * kParts) {
    for (size_t part = 0; part < kParts; ++part) {
      Bits<V> w[kVectors];
      for (size_t v = 0; v < kVectors; ++v)
        w[v] = P::nibbles_of(load_words<V>(words + v * V::kLanes), part);
      for (size_t r = 0; r < kRows; ++r) {
        const auto x = P::splat_word(input + r * input_stride + 4 * part);
        for (size_t v = 0; v < kVectors; ++v) run[r][v] = P::dot_nibbles(run[r][v], x, w[v]);
      }
    }
  }
  for (size_t v = 0; v < kVectors; ++v) {
    for (size_t r = 0; r < kRows; ++r) visit(r, v, P::widen_nibble_sums(run[r][v]));
  }
}

/// Adds one block to `totals`, of [rows, the panel's columns]. Its sum is exact, and then scaled.
/// A block of the usual size, of 4 words, has code of its own.
template <class P, size_t kRows, bool kIsUsual>
[[gnu::always_inline]] inline void add_block(const NibbleTiles& g, size_t row, size_t block,
                                             size_t panel_block, float* totals) {
  using V = typename P::Vector;
  constexpr size_t kVectors = kBlockPanelVectors;
  constexpr size_t kWidth = kVectors * V::kLanes;
  const BlockPanel& panel = g.panel;
  const size_t block_words = kIsUsual ? 4 : panel.block_words;
  const uint32_t* words = panel.words + panel_block * block_words * kWidth;
  const uint8_t* input = g.input + row * g.input_stride + block * block_words * 4 * P::kNibbleParts;
  Float<V> scales[kVectors];
  Float<V> zeros[kVectors];
  const auto add = [&](size_t r, size_t v, Bits<V> sum) __attribute__((always_inline)) {
    if (r == 0) {
      scales[v] = load_parameters<V>(panel.scales, panel_block, v * V::kLanes);
      zeros[v] = load_parameters<V>(panel.zero_points, panel_block, v * V::kLanes);
    }
    const float* of_input = g.scales_and_sums + ((row + r) * panel.blocks + block) * 2;
    float* total = totals + r * kWidth + v * V::kLanes;
    V::store(total, V::load(total) +
                        (to_floats<V>(sum) - zeros[v] * of_input[1]) * (scales[v] * of_input[0]));
  };
  if constexpr (kIsUsual) {
    multiply_words<P, kRows, 4>(words, input, g.input_stride, add);
  } else {
    Bits<V> sums[kRows][kVectors] = {};
    for (size_t done = 0; done < block_words; done += 2) {
      multiply_words<P, kRows, 2>(words + done * kWidth, input + done * 4 * P::kNibbleParts,
                                  g.input_stride,
                                  [&](size_t r, size_t v, Bits<V> sum) { sums[r][v] += sum; });
    }
    for (size_t v = 0; v < kVectors; ++v) {
      for (size_t r = 0; r < kRows; ++r) add(r, v, sums[r][v]);
    }
  }
}

template <class P, size_t kRows, bool kIsUsual>
[[gnu::flatten]] void nibble_tiles_as(const NibbleTiles& arguments) {
  using V = typename P::Vector;
  constexpr size_t kWidth = kBlockPanelVectors * V::kLanes;
  const NibbleTiles g = arguments;
  auto ahead =
      reinterpret_cast<uintptr_t>(g.panel.words + g.panel.blocks * g.panel.block_words * kWidth);
  for (size_t top = 0; top < g.tiles * kRows; top += kRows) {
    // In memory, which leaves the registers to the sums.
    float totals[kRows * kWidth];
    for (size_t at = 0; at < kRows * kWidth; at += V::kLanes)
      V::store(totals + at, V::load(g.bias + at % kWidth));
    for (size_t block = 0; block < g.panel.blocks; ++block, ahead += kWidth) {
      V::prefetch(ahead);
      add_block<P, kRows, kIsUsual>(g, top, block, block, totals);
    }
#pragma GCC unroll 1
    for (size_t r = 0; r < kRows; ++r) {
      for_each_vector<V>(g.columns, [&](const auto& part) {
        part.store(g.out + (top + r) * g.out_stride, V::load(totals + r * kWidth + part.at));
      });
    }
  }
}

template <class P, size_t kRows>
void nibble_tiles(const NibbleTiles& g) {
  (g.panel.block_words == 4 ? nibble_tiles_as<P, kRows, true>
                            : nibble_tiles_as<P, kRows, false>)(g);
}

template <class P, bool kIsUsual>
[[gnu::flatten]] void nibble_streams_as(const NibbleTiles& arguments) {
  using V = typename P::Vector;
  constexpr size_t kWidth = kBlockPanelVectors * V::kLanes;
  const NibbleTiles g = arguments;
  const size_t panels = g.columns / kWidth;
  const size_t length = (panels + kMemoryStreams - 1) / kMemoryStreams;
  const size_t block_bytes = (kIsUsual ? 4 : g.panel.block_words) * kWidth * sizeof(uint32_t);
  const size_t scale_bytes = kWidth << (2 - static_cast<size_t>(g.panel.scales.type));
  for (size_t at = 0; at < g.columns; at += V::kLanes) V::store(g.out + at, V::load(g.bias + at));
  for (size_t first = 0; first < length; ++first) {
    for (size_t block = 0; block < g.panel.blocks; ++block) {
#pragma GCC unroll 1
      for (size_t panel = first; panel < panels; panel += length) {
        const size_t place = panel * g.panel.blocks + block;
        const uintptr_t ahead =
            reinterpret_cast<uintptr_t>(g.panel.words) + place * block_bytes + 1024;
        for (size_t at = 0; at < block_bytes; at += 64) V::prefetch_once(ahead + at);
        V::prefetch_once(reinterpret_cast<uintptr_t>(g.panel.scales.data) +
                         (place + 6) * scale_bytes);
        add_block<P, 1, kIsUsual>(g, 0, block, place, g.out + panel * kWidth);
      }
    }
  }
}

template <class P>
void nibble_streams(const NibbleTiles& g) {
  (g.panel.block_words == 4 ? nibble_streams_as<P, true> : nibble_streams_as<P, false>)(g);
}

}  // namespace twinfer::engine::kernels
