// The tables that each instruction set's folder exports. A build has only some of them.
#pragma once

#include "engine/backends/cpu/kernels/half_kernel_table.h"
#include "engine/backends/cpu/kernels/quantized_kernel_table.h"

namespace twinfer::engine {

// NOLINTBEGIN(bugprone-dynamic-static-initializers): each is constinit.
extern const InstructionSet kAvx512;
extern const InstructionSet kAvx2;
extern const InstructionSet kNeon;
/// It needs `sdot` and float16 arithmetic too. Its float kernels suit a core with four vector
/// pipes.
extern const InstructionSet kNeonWithI8mm;
/// For cores that run in order. The second needs `sdot` and float16 arithmetic.
extern const InstructionSet kNeonA53;
extern const InstructionSet kNeonA55;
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
extern const IntegerProducts kNeonDotA55;
extern const IntegerProducts kNeonI8mm;
extern const DotDepthwiseKernels kNeonDotDepthwise;
extern const NibbleProducts kAvx512VnniNibbles;
extern const NibbleProducts kAvxVnniNibbles;
extern const NibbleProducts kNeonDotNibbles;
/// An engine may compute it in several ways, so each must first prove exact.
extern const IntegerProducts kRelaxedDot;
extern const IntegerProducts kRelaxedPairs;

// Half arithmetic. Only the first two have hardware for it.
extern const HalfKernels kNeonHalf;
extern const HalfKernels kNeonHalfA55;
extern const HalfKernels kAvx2Half;
extern const HalfKernels kEmulatedHalf;
/// For a set that has no fused multiply-add either.
extern const HalfKernels kEmulatedHalfAndFused;
// NOLINTEND(bugprone-dynamic-static-initializers)

}  // namespace twinfer::engine
