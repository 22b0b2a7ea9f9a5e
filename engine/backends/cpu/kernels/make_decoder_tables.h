// Instantiates every kernel for language models, for one target.
#pragma once

#include "engine/backends/cpu/kernels/block_weights.h"
#include "engine/backends/cpu/kernels/few_rows.h"
#include "engine/backends/cpu/kernels/token_mixing.h"

namespace twinfer::engine::kernels {

/// `V` fuses, if the target can.
template <class V>
consteval DecoderKernels make_decoder_kernels() noexcept {
  return {widen_weights<V>,
          {block_row<V, false>, block_row<V, true>},
          {few_rows<V, false>, few_rows<V, true>},
          update_state<V>,
          rotate<V>};
}

template <class P>
consteval NibbleProducts make_nibble_products() noexcept {
  return {P::kNibbleParts / 2, P::kNibbleRows,
          quantize_blocks<P>,  nibble_tiles<P, P::kNibbleRows>,
          nibble_tiles<P, 1>,  nibble_streams<P>};
}

}  // namespace twinfer::engine::kernels
