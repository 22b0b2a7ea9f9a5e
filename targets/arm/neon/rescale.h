// The kernels of kernels/rescale.h, with the same bits. These go down a strip of columns at a time,
// as NEON has the registers to hold its scales.
#pragma once

#include "engine/backends/cpu/kernels/rescale.h"
#include "targets/arm/neon/instructions.h"

namespace twinfer::engine {

/// Some columns of a SumBlock.
template <class V, size_t kVectors>
struct Strip {
  [[gnu::always_inline]] Strip(const SumBlock& block, size_t column)
      : sums(static_cast<const uint32_t*>(block.sums) + column) {
    load_row<kVectors>(scales, block.scales + column);
    load_row<kVectors>(biases, block.biases + column);
  }

  template <bool kAreFloats>
  [[gnu::always_inline]] void read(Register* row, size_t stride) {
    load_and_advance<kVectors>(row, sums, stride * sizeof(float));
    for (size_t v = 0; v < kVectors && !kAreFloats; ++v)
      row[v] = vcvtq_f32_s32(vreinterpretq_s32_f32(row[v]));
  }

  [[nodiscard]] bool has_bias() const {
    uint32x4_t any{};
    for (const Register bias : biases) any |= bias != 0;
    return vmaxvq_u32(any) != 0;
  }

  const void* sums;
  Register scales[kVectors];
  Register biases[kVectors];
};

/// Visits strips of four vectors and then one of two, and gives the columns that are left.
template <class V, class Visit>
[[gnu::always_inline]] inline SumBlock for_each_strip(SumBlock block, const Visit& visit) {
  size_t column = 0;
  for (; column + 16 <= block.columns; column += 16) visit(Strip<V, 4>(block, column), column);
  if (column + 8 <= block.columns) {
    visit(Strip<V, 2>(block, column), column);
    column += 8;
  }
  block.sums = static_cast<const uint32_t*>(block.sums) + column;
  block.scales += column;
  block.biases += column;
  block.columns -= column;
  return block;
}

template <class V, bool kAreFloats, bool kHasBias, bool kHasResidual, size_t kVectors>
[[gnu::always_inline]] inline void strip_to_bytes(Strip<V, kVectors> strip, const SumBlock& block,
                                                  const ByteOperand& residual,
                                                  const ByteRounding& rounding, size_t column,
                                                  uint8_t* out, size_t out_stride) {
  const kernels::Decoder<V> decode(residual.coding);
  const Register low = V::splat(rounding.low);
  const Register high = V::splat(rounding.high);
  const uint8x16_t origin = vdupq_n_u8(static_cast<uint8_t>(rounding.zero_point + rounding.flip));
  const uint8_t* const added = residual.data;
  const size_t stride = block.stride;
  for (size_t at = column, end = at + block.rows * out_stride; at != end; at += out_stride) {
    Register x[kVectors];
    strip.template read<kAreFloats>(x, stride);
    kernels::Bits<V> bytes[4];
    if constexpr (kHasResidual && kVectors == 4) V::load_four(added + at, bytes);
    for (size_t v = 0; v < 2 && kHasResidual && kVectors == 2; ++v)
      bytes[v] = V::load_bytes(added + at + 4 * v);
    // Each stage takes the whole row, so that a core which runs in order need not wait.
    for (size_t v = 0; v < kVectors; ++v) x[v] *= strip.scales[v];
    for (size_t v = 0; v < kVectors && kHasBias; ++v) x[v] += strip.biases[v];
    for (size_t v = 0; v < kVectors && kHasResidual; ++v) x[v] += decode(bytes[v]);
    for (size_t v = 0; v < kVectors; ++v) x[v] = vmaxnmq_f32(x[v], low);
    for (size_t v = 0; v < kVectors; ++v) x[v] = vminq_f32(x[v], high);
    // Adding 1.5 * 2^23 rounds to an integer, and leaves that in the low bits.
    for (size_t v = 0; v < kVectors; ++v) bytes[v] = vreinterpretq_u32_f32(x[v] + 0x1.8p23F);
    const uint8x16_t narrow = vreinterpretq_u8_u32(V::narrow(
                                  bytes[0], bytes[1], bytes[kVectors - 2], bytes[kVectors - 1])) +
                              origin;
    kVectors == 4 ? vst1q_u8(out + at, narrow) : vst1_u8(out + at, vget_low_u8(narrow));
  }
}

template <class V, bool kAreFloats>
[[gnu::flatten, gnu::noinline]] SumBlock strips_to_bytes(const SumBlock& block,
                                                         const ByteOperand& residual,
                                                         const ByteRounding& rounding, uint8_t* out,
                                                         size_t out_stride) {
  return for_each_strip<V>(block, [&](const auto& strip, size_t column) {
    const auto run = [&]<bool kHasBias, bool kHasResidual>() {
      strip_to_bytes<V, kAreFloats, kHasBias, kHasResidual>(strip, block, residual, rounding,
                                                            column, out, out_stride);
    };
    if (residual.data) return run.template operator()<true, true>();
    // The bias is usually among the integer sums.
    if (strip.has_bias()) return run.template operator()<true, false>();
    run.template operator()<false, false>();
  });
}

template <class V>
void sums_to_bytes_by_strip(const SumBlock& block, const ByteOperand& residual,
                            const ByteRounding& rounding, uint8_t* out, size_t out_stride) {
  const SumBlock rest =
      (block.are_floats ? strips_to_bytes<V, true>
                        : strips_to_bytes<V, false>)(block, residual, rounding, out, out_stride);
  if (rest.columns == 0) return;
  const size_t done = block.columns - rest.columns;
  kernels::sums_to_bytes<V>(rest,
                            {residual.data ? residual.data + done : nullptr, 1, residual.coding},
                            rounding, out + done, out_stride);
}

template <class V>
[[gnu::flatten]] void sums_to_floats_by_strip(const SumBlock& arguments, const Finish& last_steps,
                                              size_t residual_stride, float* out,
                                              size_t out_stride) {
  const SumBlock block = arguments;
  Finish finish = last_steps;
  const SumBlock rest =
      for_each_strip<V>(block, [&]<size_t kVectors>(Strip<V, kVectors> strip, size_t column) {
        for (size_t row = 0; row < block.rows; ++row) {
          Register x[kVectors];
          block.are_floats ? strip.template read<true>(x, block.stride)
                           : strip.template read<false>(x, block.stride);
          for (size_t v = 0; v < kVectors && block.row_scales; ++v) x[v] *= block.row_scales[row];
          for (size_t v = 0; v < kVectors; ++v) x[v] *= strip.scales[v];
          for (size_t v = 0; v < kVectors; ++v) x[v] += strip.biases[v];
          if (finish.residual) {
            const float* added = finish.residual + row * residual_stride + column;
            for (size_t v = 0; v < kVectors; ++v) x[v] += V::load(added + 4 * v);
          }
          if (finish.clamps) V::template clamp_each<kVectors>(x, finish.low, finish.high);
          store_row<kVectors>(out + row * out_stride + column, x);
        }
      });
  if (rest.columns == 0) return;
  const size_t done = block.columns - rest.columns;
  if (finish.residual) finish.residual += done;
  kernels::sums_to_floats<V>(rest, finish, residual_stride, out + done, out_stride);
}

}  // namespace twinfer::engine
