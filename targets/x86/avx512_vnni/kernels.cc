#include <immintrin.h>

#include "engine/backends/cpu/kernels/make_decoder_tables.h"
#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

struct Avx512 : kernels::Vector<Avx512, 16> {};

struct Vnni : kernels::Products<Vnni, Avx512> {
  static constexpr auto kInput = IntegerProducts::Input::unsigned_bytes;
  static constexpr size_t kStepDepth = 4;
  static constexpr size_t kLaneDepth = 4;
  // 24 sums + 4 weights + 1 input, of 32 registers.
  static constexpr size_t kTileGroups = 6;
  static constexpr size_t kTileVectors = 4;
  static constexpr size_t kNibbleParts = 2;
  static constexpr size_t kNibbleRows = 4;

  /// With the intrinsic, GCC 12 copies each sum to another register and back.
  static Sums dot(Sums sums, Sums unsigned_bytes, Sums signed_bytes) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(unsigned_bytes), "v"(signed_bytes));
    return sums;
  }
  static Sums dot_nibbles(Sums sums, Sums x, Sums w) { return dot(sums, w, x); }
};

}  // namespace

constinit const IntegerProducts kAvx512Vnni = kernels::make_integer_products<Vnni>();
constinit const NibbleProducts kAvx512VnniNibbles = kernels::make_nibble_products<Vnni>();

}  // namespace twinfer::engine
