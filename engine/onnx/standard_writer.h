// Writes ONNX that any runtime reads.
#pragma once

#include "engine/core/byte_source.h"
#include "engine/graph/graph.h"

namespace twinfer::engine {

/// What a file says besides its graph: imports, producer, description and metadata.
struct ModelHeader {
  std::string message;  // A ModelProto, whose graph has only its name and description.
};

ModelHeader read_header(const ByteSource& source);

/// Every node must have the inputs and attributes that `opset` gives its operator. Values and nodes
/// keep their names, unless those clash. Equal constants are written once. Throws if the file is
/// over 2 GiB.
std::vector<std::byte> write_standard_model(const Graph& graph, int opset,
                                            const ModelHeader& header);

}  // namespace twinfer::engine
