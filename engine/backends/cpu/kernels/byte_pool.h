// Pooling of quantized tensors, vectorised across channels.
#pragma once

#include "engine/backends/cpu/kernels/bytes.h"

namespace twinfer::engine::kernels {

/// Of the channels from `at` on that fit in a `Row`, which is a byte or a vector of them.
template <class V, class Row>
void max_pool_channels(const PoolWindowOf<uint8_t>& window, uint8_t flip, size_t at) {
  Row most{};
  for (size_t y = 0; y < window.rows; ++y) {
    const uint8_t* pixel = window.input + y * window.row_stride + at;
    for (size_t x = 0; x < window.columns; ++x) {
      Row next;
      __builtin_memcpy(&next, pixel + x * window.column_stride, sizeof next);
      next ^= flip;
      most = next > most ? next : most;
    }
  }
  most ^= flip;
  __builtin_memcpy(window.out + at, &most, sizeof most);
}

template <class V>
[[gnu::flatten]] void max_pool_bytes(const PoolWindowOf<uint8_t>& arguments, uint8_t flip) {
  const PoolWindowOf<uint8_t> window = arguments;
  constexpr size_t kWide = 4 * V::kLanes;
  constexpr size_t kNarrow = 16;
  size_t at = 0;
  for (; at + kWide <= window.channels; at += kWide) {
    max_pool_channels<V, typename Lanes<uint8_t, kWide>::Type>(window, flip, at);
  }
  for (; kNarrow < kWide && at + kNarrow <= window.channels; at += kNarrow) {
    max_pool_channels<V, typename Lanes<uint8_t, kNarrow>::Type>(window, flip, at);
  }
  for (; at < window.channels; ++at) max_pool_channels<V, uint8_t>(window, flip, at);
}

/// The scale is in units of the output's. Each row's sum is exact, up to 65,793 columns.
template <class V>
void average_pool_bytes(const PoolWindowOf<uint8_t>& window, const ByteCoding& coding,
                        const ByteRounding& rounding) {
  const Decoder<V> decode(coding);
  const float scale = coding.scale / window.divisor;
  write_bytes<V>(window.out, window.channels, Rounder<V>(rounding),
                 [&](const auto& part) __attribute__((noinline)) {
                   Float<V> total{};
                   for (size_t y = 0; y < window.rows; ++y) {
                     const uint8_t* pixel = window.input + y * window.row_stride;
                     Float<V> row{};
                     for (size_t x = 0; x < window.columns; ++x) {
                       row += decode.centered(load_bytes(pixel + x * window.column_stride, part));
                     }
                     total += row;
                   }
                   return total * scale;
                 });
}

}  // namespace twinfer::engine::kernels
