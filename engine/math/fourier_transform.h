// The discrete Fourier transform of any length, in O(n log n).
#pragma once

#include "engine/core/tensor.h"

namespace twinfer::engine {

/// Not std::complex, whose product differs between standard libraries.
struct Complex {
  double real = 0;
  double imaginary = 0;

  [[nodiscard]] Complex conjugate() const { return {real, -imaginary}; }
};

/// exp(-2 pi i k / n). It is exact at every quarter turn.
Complex root_of_unity(uint64_t k, uint64_t n);

class FourierTransform {
 public:
  /// `length` is at least 1.
  FourierTransform(int64_t length, Allocator& allocator);

  /// Fill this, and `run` turns it into its spectrum.
  [[nodiscard]] std::span<Complex> signal() const { return {signal_.as<Complex>(), length_}; }
  void run() const;

 private:
  /// Transforms all `padded_` elements of the signal's buffer.
  void run_padded() const;

  size_t length_;
  size_t padded_;
  Tensor signal_;
  Tensor spare_;
  Tensor roots_;
  // Bluestein's algorithm, for a length with a large prime factor, convolves with a chirp.
  Tensor chirp_;
  Tensor chirp_spectrum_;
};

}  // namespace twinfer::engine
