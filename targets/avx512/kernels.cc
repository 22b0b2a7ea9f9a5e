#include <immintrin.h>

#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

template <bool kFuses>
struct Avx512 : kernels::Vector<Avx512<kFuses>, 16> {
  // 24 sums + 4 weights + 1 input + 1 unfused product, of 32 registers.
  static constexpr size_t kTileRows = 6;
  static constexpr size_t kTileVectors = 4;
  static constexpr size_t kDepthBlock = 512;  // 128 KB of weights.
  static constexpr size_t kDepthwisePixels = 8;

  static __mmask16 first(size_t count) { return static_cast<__mmask16>((1U << count) - 1); }
  static __m512 load_first(const float* from, size_t count, __m512 fill) {
    return _mm512_mask_loadu_ps(fill, first(count), from);
  }
  static void store_first(float* to, size_t count, __m512 x) {
    _mm512_mask_storeu_ps(to, first(count), x);
  }

  static __m512 mul_add(__m512 a, __m512 b, __m512 c) {
    return kFuses ? _mm512_fmadd_ps(a, b, c) : a * b + c;
  }
  // The plain forms make GCC 12 warn of its own uninitialised variable.
  static __m512 at_least(__m512 x, __m512 low) { return _mm512_maskz_max_ps(first(16), low, x); }
  static __m512 at_most(__m512 x, __m512 high) { return _mm512_maskz_min_ps(first(16), high, x); }
};

constexpr KernelTable kFused = kernels::make_table<Avx512<true>>();
constexpr KernelTable kUnfused = kernels::make_table<Avx512<false>>();

}  // namespace

constinit const InstructionSet kAvx512{"avx512", &kFused, &kUnfused};

}  // namespace twinfer::engine
