// A lite module links this first, so the linker never takes the engine's own definitions, nor the
// code that they lead to.
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/catalog.h"

namespace twinfer::engine {

std::span<const OperatorFamily> rare_operator_families() { return {}; }

std::span<const Operator> rare_fused_operators() { return {}; }

void fuse_caches(Graph& /*graph*/) { decline({"a decoder's cache is not supported"}); }

std::unique_ptr<Layer> make_rare_layer(const Node& /*node*/, const Cpu& /*cpu*/) { return nullptr; }

}  // namespace twinfer::engine
