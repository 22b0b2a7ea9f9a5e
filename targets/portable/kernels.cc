#include "engine/backends/cpu/kernels/make_decoder_tables.h"
#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

/// For any CPU. The compiler maps its vectors to what the baseline has, such as SSE2.
struct Portable : kernels::Vector<Portable, 4> {
  // 8 sums + 2 weights + 1 input + 1 product, of 16 registers.
  static constexpr size_t kTileRows = 4;
  static constexpr size_t kTileVectors = 2;
  static constexpr size_t kDepthwisePixels = 4;
};

struct PortableProducts : kernels::Products<PortableProducts, Portable> {
  static constexpr auto kInput = IntegerProducts::Input::words;
  static constexpr size_t kStepDepth = 2;
  static constexpr size_t kLaneDepth = 2;
  static constexpr size_t kTileGroups = 4;
  static constexpr size_t kTileVectors = 2;
  static constexpr size_t kNibbleParts = 4;
  static constexpr size_t kNibbleRows = 2;

  using Words = kernels::Lanes<int16_t, 8>::Type;

  template <class Byte>
  static Sums widen(const Byte* from) {
    typename kernels::Lanes<Byte, 8>::Type bytes;
    __builtin_memcpy(&bytes, from, sizeof bytes);
    return __builtin_bit_cast(Sums, __builtin_convertvector(bytes, Words));
  }
  static Sums load_widened(const uint8_t* from) { return widen(from); }
  static Sums load_weights(const int8_t* from) { return widen(from); }

  static Sums dot(Sums sums, Sums x, Sums w) {
    const auto high = [](Sums pairs) {
      return __builtin_bit_cast(Sums, __builtin_bit_cast(Portable::Int, pairs) >> 16);
    };
    return sums + high(x << 16) * high(w << 16) + high(x) * high(w);
  }
  static Sums dot_nibbles(Sums sums, Sums x, Sums w) { return dot(sums, x, w); }
};

constexpr KernelTable kUnfused = kernels::make_table<Portable>();
constexpr DecoderKernels kDecoder = kernels::make_decoder_kernels<Portable>();
constexpr NibbleProducts kNibbles = kernels::make_nibble_products<PortableProducts>();
constexpr QuantizedKernels kQuantized = kernels::make_quantized_kernels<Portable>();
constexpr IntegerProducts kProducts = kernels::make_integer_products<PortableProducts>();

}  // namespace

constinit const InstructionSet kPortable{"portable", nullptr,   &kUnfused, &kQuantized,
                                         &kProducts, &kDecoder, &kNibbles, &kEmulatedHalfAndFused};

}  // namespace twinfer::engine
