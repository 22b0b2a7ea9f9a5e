#include "targets/instruction_sets.h"
#include "targets/platform/instruction_set_choice.h"

namespace twinfer::engine {

std::vector<const InstructionSet*> choose_instruction_sets() {
  static const InstructionSet kSimd128{"simd128",
                                       nullptr,
                                       &kSimd128Floats,
                                       &kSimd128Quantized,
                                       &kSimd128Products,
                                       TWINFER_IS_LITE ? nullptr : &kSimd128Decoder,
                                       TWINFER_IS_LITE ? nullptr : &kSimd128Nibbles,
                                       TWINFER_IS_LITE ? nullptr : &kEmulatedHalfAndFused};
  return {&kSimd128};
}

}  // namespace twinfer::engine
