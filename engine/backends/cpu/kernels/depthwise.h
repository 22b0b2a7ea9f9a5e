// Depthwise convolution, vectorised across channels. Every path takes the taps in row-major order.
#pragma once

#include "engine/backends/cpu/kernels/vector.h"

namespace twinfer::engine::kernels {

template <class V>
size_t next_row(const DepthwiseRow& row, size_t offset) {
  offset += row.input_row_stride;
  return offset < row.input_length ? offset : offset - row.input_length;
}

template <class V>
void depthwise_any(const DepthwiseRow& row) {
  for (size_t x = 0; x < row.out_width; ++x) {
    for_each_vector<V>(row.channels, [&](const auto& part) {
      Float<V> sum = part.load(row.bias);
      const float* weights = row.weights;
      for (size_t ky = 0, at = row.first_row; ky < row.kernel_rows;
           ++ky, at = next_row<V>(row, at)) {
        const float* input = row.input + at;
        for (size_t kx = 0; kx < row.kernel_width; ++kx, weights += row.channels) {
          // A column before the first wraps round to beyond the last.
          const size_t column = x * row.stride + kx * row.dilation - row.pad_before;
          const Float<V> pixel =
              column < row.input_width ? part.load(input + column * row.channels) : Float<V>{};
          sum = V::mul_add(pixel, part.load(weights), sum);
        }
      }
      finish_and_store<V>(sum, row.finish, row.out, x * row.channels, part);
    });
  }
}

/// Several neighbouring outputs from `x` on, which share their loads. Only at an edge may the
/// inputs or outputs lie outside the row.
template <class V, size_t kWidth, size_t kStride, bool kAtEdge>
void depthwise_pixels(const DepthwiseRow& arguments, size_t x) {
  constexpr size_t kPixels = V::kDepthwisePixels;
  const DepthwiseRow row = arguments;
  const size_t channels = row.channels;
  const size_t first_column = x * kStride - row.pad_before;

  for (size_t next = 0; next < channels; next += V::kLanes) {
    const Whole<V> part{overlapping<V>(next, channels)};
    Float<V> sums[kPixels];
    for (Float<V>& sum : sums) sum = part.load(row.bias);
    const float* weights = row.weights + part.at;
    for (size_t ky = 0, at = row.first_row; ky < row.kernel_rows; ++ky, at = next_row<V>(row, at)) {
      const size_t start = at + first_column * channels + part.at;
      Float<V> w[kWidth];
      for (size_t kx = 0; kx < kWidth; ++kx, weights += channels) w[kx] = V::load(weights);
#pragma GCC unroll 32
      for (size_t i = 0; i < (kPixels - 1) * kStride + kWidth; ++i) {
        const bool is_inside = !kAtEdge || first_column + i < row.input_width;
        const Float<V> pixel = is_inside ? V::load(row.input + (start + i * channels)) : Float<V>{};
#pragma GCC unroll 8
        for (size_t p = 0; p < kPixels; ++p) {
          if (i - p * kStride < kWidth) sums[p] = V::mul_add(pixel, w[i - p * kStride], sums[p]);
        }
      }
    }
#pragma GCC unroll 8
    for (size_t p = 0; p < kPixels; ++p) {
      if (kAtEdge && x + p >= row.out_width) break;
      finish_and_store<V>(sums[p], row.finish, row.out, (x + p) * channels, part);
    }
  }
}

template <class V, size_t kWidth, size_t kStride>
[[gnu::noinline]] void depthwise_sliding(const DepthwiseRow& row) {
  for (size_t x = 0; x < row.out_width; x += V::kDepthwisePixels) {
    const size_t last = x + V::kDepthwisePixels - 1;
    if (x * kStride >= row.pad_before && last < row.out_width &&
        last * kStride + kWidth <= row.pad_before + row.input_width) {
      depthwise_pixels<V, kWidth, kStride, false>(row, x);
    } else {
      depthwise_pixels<V, kWidth, kStride, true>(row, x);
    }
  }
}

template <class V>
void depthwise(const DepthwiseRow& row) {
  if (row.channels >= V::kLanes && row.dilation == 1) {
    if (row.kernel_width == 3 && row.stride == 1) return depthwise_sliding<V, 3, 1>(row);
    if (row.kernel_width == 3 && row.stride == 2) return depthwise_sliding<V, 3, 2>(row);
    if (row.kernel_width == 5 && row.stride == 1) return depthwise_sliding<V, 5, 1>(row);
    if (row.kernel_width == 5 && row.stride == 2) return depthwise_sliding<V, 5, 2>(row);
  }
  depthwise_any<V>(row);
}

}  // namespace twinfer::engine::kernels
