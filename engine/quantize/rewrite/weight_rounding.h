// Rounds one row of weights to integers. Each function leaves the errors in place of the weights.
#pragma once

#include <cstdint>
#include <span>

namespace twinfer::engine::quant {

/// To multiples of `scale`, from -127 to 127. Neighbouring pixels are alike, so within each kernel
/// of `taps` weights, it rounds some the other way where that makes their errors cancel.
void round_to_int8(std::span<float> weights, size_t taps, float scale, int8_t* integers);

/// One block, to `(nibble - 8) * scale`, two to a byte with the first in the low bits. Gives the
/// scale, of either sign, with the least squared error when each counts by its importance.
float round_to_4_bits(std::span<float> weights, const double* importances, uint8_t* nibbles);

}  // namespace twinfer::engine::quant
