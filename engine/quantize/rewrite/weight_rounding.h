// Rounds one row of weights to int8.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace twinfer::engine::quant {

/// To multiples of `scale`, from -127 to 127. Neighbouring pixels are alike, so within each kernel
/// of `taps` weights, it rounds some the other way where that makes their errors cancel. It leaves
/// the errors in place of the weights.
void round_to_int8(std::span<float> weights, size_t taps, float scale, int8_t* integers);

/// Without VNNI, x86 adds the products of two neighbouring weights in 16 bits, and onnxruntime lets
/// that sum saturate. It cannot if the two add up to no more than 128, since 255 * 128 < 2^15.
class BytePairs {
 public:
  /// Of a row of `depth` weights. Kernels read it tap by tap, with the channels innermost.
  BytePairs(size_t depth, size_t taps);

  [[nodiscard]] double largest_sum(std::span<const float> weights) const;
  /// Mends the few pairs that rounding has carried past 128, and their `errors`.
  void limit(int8_t* integers, std::span<float> errors, float scale) const;

 private:
  std::vector<std::pair<size_t, size_t>> places_;
};

}  // namespace twinfer::engine::quant
