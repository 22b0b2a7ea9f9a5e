// Instantiates every kernel for quantized tensors, for one target.
#pragma once

#include "engine/backends/cpu/kernels/byte_pool.h"
#include "engine/backends/cpu/kernels/copy.h"
#include "engine/backends/cpu/kernels/integer_winograd.h"
#include "engine/backends/cpu/kernels/quantize.h"
#include "engine/backends/cpu/kernels/rescale.h"

namespace twinfer::engine::kernels {

template <class V>
consteval QuantizedKernels make_quantized_kernels() {
  return {
      .quantize = quantize<V>,
      .dequantize = dequantize<V>,
      .extremes = extremes<V>,
      .largest_magnitude = largest_magnitude<V>,
      .subtract_outer_product = subtract_outer_product<V>,
      .sums_to_floats = sums_to_floats<V>,
      .sums_to_bytes = sums_to_bytes<V>,
      .add = combine_bytes<V, false>,
      .multiply = combine_bytes<V, true>,
      .look_up = look_up<V>,
      .copy_matrix = copy_byte_matrix<V>,
      .max_pool = max_pool_bytes<V>,
      .average_pool = average_pool_bytes<V>,
  };
}

template <class P, size_t kIndex = 0>
constexpr void add_integer_gemm_kernels(IntegerProducts& table) {
  if constexpr (kIndex < P::kTileGroups * P::kTileVectors) {
    constexpr size_t kGroup = kIndex / P::kTileVectors;
    constexpr size_t kVector = kIndex % P::kTileVectors;
    if constexpr (requires { &P::template tiles<1, 1>; }) {
      table.gemm[kGroup][kVector] = P::template tiles<kGroup + 1, kVector + 1>;
    } else {
      table.gemm[kGroup][kVector] = integer_gemm<P, kGroup + 1, kVector + 1>;
    }
    add_integer_gemm_kernels<P, kIndex + 1>(table);
  }
}

template <class P>
consteval IntegerProducts make_integer_products(
    const IntegerProducts* saturating = nullptr) noexcept {
  IntegerProducts table{
      .input = P::kInput,
      .lanes = P::Vector::kLanes,
      .step_depth = P::kStepDepth,
      .lane_depth = P::kLaneDepth,
      .row_group = P::kRowGroup,
      .tile_groups = P::kTileGroups,
      .tile_vectors = P::kTileVectors,
      .for_lowest_weight = nullptr,
      .saturating = saturating,
      .winograd = {},
      .depthwise = nullptr,
      .pack_rows = pack_rows<P>,
      .gemm = {},
  };
  add_integer_gemm_kernels<P>(table);
  if constexpr (kInputWidth<P> == 2) table.winograd = make_integer_winograd<P>();
  return table;
}

}  // namespace twinfer::engine::kernels
