#include <immintrin.h>

#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

template <bool kFuses>
struct Avx2 : kernels::Vector<Avx2<kFuses>, 8> {
  // 12 sums + 2 weights + 1 input + 1 unfused product, of 16 registers.
  static constexpr size_t kTileRows = 6;
  static constexpr size_t kTileVectors = 2;
  static constexpr size_t kDepthBlock = 512;
  static constexpr size_t kDepthwisePixels = 8;

  static __m256i first(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }
  static __m256 load_first(const float* from, size_t count, __m256 fill) {
    return _mm256_blendv_ps(fill, _mm256_maskload_ps(from, first(count)),
                            _mm256_castsi256_ps(first(count)));
  }

  static __m256 mul_add(__m256 a, __m256 b, __m256 c) {
    return kFuses ? _mm256_fmadd_ps(a, b, c) : a * b + c;
  }
  static __m256 at_least(__m256 x, __m256 low) { return _mm256_max_ps(low, x); }
  static __m256 at_most(__m256 x, __m256 high) { return _mm256_min_ps(high, x); }
};

constexpr KernelTable kFused = kernels::make_table<Avx2<true>>();
constexpr KernelTable kUnfused = kernels::make_table<Avx2<false>>();

}  // namespace

constinit const InstructionSet kAvx2{"avx2", &kFused, &kUnfused};

}  // namespace twinfer::engine
