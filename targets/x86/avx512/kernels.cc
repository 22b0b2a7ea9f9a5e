#include <immintrin.h>

#include "engine/backends/cpu/kernels/make_decoder_tables.h"
#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

template <bool kFuses>
struct Avx512 : kernels::Vector<Avx512<kFuses>, 16> {
  // 24 sums + 4 weights + 1 input + 1 unfused product, of 32 registers.
  static constexpr size_t kTileRows = 6;
  static constexpr size_t kTileVectors = 4;
  static constexpr size_t kDepthwisePixels = 8;

  static __mmask16 first(size_t count) { return static_cast<__mmask16>((1U << count) - 1); }
  static __m512 load_first(const float* from, size_t count, __m512 fill) {
    return _mm512_mask_loadu_ps(fill, first(count), from);
  }
  static void store_first(float* to, size_t count, __m512 x) {
    _mm512_mask_storeu_ps(to, first(count), x);
  }

  using Bits = typename kernels::Vector<Avx512, 16>::Bits;
  static Bits load_first_bytes(const uint8_t* from, size_t count) {
    return Bits(_mm512_maskz_cvtepu8_epi32(first(16), _mm_maskz_loadu_epi8(first(count), from)));
  }
  static Bits load_bytes(const uint8_t* from) { return load_first_bytes(from, 16); }
  static void store_first_bytes(uint8_t* to, size_t count, Bits x) {
    _mm_mask_storeu_epi8(to, first(count), _mm512_maskz_cvtepi32_epi8(first(16), __m512i(x)));
  }
  static void store_bytes(uint8_t* to, Bits x) {
    _mm_storeu_epi8(to, _mm512_maskz_cvtepi32_epi8(first(16), __m512i(x)));
  }
  /// Packing works within each quarter of a register, so the last step puts the order right.
  static Bits narrow(Bits a, Bits b, Bits c, Bits d) {
    const __m512i bytes = _mm512_packus_epi16(_mm512_packs_epi32(__m512i(a), __m512i(b)),
                                              _mm512_packs_epi32(__m512i(c), __m512i(d)));
    const Bits order{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return Bits(_mm512_maskz_permutexvar_epi32(first(16), __m512i(order), bytes));
  }
  /// As 16-bit words, the table is four registers. A byte's top 7 bits choose the word.
  static size_t look_up_vectors(const uint8_t* in, const uint8_t* table, uint8_t* out,
                                size_t count) {
    __m512i quarters[4];
    for (size_t i = 0; i < 4; ++i) quarters[i] = _mm512_loadu_si512(table + 64 * i);
    const auto holds = [](__m512i x, int16_t bit) {
      return _mm512_test_epi16_mask(x, _mm512_set1_epi16(bit));
    };
    size_t at = 0;
    for (; at + 32 <= count; at += 32) {
      const __m512i x = _mm512_cvtepu8_epi16(_mm256_loadu_epi8(in + at));
      const __m512i index = _mm512_srli_epi16(x, 1);
      const __m512i pair = _mm512_mask_blend_epi16(
          holds(x, 128), _mm512_permutex2var_epi16(quarters[0], index, quarters[1]),
          _mm512_permutex2var_epi16(quarters[2], index, quarters[3]));
      _mm256_storeu_epi8(out + at, _mm512_maskz_cvtepi16_epi8(
                                       ~0U, _mm512_mask_srli_epi16(pair, holds(x, 1), pair, 8)));
    }
    return at;
  }

  static __m512 load_float16(const uint16_t* from) {
    return _mm512_maskz_cvtph_ps(first(16), _mm256_loadu_epi16(from));
  }

  static __m512 mul_add(__m512 a, __m512 b, __m512 c) {
    return kFuses ? _mm512_fmadd_ps(a, b, c) : a * b + c;
  }
  // The plain forms make GCC 12 warn of its own uninitialised variable.
  static __m512 square_root(__m512 x) { return _mm512_maskz_sqrt_ps(first(16), x); }
  static __m512 at_least(__m512 x, __m512 low) { return _mm512_maskz_max_ps(first(16), low, x); }
  static __m512 at_most(__m512 x, __m512 high) { return _mm512_maskz_min_ps(first(16), high, x); }
};

/// The product of bytes saturates for 8-bit weights, so those are widened to 16 bits.
struct Avx512Products : kernels::Products<Avx512Products, Avx512<false>> {
  static constexpr auto kInput = IntegerProducts::Input::words;
  static constexpr size_t kStepDepth = 2;
  static constexpr size_t kLaneDepth = 2;
  // 24 sums + 4 weights + 1 input + 1 product, of 32 registers.
  static constexpr size_t kTileGroups = 6;
  static constexpr size_t kTileVectors = 4;
  static constexpr size_t kNibbleParts = 2;
  static constexpr size_t kNibbleRows = 4;

  static Sums load_widened(const uint8_t* from) {
    return Sums(_mm512_cvtepu8_epi16(_mm256_loadu_epi8(from)));
  }
  static Sums load_weights(const int8_t* from) {
    return Sums(_mm512_cvtepi8_epi16(_mm256_loadu_epi8(from)));
  }
  static Sums dot(Sums sums, Sums x, Sums w) {
    return sums + Sums(_mm512_madd_epi16(__m512i(x), __m512i(w)));
  }

  static Sums dot_nibbles(Sums sums, Sums x, Sums w) {
    return Sums(_mm512_add_epi16(__m512i(sums), _mm512_maddubs_epi16(__m512i(w), __m512i(x))));
  }
  static Sums widen_nibble_sums(Sums sums) {
    return Sums(_mm512_madd_epi16(__m512i(sums), _mm512_set1_epi16(1)));
  }
};

struct Avx512ByteProducts : kernels::Products<Avx512ByteProducts, Avx512<false>> {
  static constexpr auto kInput = IntegerProducts::Input::unsigned_bytes;
  static constexpr bool kMaySaturate = true;
  static constexpr size_t kStepDepth = 4;
  static constexpr size_t kLaneDepth = 4;
  // 24 sums + 4 weights + 1 input + 1 product + the ones, of 32 registers.
  static constexpr size_t kTileGroups = 6;
  static constexpr size_t kTileVectors = 4;

  static Sums dot(Sums sums, Sums x, Sums w) {
    return Avx512Products::dot(sums, Sums(_mm512_maddubs_epi16(__m512i(x), __m512i(w))),
                               Sums(_mm512_set1_epi16(1)));
  }
};

constexpr KernelTable kFused = kernels::make_table<Avx512<true>>();
constexpr KernelTable kUnfused = kernels::make_table<Avx512<false>>();
constexpr DecoderKernels kDecoder = kernels::make_decoder_kernels<Avx512<true>>();
constexpr NibbleProducts kNibbles = kernels::make_nibble_products<Avx512Products>();
constexpr QuantizedKernels kQuantized = kernels::make_quantized_kernels<Avx512<false>>();
constexpr IntegerProducts kBytes = kernels::make_integer_products<Avx512ByteProducts>();
constexpr IntegerProducts kProducts = kernels::make_integer_products<Avx512Products>(&kBytes);

}  // namespace

constinit const InstructionSet kAvx512{"avx512",   &kFused,   &kUnfused, &kQuantized,
                                       &kProducts, &kDecoder, &kNibbles, &kAvx2Half};

}  // namespace twinfer::engine
