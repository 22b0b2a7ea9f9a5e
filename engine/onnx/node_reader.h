#pragma once

#include "engine/graph/graph.h"
#include "engine/onnx/message_walker.h"
#include "onnx-ml.pb.h"

namespace twinfer::engine {

/// A NodeProto whose attributes are still in the file.
struct StoredNode {
  StoredNode(MessageWalker& walker, ByteRange range);

  /// Its own name, or its first output's.
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] bool is_constant() const;
  /// Null if the engine lacks it.
  [[nodiscard]] const Operator* find_operator() const;

  onnx::NodeProto proto;
  std::vector<ByteRange> attributes;
};

bool is_default_domain(const std::string& domain);

Attributes read_attributes(MessageWalker& walker, const StoredNode& node, Allocator& allocator);

/// Makes `value` the output of a Constant node.
void read_constant_node(MessageWalker& walker, const StoredNode& node, Allocator& allocator,
                        Value& value);

/// Turns the attributes that later opsets take as inputs into constants, and checks the arity.
void upgrade_and_check(Node& node, Graph& graph);

}  // namespace twinfer::engine
