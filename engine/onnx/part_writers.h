// The parts of a file that prepared and standard models write alike.
#pragma once

#include "engine/graph/graph.h"
#include "onnx-ml.pb.h"

namespace twinfer::engine {

void write_tensor(const Tensor& tensor, onnx::TensorProto& proto);
/// Leaves out those that a later one hides.
void write_attributes(const Attributes& attributes, onnx::NodeProto& proto);
void write_placeholder(const Placeholder& placeholder, const std::string& name, ElementType type,
                       onnx::ValueInfoProto& proto);

/// Throws if it is over 2 GiB. `what` is such as "a prepared model".
std::vector<std::byte> serialize(const onnx::ModelProto& model, const char* what);

}  // namespace twinfer::engine
