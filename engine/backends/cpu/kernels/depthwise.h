// Depthwise convolution, vectorised across channels. Every path takes the taps in row-major order.
#pragma once

#include "engine/backends/cpu/kernels/vector.h"

namespace twinfer::engine::kernels {

template <class V>
size_t next_row(const DepthwiseRow& row, size_t offset) {
  offset += row.input_row_stride;
  return offset < row.input_length ? offset : offset - row.input_length;
}

/// `kPixels` outputs from `x` on, for any window. Only at an edge may the inputs or outputs lie
/// outside the row.
template <class V, size_t kPixels, bool kAtEdge, class Part>
[[gnu::always_inline]] inline void depthwise_taps(const DepthwiseRow& row, size_t x,
                                                  const Part& part) {
  const size_t channels = row.channels;
  Float<V> sums[kPixels];
  for (Float<V>& sum : sums) sum = part.load(row.bias);
  for (size_t kz = 0; kz < row.kernel_planes; ++kz) {
    const float* weights = row.weights + kz * row.weight_plane_stride;
    for (size_t ky = 0, at = row.first_row; ky < row.kernel_rows; ++ky, at = next_row<V>(row, at)) {
      const float* input = row.input + kz * row.input_plane_stride + at;
#pragma GCC unroll 1
      for (size_t kx = 0; kx < row.kernel_width; ++kx, weights += channels) {
        const Float<V> w = part.load(weights);
        // A column before the first wraps round to beyond the last.
        size_t column = x * row.stride + kx * row.dilation - row.pad_before;
        for (size_t p = 0; p < kPixels; ++p, column += row.stride) {
          const bool is_inside = !kAtEdge || column < row.input_width;
          sums[p] =
              V::mul_add(is_inside ? part.load(input + column * channels) : Float<V>{}, w, sums[p]);
        }
      }
    }
  }
  for (size_t p = 0; p < kPixels && (!kAtEdge || x + p < row.out_width); ++p)
    finish_and_store<V>(sums[p], row.finish, row.out, (x + p) * channels, part);
}

template <class V>
[[gnu::noinline]] void depthwise_any(const DepthwiseRow& arguments) {
  constexpr size_t kPixels = V::kDepthwisePixels;
  const DepthwiseRow row = arguments;
  if (row.channels < V::kLanes) {
    for (size_t x = 0; x < row.out_width; ++x)
      depthwise_taps<V, 1, true>(row, x, Partial<V>{0, row.channels});
    return;
  }
  const size_t extent = (row.kernel_width - 1) * row.dilation + 1;
  for (size_t x = 0; x < row.out_width; x += kPixels) {
    const size_t last = x + kPixels - 1;
    // The padding may have wrapped round, for a caller that takes a pixel at a time.
    const bool is_inside = last < row.out_width && x * row.stride >= row.pad_before &&
                           last * row.stride + extent <= row.pad_before + row.input_width;
    for (size_t next = 0; next < row.channels; next += V::kLanes) {
      const Whole<V> part{overlapping<V>(next, row.channels)};
      is_inside ? depthwise_taps<V, kPixels, false>(row, x, part)
                : depthwise_taps<V, kPixels, true>(row, x, part);
    }
  }
}

/// What of a run of neighbouring outputs may lie outside its row.
enum class Overhang {
  none,
  margins,  // Only inputs, by at most half of the kernel at each end.
  any,
};

/// Several neighbouring outputs from `x` on, which share their loads. With dilation, neighbours
/// are that far apart.
template <class V, size_t kWidth, size_t kStride, Overhang kOverhang,
          size_t kPixels = V::kDepthwisePixels>
[[gnu::noinline]] void depthwise_pixels(const DepthwiseRow& arguments, size_t x) {
  constexpr bool kAtEdge = kOverhang == Overhang::any;
  constexpr size_t kColumns = (kPixels - 1) * kStride + kWidth;
  const DepthwiseRow row = arguments;
  const size_t channels = row.channels;
  const size_t first_column = x * kStride - row.pad_before;
  const size_t step = row.dilation * channels;
  // The pixels that lie inside the row are `before` to `before + inside - 1`.
  const auto steps_to = [&](size_t column) {
    const auto distance = static_cast<ptrdiff_t>(column - first_column);
    const auto columns = static_cast<size_t>(distance > 0 ? distance : 0);
    return row.dilation == 1 ? columns : (columns + row.dilation - 1) / row.dilation;
  };
  const size_t before = kOverhang != Overhang::none ? steps_to(0) : 0;
  const size_t inside = kOverhang != Overhang::none ? steps_to(row.input_width) - before : 0;
  const size_t outputs = kAtEdge ? steps_to(first_column + row.out_width - x) : 0;
  const Strided<V> pixels(step);

  for (size_t next = 0; next < channels; next += V::kLanes) {
    const Whole<V> part{overlapping<V>(next, channels)};
    Float<V> sums[kPixels];
    for (Float<V>& sum : sums) sum = part.load(row.bias);
    const float* weights = row.weights + part.at;
    for (size_t ky = 0, at = row.first_row; ky < row.kernel_rows; ++ky, at = next_row<V>(row, at)) {
      const size_t first = at + first_column * channels + part.at;
      Float<V> w[kWidth];
      for (size_t kx = 0; kx < kWidth; ++kx, weights += channels) w[kx] = V::load(weights);
#pragma GCC unroll 32
      for (size_t i = 0; i < kColumns; ++i) {
        const bool is_margin = i < kWidth / 2 || i >= kColumns - kWidth / 2;
        const bool is_sure = kOverhang == Overhang::none || (!kAtEdge && !is_margin);
        const bool is_inside = is_sure || i - before < inside;
        const Float<V> pixel = is_inside ? V::load(pixels.at(row.input, first, i)) : Float<V>{};
#pragma GCC unroll 8
        for (size_t p = 0; p < kPixels; ++p) {
          if (i - p * kStride < kWidth) sums[p] = V::mul_add(pixel, w[i - p * kStride], sums[p]);
        }
      }
    }
    const size_t first = x * channels + part.at;
    if (row.finish.residual) {
#pragma GCC unroll 8
      for (size_t p = 0; p < kPixels; ++p) {
        if (!kAtEdge || p < outputs) sums[p] += V::load(pixels.at(row.finish.residual, first, p));
      }
    }
    if (row.finish.clamps) V::template clamp_each<kPixels>(sums, row.finish.low, row.finish.high);
#pragma GCC unroll 8
    for (size_t p = 0; p < kPixels; ++p) {
      if (kAtEdge && p == outputs) break;
      V::store(pixels.at(row.out, first, p), sums[p]);
    }
  }
}

/// Covers a row with whole runs. The last may overlap the one before.
template <class V, size_t kWidth, size_t kStride, size_t kPixels>
[[gnu::noinline]] void depthwise_fitted(const DepthwiseRow& row) {
  for (size_t x = 0; x < row.out_width; x += kPixels) {
    depthwise_pixels<V, kWidth, kStride, Overhang::margins, kPixels>(
        row, x + kPixels <= row.out_width ? x : row.out_width - kPixels);
  }
}

template <class V, size_t kWidth, size_t kStride>
[[gnu::noinline]] void depthwise_sliding(const DepthwiseRow& row) {
  if constexpr (V::kFitsDepthwiseRows) {
    const size_t width = row.out_width;
    if (row.dilation == 1 && width >= 7 && row.pad_before <= kWidth / 2 &&
        (width - 1) * kStride + kWidth <= row.pad_before + row.input_width + kWidth / 2) {
      // Images of 224 pixels shrink to rows of 14 and of 7.
      return (width + 6) / 7 == (width + 7) / 8 ? depthwise_fitted<V, kWidth, kStride, 7>(row)
                                                : depthwise_fitted<V, kWidth, kStride, 8>(row);
    }
  }
  const size_t span = V::kDepthwisePixels * row.dilation;
  for (size_t left = 0; left < row.out_width; left += span) {
    for (size_t x = left; x < left + row.dilation && x < row.out_width; ++x) {
      const size_t last = x + span - row.dilation;
      if (x * kStride >= row.pad_before && last < row.out_width &&
          last * kStride + (kWidth - 1) * row.dilation < row.pad_before + row.input_width) {
        depthwise_pixels<V, kWidth, kStride, Overhang::none>(row, x);
      } else {
        depthwise_pixels<V, kWidth, kStride, Overhang::any>(row, x);
      }
    }
  }
}

template <class V>
void depthwise(const DepthwiseRow& row) {
  // Pixels that share loads must fill at least half of a step.
  const bool may_slide =
      row.dilation == 1 ||
      (row.stride == 1 && 2 * row.out_width >= V::kDepthwisePixels * row.dilation);
  if (row.channels >= V::kLanes && row.kernel_planes == 1 && may_slide) {
    if (row.kernel_width == 3 && row.stride == 1) return depthwise_sliding<V, 3, 1>(row);
    if (row.kernel_width == 3 && row.stride == 2) return depthwise_sliding<V, 3, 2>(row);
    if (row.kernel_width == 5 && row.stride == 1) return depthwise_sliding<V, 5, 1>(row);
    if (row.kernel_width == 5 && row.stride == 2) return depthwise_sliding<V, 5, 2>(row);
    if (row.kernel_width == 7 && row.stride == 1) return depthwise_sliding<V, 7, 1>(row);
  }
  depthwise_any<V>(row);
}

}  // namespace twinfer::engine::kernels
