// A lite module links this first, so the linker never takes the engine's own definitions, nor the
// code that they lead to.
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/passes/lower_block_weights.h"
#include "engine/backends/cpu/passes/passes.h"
#include "engine/core/rare_types.h"
#include "engine/onnx/rare_readers.h"
#include "engine/ops/catalog.h"
#include "engine/ops/control/control_flow.h"
#include "engine/passes/rare_forms.h"

namespace twinfer::engine {
namespace {

/// No user sees this: the files go on to a whole module.
[[noreturn]] void lack() { decline({"it needs a whole module"}); }

}  // namespace

// NOLINTBEGIN(readability-named-parameter): no definition here looks at them.

std::span<const OperatorFamily> rare_operator_families() { return {}; }

std::span<const Operator> rare_fused_operators() { return {}; }

std::vector<TensorInfo> rare_subgraph_inputs(const Node&, const Signature&) { lack(); }

void fuse_caches(Graph&) { lack(); }

void lower_block_weights(Rewriter&, const Node& node, size_t) {
  const Node& dequantize = *node.inputs[1]->producer;
  if (is_packed(dequantize.inputs[0]->info.type) || dequantize.attributes.flag("block_size"))
    lack();
}

bool rewrite_rare_form(Rewriter&, Node& node) {
  if (is_gemm_of_any_rank(node) || scatters_mean(node)) lack();
  return false;
}

bool has_rare_types() { return false; }
double read_rare_element(const TensorView&, size_t) { lack(); }
void write_rare_element(double, const TensorView&, size_t, const Narrowing&) { lack(); }

Sequence::Sequence(Allocator&) { lack(); }
void Sequence::require_length(uint64_t) { lack(); }
void Sequence::append(const Tensor&) { lack(); }
std::span<const Tensor> Sequence::tensors() const { lack(); }
Sequence Sequence::detached(Allocator&) const { lack(); }

Tensor read_strings(const onnx::TensorProto&, ShapeView, Allocator&) { lack(); }
void read_sparse_tensor(ByteRange, const TensorReader&, Value&) { lack(); }
void read_rare_constant(const StoredAttribute&, const TensorReader&, Value&) { lack(); }
const onnx::TypeProto& read_container_type(const onnx::TypeProto&, Placeholder&) { lack(); }
void inline_flex_attention(const Node&, Graph&) { lack(); }
void upgrade_from_early_opset(Node&, std::vector<StoredAttribute>&, Graph&) { lack(); }

std::unique_ptr<Layer> make_rare_layer(const Node&, const Cpu&) { return nullptr; }
// NOLINTEND(readability-named-parameter)

}  // namespace twinfer::engine
