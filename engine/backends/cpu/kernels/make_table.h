// Instantiates every kernel for one target.
#pragma once

#include "engine/backends/cpu/kernels/blend.h"
#include "engine/backends/cpu/kernels/column_statistics.h"
#include "engine/backends/cpu/kernels/copy.h"
#include "engine/backends/cpu/kernels/depthwise.h"
#include "engine/backends/cpu/kernels/elementwise.h"
#include "engine/backends/cpu/kernels/fourier.h"
#include "engine/backends/cpu/kernels/gemm.h"
#include "engine/backends/cpu/kernels/pool.h"
#include "engine/backends/cpu/kernels/row_statistics.h"
#include "engine/backends/cpu/kernels/row_winograd.h"
#include "engine/backends/cpu/kernels/winograd.h"

namespace twinfer::engine::kernels {

template <class V, size_t kIndex = 0>
constexpr void add_gemm_kernels(KernelTable& table) {
  if constexpr (kIndex < V::kTileRows * V::kTileVectors) {
    constexpr size_t kRow = kIndex / V::kTileVectors;
    constexpr size_t kVector = kIndex % V::kTileVectors;
    table.gemm[kRow][kVector] = gemm<V, kRow + 1, kVector + 1>;
    add_gemm_kernels<V, kIndex + 1>(table);
  }
}

template <class V>
consteval KernelTable make_table_without_gemm() noexcept {
  return {
      .lanes = V::kLanes,
      .tile_rows = V::kTileRows,
      .tile_vectors = V::kTileVectors,
      .gemm = {},
      .row_panels = kRowPanels<V>,
      .gemm_row = gemm_row<V>,
      .widen_halves = widen_halves<V>,
      .depthwise = depthwise<V>,
      .max_pool = pool<V, false>,
      .average_pool = pool<V, true>,
      .winograd = {winograd_kernels<V, 1>(), winograd_kernels<V, 2>(), winograd_kernels<V, 3>()},
      .row_winograd = {{row_winograd_input<V, 2>, row_winograd_output<V, 2>},
                       {row_winograd_input<V, 3>, row_winograd_output<V, 3>}},
      .blend = blend<V>,
      .fourier_pass = fourier_pass<V>,
      .fold_columns = fold_columns<V>,
      .fold_row = fold_row<V>,
      .find_in_columns = find_in_columns<V>,
      .activate = activate<V>,
      .evaluate = evaluate<V>,
      .combine = combine<V>,
      .add = combine_as<V, Binary::add>,
      .subtract = combine_as<V, Binary::subtract>,
      .multiply = combine_as<V, Binary::multiply>,
      .select = select<V>,
      .exponentiate = exponentiate<V>,
      .softmax_columns = softmax_columns<V>,
      .normalize = normalize<V>,
      .copy_matrix = copy_matrix<V>,
  };
}

template <class V>
consteval KernelTable make_table() noexcept {
  KernelTable table = make_table_without_gemm<V>();
  add_gemm_kernels<V>(table);
  return table;
}

}  // namespace twinfer::engine::kernels
