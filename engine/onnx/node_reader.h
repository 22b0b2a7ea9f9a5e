#pragma once

#include "engine/onnx/tensor_reader.h"
#include "onnx-ml.pb.h"

namespace twinfer::engine {

/// A NodeProto whose attributes are still in the file.
struct StoredNode {
  StoredNode(MessageWalker& walker, ByteRange range);

  /// Its own name, or its first output's.
  [[nodiscard]] const std::string& name() const;

  onnx::NodeProto proto;
  std::vector<ByteRange> attributes;
};

/// An AttributeProto whose tensor or graph is still in the file.
struct StoredAttribute {
  StoredAttribute(MessageWalker& walker, ByteRange range);

  onnx::AttributeProto proto;
  std::optional<ByteRange> tensor;
  std::optional<ByteRange> graph;
  std::optional<ByteRange> sparse_tensor;
};

bool is_default_domain(const std::string& domain);
/// Such as "Conv" or "com.microsoft.Gelu".
std::string qualified_name(const std::string& domain, const std::string& name);

/// All but the graphs.
Attributes read_attributes(std::span<const StoredAttribute> stored, const TensorReader& tensors);

/// Makes `value` the output of a Constant node.
void read_constant_node(std::span<const StoredAttribute> stored, const TensorReader& tensors,
                        Value& value);

/// Throws for one that the operator does not know. A later opset may have given it a meaning.
void require_known_attributes(const Operator& op, std::span<const StoredAttribute> stored);

/// Turns the attributes that later opsets take as inputs into constants, and checks the arity.
void upgrade_and_check(Node& node, Graph& graph);

}  // namespace twinfer::engine
