// One pass of Stockham's fast Fourier transform, with a signal in each lane.
#pragma once

#include "engine/backends/cpu/kernels/vector.h"

namespace twinfer::engine::kernels {

template <class V>
struct ComplexVector {
  static ComplexVector load(const float* from) {
    return {V::load(from), V::load(from + kMostLanes)};
  }
  void store(float* to) const {
    V::store(to, real);
    V::store(to + kMostLanes, imaginary);
  }
  ComplexVector operator+(const ComplexVector& x) const {
    return {real + x.real, imaginary + x.imaginary};
  }
  ComplexVector operator-(const ComplexVector& x) const {
    return {real - x.real, imaginary - x.imaginary};
  }
  [[nodiscard]] ComplexVector turned(const float* root) const {
    return {real * root[0] - imaginary * root[1], real * root[1] + imaginary * root[0]};
  }

  Float<V> real;
  Float<V> imaginary;
};

template <class V>
void fourier_pass(const FourierPass& arguments) {
  using Complex = ComplexVector<V>;
  constexpr size_t kElement = 2 * kMostLanes;
  const FourierPass pass = arguments;
  const size_t part_stride = pass.stride * kElement;
  const size_t out_stride = pass.done * part_stride;
  for (size_t k = 0; k < pass.done; ++k) {
    for (size_t r = 0; r < pass.stride * kElement; r += kElement) {
      for (size_t lane = 0; lane < pass.signals; lane += V::kLanes) {
        const float* const from = pass.in + k * pass.radix * part_stride + r + lane;
        float* const to = pass.out + k * part_stride + r + lane;
        const auto part = [&](size_t i) __attribute__((always_inline)) {
          return Complex::load(from + i * part_stride).turned(pass.roots + 2 * i * k * pass.stride);
        };
        const Complex first = Complex::load(from);
        if (pass.radix == 4) {
          const Complex even[] = {first + part(2), first - part(2)};
          const Complex odd[] = {part(1) + part(3), part(1) - part(3)};
          const Complex quarter{odd[1].imaginary, -odd[1].real};
          (even[0] + odd[0]).store(to);
          (even[1] + quarter).store(to + out_stride);
          (even[0] - odd[0]).store(to + 2 * out_stride);
          (even[1] - quarter).store(to + 3 * out_stride);
          continue;
        }
        Complex parts[kLargestKernelRadix];
#pragma GCC unroll 1
        for (size_t i = 1; i < pass.radix; ++i) parts[i] = part(i);
#pragma GCC unroll 1
        for (size_t bin = 0; bin < pass.radix; ++bin) {
          Complex sum = first;
#pragma GCC unroll 1
          for (size_t i = 1, turn = 0; i < pass.radix; ++i) {
            turn += turn + bin < pass.radix ? bin : bin - pass.radix;
            sum = sum + parts[i].turned(pass.roots + 2 * turn * pass.done * pass.stride);
          }
          sum.store(to + bin * out_stride);
        }
      }
    }
  }
}

}  // namespace twinfer::engine::kernels
