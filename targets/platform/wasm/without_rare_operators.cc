// A lite module links this first, so the linker never takes the engine's own definitions, nor the
// code that they lead to.
#include "engine/backends/cpu/layers.h"
#include "engine/ops/catalog.h"

namespace twinfer::engine {

std::span<const OperatorFamily> rare_operator_families() { return {}; }

std::unique_ptr<Layer> make_rare_layer(const Node& /*node*/, const Cpu& /*cpu*/) { return nullptr; }

}  // namespace twinfer::engine
