#include <immintrin.h>

#include "engine/backends/cpu/kernels/half_products.h"
#include "engine/backends/cpu/kernels/make_decoder_tables.h"
#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

template <bool kFuses>
struct Avx2 : kernels::Vector<Avx2<kFuses>, 8> {
  // 12 sums + 2 weights + 1 input + 1 unfused product, of 16 registers.
  static constexpr size_t kTileRows = 6;
  static constexpr size_t kTileVectors = 2;
  static constexpr size_t kDepthwisePixels = 8;

  static __m256i first(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }
  static __m256 load_first(const float* from, size_t count, __m256 fill) {
    return _mm256_blendv_ps(fill, _mm256_maskload_ps(from, first(count)),
                            _mm256_castsi256_ps(first(count)));
  }

  using Bits = typename kernels::Vector<Avx2, 8>::Bits;
  static Bits load_bytes(const uint8_t* from) {
    return Bits(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
  }
  static void store_bytes(uint8_t* to, Bits x) {
    const Bits low = x & 255;
    _mm_storeu_si64(to, _mm256_castsi256_si128(__m256i(narrow(low, low, low, low))));
  }
  /// Packing works within each half of a register, so the last step puts the order right.
  static Bits narrow(Bits a, Bits b, Bits c, Bits d) {
    const __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(__m256i(a), __m256i(b)),
                                              _mm256_packs_epi32(__m256i(c), __m256i(d)));
    return Bits(_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }

  /// A shuffle gives 0 for a negative index, as an index becomes in the rows after its own.
  static size_t look_up_vectors(const uint8_t* in, const uint8_t* table, uint8_t* out,
                                size_t count) {
    __m256i rows[16];
    for (size_t i = 0; i < 16; ++i) {
      const auto* row = reinterpret_cast<const __m128i*>(table) + i;
      // Each row holds its difference from the last, so that the rows up to an index add up to it.
      const __m128i last = i % 8 == 0 ? __m128i{} : _mm_loadu_si128(row - 1);
      rows[i] = _mm256_broadcastsi128_si256(_mm_loadu_si128(row) ^ last);
    }
    size_t at = 0;
    for (; at + 32 <= count; at += 32) {
      const __m256i x = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(in + at));
      __m256i index = x & _mm256_set1_epi8(127);
      __m256i halves[2] = {};
      for (size_t i = 0; i < 8; ++i, index = _mm256_sub_epi8(index, _mm256_set1_epi8(16))) {
        for (size_t half = 0; half < 2; ++half)
          halves[half] ^= _mm256_shuffle_epi8(rows[8 * half + i], index);
      }
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + at),
                          _mm256_blendv_epi8(halves[0], halves[1], x));
    }
    return at;
  }

  static __m256 load_float16(const uint16_t* from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  }

  static __m256 mul_add(__m256 a, __m256 b, __m256 c) {
    return kFuses ? _mm256_fmadd_ps(a, b, c) : a * b + c;
  }
  static __m256 square_root(__m256 x) { return _mm256_sqrt_ps(x); }
  static __m256 at_least(__m256 x, __m256 low) { return _mm256_max_ps(low, x); }
  static __m256 at_most(__m256 x, __m256 high) { return _mm256_min_ps(high, x); }
};

/// The product of bytes saturates for 8-bit weights, so those are widened to 16 bits.
struct Avx2Products : kernels::Products<Avx2Products, Avx2<false>> {
  static constexpr auto kInput = IntegerProducts::Input::words;
  static constexpr size_t kStepDepth = 2;
  static constexpr size_t kLaneDepth = 2;
  // 12 sums + 2 weights + 1 input + 1 product, of 16 registers.
  static constexpr size_t kTileGroups = 6;
  static constexpr size_t kTileVectors = 2;
  static constexpr size_t kStepsAtOnce = 4;
  static constexpr size_t kNibbleParts = 2;
  static constexpr size_t kNibbleRows = 4;

  static __m128i load_half(const void* from) {
    return _mm_loadu_si128(static_cast<const __m128i*>(from));
  }
  static Sums load_widened(const uint8_t* from) {
    return Sums(_mm256_cvtepu8_epi16(load_half(from)));
  }
  static Sums load_weights(const int8_t* from) {
    return Sums(_mm256_cvtepi8_epi16(load_half(from)));
  }
  static Sums dot(Sums sums, Sums x, Sums w) {
    sums += Sums(_mm256_madd_epi16(__m256i(x), __m256i(w)));
    // GCC would otherwise add the products of several steps first, and spill.
    asm("" : "+x"(sums));
    return sums;
  }

  static Sums dot_nibbles(Sums sums, Sums x, Sums w) {
    sums = Sums(_mm256_add_epi16(__m256i(sums), _mm256_maddubs_epi16(__m256i(w), __m256i(x))));
    asm("" : "+x"(sums));
    return sums;
  }
  static Sums widen_nibble_sums(Sums sums) {
    return Sums(_mm256_madd_epi16(__m256i(sums), _mm256_set1_epi16(1)));
  }
};

struct Avx2ByteProducts : kernels::Products<Avx2ByteProducts, Avx2<false>> {
  static constexpr auto kInput = IntegerProducts::Input::unsigned_bytes;
  static constexpr bool kMaySaturate = true;
  static constexpr size_t kStepDepth = 4;
  static constexpr size_t kLaneDepth = 4;
  // 10 sums + 2 weights + 1 input + 1 product + the ones, of 16 registers.
  static constexpr size_t kTileGroups = 5;
  static constexpr size_t kTileVectors = 2;
  static constexpr size_t kStepsAtOnce = 2;

  static Sums dot(Sums sums, Sums x, Sums w) {
    return Avx2Products::dot(sums, Sums(_mm256_maddubs_epi16(__m256i(x), __m256i(w))),
                             Sums(_mm256_set1_epi16(1)));
  }
};

constexpr KernelTable kFused = kernels::make_table<Avx2<true>>();
constexpr KernelTable kUnfused = kernels::make_table<Avx2<false>>();
constexpr DecoderKernels kDecoder = kernels::make_decoder_kernels<Avx2<true>>();
constexpr NibbleProducts kNibbles = kernels::make_nibble_products<Avx2Products>();
constexpr QuantizedKernels kQuantized = kernels::make_quantized_kernels<Avx2<false>>();
constexpr IntegerProducts kBytes = kernels::make_integer_products<Avx2ByteProducts>();
constexpr IntegerProducts kProducts = kernels::make_integer_products<Avx2Products>(&kBytes);

}  // namespace

constinit const HalfKernels kAvx2Half = kernels::make_emulated_half_kernels<Avx2<false>>();
constinit const InstructionSet kAvx2{"avx2",     &kFused,   &kUnfused, &kQuantized,
                                     &kProducts, &kDecoder, &kNibbles, &kAvx2Half};

}  // namespace twinfer::engine
