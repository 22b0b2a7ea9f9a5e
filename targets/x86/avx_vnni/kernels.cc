#include <immintrin.h>

#include "engine/backends/cpu/kernels/make_decoder_tables.h"
#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

struct Avx2 : kernels::Vector<Avx2, 8> {};

struct Vnni : kernels::Products<Vnni, Avx2> {
  static constexpr auto kInput = IntegerProducts::Input::unsigned_bytes;
  static constexpr size_t kStepDepth = 4;
  static constexpr size_t kLaneDepth = 4;
  // 12 sums + 2 weights + 1 input, of 16 registers.
  static constexpr size_t kTileGroups = 6;
  static constexpr size_t kTileVectors = 2;
  static constexpr size_t kStepsAtOnce = 2;
  static constexpr size_t kNibbleParts = 2;
  static constexpr size_t kNibbleRows = 4;

  /// With the intrinsic, GCC 12 copies each sum to another register and back. Without the prefix,
  /// this would be the AVX-512 instruction of the same name.
  static Sums dot(Sums sums, Sums unsigned_bytes, Sums signed_bytes) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(unsigned_bytes), "x"(signed_bytes));
    return sums;
  }
  static Sums dot_nibbles(Sums sums, Sums x, Sums w) { return dot(sums, w, x); }
};

}  // namespace

constinit const IntegerProducts kAvxVnni = kernels::make_integer_products<Vnni>();
constinit const NibbleProducts kAvxVnniNibbles = kernels::make_nibble_products<Vnni>();

}  // namespace twinfer::engine
