// Reads the parts of ONNX that few models have. A lite wasm module declines each of them.
#pragma once

#include "engine/onnx/tensor_reader.h"

namespace onnx {
class TypeProto;
}

namespace twinfer::engine {

struct StoredAttribute;

Tensor read_strings(const onnx::TensorProto& proto, ShapeView shape, Allocator& allocator);

/// Makes `value` a dense constant from a SparseTensorProto, with its name if it has none.
void read_sparse_tensor(ByteRange range, const TensorReader& tensors, Value& value);

/// The same for a Constant node whose attribute holds strings or a sparse tensor.
void read_rare_constant(const StoredAttribute& attribute, const TensorReader& tensors,
                        Value& value);

/// Gives a placeholder the kind and type of a sequence, map or optional. Returns the type that has
/// its shape, if any.
const onnx::TypeProto& read_container_type(const onnx::TypeProto& type, Placeholder& placeholder);

/// Appends the nodes of a FlexAttention, and of its subgraphs, to the graph.
void inline_flex_attention(const Node& node, Graph& graph);

/// Makes a node of opsets 1 to 6 one of opset 7, and appends any nodes that it then needs to the
/// graph. It takes the attributes that it has dealt with out of `stored`.
void upgrade_from_early_opset(Node& node, std::vector<StoredAttribute>& stored, Graph& graph);

}  // namespace twinfer::engine
