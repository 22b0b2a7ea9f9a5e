// Rescales the int32 sums of an 8-bit product to floats or bytes, while they are still in the L1
// cache.
#pragma once

#include "engine/backends/cpu/kernels/bytes.h"

namespace twinfer::engine::kernels {

template <class V>
void subtract_outer_product(const int32_t* in, const int32_t* of_rows, size_t row_step,
                            const int32_t* of_columns, size_t rows, size_t columns, int32_t* out,
                            size_t stride) {
  for (size_t row = 0; row < rows; ++row, in += stride, out += stride) {
    const auto factor = static_cast<uint32_t>(of_rows[row * row_step]);
    for (size_t at = 0; at < columns; at += V::kLanes) {
      store_words<V>(out + at, load_words<V>(in + at) - load_words<V>(of_columns + at) * factor);
    }
  }
}

template <class V, bool kAreFloats>
Float<V> load_sums(const uint32_t* from) {
  return kAreFloats ? as_floats<V>(load_words<V>(from)) : to_floats<V>(load_words<V>(from));
}

template <class V>
[[gnu::flatten]] void sums_to_floats(const SumBlock& arguments, const Finish& last_steps,
                                     size_t residual_stride, float* out, size_t out_stride) {
  const SumBlock block = arguments;
  Finish finish = last_steps;
  const auto* sums = static_cast<const uint32_t*>(block.sums);
  for (size_t row = 0; row < block.rows; ++row, sums += block.stride, out += out_stride) {
    const Float<V> row_scale = V::splat(block.row_scales ? block.row_scales[row] : 1);
    for_each_vector<V>(block.columns, [&](const auto& part) {
      const Float<V> sum = block.are_floats ? load_sums<V, true>(sums + part.at)
                                            : load_sums<V, false>(sums + part.at);
      finish_and_store<V>(
          sum * row_scale * V::load(block.scales + part.at) + V::load(block.biases + part.at),
          finish, out, 0, part);
    });
    if (finish.residual) finish.residual += residual_stride;
  }
}

template <class V, bool kAreFloats, bool kHasResidual>
[[gnu::flatten, gnu::noinline]] void sums_to_bytes_as(const SumBlock& arguments,
                                                      const ByteOperand& residual,
                                                      const ByteRounding& rounding, uint8_t* out,
                                                      size_t out_stride) {
  const SumBlock block = arguments;
  const Decoder<V> decode(residual.coding);
  const Rounder<V> round(rounding);
  const auto* sums = static_cast<const uint32_t*>(block.sums);
  const uint8_t* added = residual.data;
  for (size_t row = 0; row < block.rows; ++row, sums += block.stride, out += out_stride) {
    write_bytes<V>(out, block.columns, round, [&](const auto& part) {
      const Float<V> x =
          load_sums<V, kAreFloats>(sums + part.at) * V::load(block.scales + part.at) +
          V::load(block.biases + part.at);
      return kHasResidual ? x + decode(load_bytes(added, part)) : x;
    });
    if (kHasResidual) added += out_stride;
  }
}

template <class V>
void sums_to_bytes(const SumBlock& block, const ByteOperand& residual, const ByteRounding& rounding,
                   uint8_t* out, size_t out_stride) {
  const auto of_floats =
      residual.data ? sums_to_bytes_as<V, true, true> : sums_to_bytes_as<V, true, false>;
  const auto of_integers =
      residual.data ? sums_to_bytes_as<V, false, true> : sums_to_bytes_as<V, false, false>;
  (block.are_floats ? of_floats : of_integers)(block, residual, rounding, out, out_stride);
}

}  // namespace twinfer::engine::kernels
