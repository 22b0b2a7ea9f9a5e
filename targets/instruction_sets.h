// The tables that each instruction set's folder exports. A build has only some of them.
#pragma once

#include "engine/backends/cpu/kernels/kernel_table.h"

namespace twinfer::engine {

// NOLINTBEGIN(bugprone-dynamic-static-initializers): each is constinit.
extern const InstructionSet kAvx512;
extern const InstructionSet kAvx2;
extern const InstructionSet kNeon;
extern const InstructionSet kPortable;

// A wasm module links only those that it chooses.
extern const KernelTable kSimd128Floats;
extern const KernelTable kRelaxedFloats;
extern const QuantizedKernels kSimd128Quantized;
extern const IntegerProducts kSimd128Products;
extern const IntegerProducts kRelaxedProducts;
extern const DecoderKernels kSimd128Decoder;
extern const DecoderKernels kRelaxedDecoder;
extern const NibbleProducts kSimd128Nibbles;
extern const NibbleProducts kRelaxedNibbles;

// These replace the integer products of the sets above.
extern const IntegerProducts kAvx512Vnni;
extern const IntegerProducts kAvxVnni;
extern const IntegerProducts kNeonDot;
extern const IntegerProducts kNeonI8mm;
extern const NibbleProducts kAvx512VnniNibbles;
extern const NibbleProducts kAvxVnniNibbles;
extern const NibbleProducts kNeonDotNibbles;
/// An engine may compute it in several ways, so each must first prove exact.
extern const IntegerProducts kRelaxedDot;
extern const IntegerProducts kRelaxedPairs;
// NOLINTEND(bugprone-dynamic-static-initializers)

}  // namespace twinfer::engine
