#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

/// For any CPU. The compiler maps its vectors to what the baseline has, such as SSE2.
struct Portable : kernels::Vector<Portable, 4> {
  // 8 sums + 2 weights + 1 input + 1 product, of 16 registers.
  static constexpr size_t kTileRows = 4;
  static constexpr size_t kTileVectors = 2;
  static constexpr size_t kDepthBlock = 512;
  static constexpr size_t kDepthwisePixels = 4;
};

constexpr KernelTable kUnfused = kernels::make_table<Portable>();

}  // namespace

constinit const InstructionSet kPortable{"portable", nullptr, &kUnfused};

}  // namespace twinfer::engine
