// Instantiates every kernel for one target.
#pragma once

#include "engine/backends/cpu/kernels/copy.h"
#include "engine/backends/cpu/kernels/depthwise.h"
#include "engine/backends/cpu/kernels/elementwise.h"
#include "engine/backends/cpu/kernels/gemm.h"
#include "engine/backends/cpu/kernels/pool.h"
#include "engine/backends/cpu/kernels/row_statistics.h"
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
consteval KernelTable make_table() {
  KernelTable table{
      .lanes = V::kLanes,
      .tile_rows = V::kTileRows,
      .tile_vectors = V::kTileVectors,
      .gemm = {},
      .depthwise = depthwise<V>,
      .max_pool = pool<V, false>,
      .average_pool = pool<V, true>,
      .winograd_2x2 = {winograd_weights<V, 2>, winograd_input<V, 2>, winograd_output<V, 2>},
      .winograd_4x4 = {winograd_weights<V, 4>, winograd_input<V, 4>, winograd_output<V, 4>},
      .activate = activate<V>,
      .evaluate = evaluate<V>,
      .add = binary<V, BinaryKind::add>,
      .subtract = binary<V, BinaryKind::subtract>,
      .multiply = binary<V, BinaryKind::multiply>,
      .divide = binary<V, BinaryKind::divide>,
      .maximum = binary<V, BinaryKind::maximum>,
      .minimum = binary<V, BinaryKind::minimum>,
      .prelu = binary<V, BinaryKind::prelu>,
      .softmax = softmax<V>,
      .normalize = normalize<V>,
      .copy_matrix = copy_matrix<V>,
  };
  add_gemm_kernels<V>(table);
  return table;
}

}  // namespace twinfer::engine::kernels
