#pragma once

#include "engine/core/model_metadata.h"
#include "engine/graph/graph.h"

namespace twinfer::engine {

/// An annotated graph with no overridable initializers, as the file that prepared_format.h
/// describes. Throws if that is over 2 GiB.
std::vector<std::byte> write_prepared_model(const Graph& graph, const ModelMetadata& metadata);

}  // namespace twinfer::engine
