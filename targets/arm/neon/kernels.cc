#include "engine/backends/cpu/kernels/make_decoder_tables.h"
#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/arm/neon/float_tiles.h"
#include "targets/arm/neon/long_products.h"
#include "targets/arm/neon/rescale.h"
#include "targets/arm/neon/vector.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

template <bool kFuses>
struct Neon : NeonVector<Neon<kFuses>, kFuses> {};

}  // namespace

/// The sign of a zero is lost in rounding, and `x`, as a result of arithmetic, is no signalling
/// NaN. So each bound takes one instruction, where a comparison and a selection take two.
template <>
auto kernels::Rounder<Neon<false>>::operator()(Float<Neon<false>> x) const -> Bits<Neon<false>> {
  return vreinterpretq_u32_f32(vminq_f32(vmaxnmq_f32(x, low_), high_) + 0x1.8p23F) - origin_;
}

namespace {

/// The wider tile loads less for each product.
struct CortexA53 : NeonVector<CortexA53, true> {
  // 18 sums + 6 weights + 6 inputs, of 32 registers.
  static constexpr size_t kTileRows = 6;
  static constexpr size_t kTileVectors = 3;
};

/// `table`, with the matrix products of a schedule.
template <class V, template <class> class Schedule, size_t kIndex = 0>
constexpr KernelTable with_tiles(KernelTable table) {
  if constexpr (kIndex == V::kTileRows * V::kTileVectors) {
    table.tile_rows = V::kTileRows;
    table.tile_vectors = V::kTileVectors;
    table.row_panels = kernels::kRowPanels<V>;
    table.gemm_row = kernels::gemm_row<V>;
    return table;
  } else {
    constexpr size_t kRow = kIndex / V::kTileVectors;
    constexpr size_t kVector = kIndex % V::kTileVectors;
    table.gemm[kRow][kVector] = float_tiles<V, Schedule<FloatLanes<V>>, kRow + 1, kVector + 1>;
    return with_tiles<V, Schedule, kIndex + 1>(table);
  }
}

constexpr KernelTable kFused =
    with_tiles<Neon<true>, WideLoads>(kernels::make_table_without_gemm<Neon<true>>());
constexpr KernelTable kFusedOnA53 = with_tiles<CortexA53, GatheredLoads>(kFused);
constexpr KernelTable kFusedOnA55 = [] {
  KernelTable table = kFused;
  table.gemm[3][3] = float_tiles<Neon<true>, SplitLoads<FloatLanes<Neon<true>>>, 4, 4>;
  return table;
}();
constexpr KernelTable kFusedOnFourPipes = [] {
  KernelTable table = kFused;
  table.gemm[3][3] = float_tiles<Neon<true>, NarrowLoads<FloatLanes<Neon<true>>>, 4, 4>;
  return table;
}();
constexpr KernelTable kUnfused =
    with_tiles<Neon<false>, NarrowLoads>(kernels::make_table_without_gemm<Neon<false>>());
constexpr DecoderKernels kDecoder = kernels::make_decoder_kernels<Neon<true>>();
constexpr NibbleProducts kNibbles =
    kernels::make_nibble_products<LongProducts<Neon<false>, false>>();
constexpr QuantizedKernels kQuantized = [] {
  QuantizedKernels table = kernels::make_quantized_kernels<Neon<false>>();
  table.sums_to_floats = sums_to_floats_by_strip<Neon<false>>;
  table.sums_to_bytes = sums_to_bytes_by_strip<Neon<false>>;
  return table;
}();

template <bool kRunsInOrder, bool kTakesLowestWeight>
constexpr IntegerProducts products_for(const IntegerProducts* for_lowest_weight) {
  using Products = LongProducts<Neon<false>, kTakesLowestWeight>;
  IntegerProducts products = kernels::make_integer_products<Products>();
  products.gemm[3][0] = Products::template tiles<4, 1, kRunsInOrder>;
  products.for_lowest_weight = for_lowest_weight;
  return products;
}

template <bool kRunsInOrder>
constexpr IntegerProducts kProductsOfAnyWeights = products_for<kRunsInOrder, true>(nullptr);
template <bool kRunsInOrder>
constexpr IntegerProducts kProducts =
    products_for<kRunsInOrder, false>(&kProductsOfAnyWeights<kRunsInOrder>);

}  // namespace

constinit const InstructionSet kNeon{"neon",      &kFused,           &kUnfused,
                                     &kQuantized, &kProducts<false>, &kDecoder,
                                     &kNibbles,   &kEmulatedHalf};
constinit const InstructionSet kNeonWithI8mm{"neon-i8mm",      &kFusedOnFourPipes, &kUnfused,
                                             &kQuantized,      &kNeonI8mm,         &kDecoder,
                                             &kNeonDotNibbles, &kNeonHalf};
constinit const InstructionSet kNeonA53{"neon-a53",       &kFusedOnA53, &kUnfused, &kQuantized,
                                        &kProducts<true>, &kDecoder,    &kNibbles, &kEmulatedHalf};
constinit const InstructionSet kNeonA55{"neon-a55",       &kFusedOnA55, &kUnfused,
                                        &kQuantized,      &kNeonDotA55, &kDecoder,
                                        &kNeonDotNibbles, &kNeonHalfA55};

}  // namespace twinfer::engine
