#include "engine/backends/cpu/kernels/make_decoder_tables.h"
#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "targets/arm/neon_dot/products.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

struct Neon : kernels::Vector<Neon, 4> {};

}  // namespace

constinit const IntegerProducts kNeonDot = kernels::make_integer_products<DotProducts<Neon>>();
constinit const NibbleProducts kNeonDotNibbles = kernels::make_nibble_products<DotProducts<Neon>>();

}  // namespace twinfer::engine
