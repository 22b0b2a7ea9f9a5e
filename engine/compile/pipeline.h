// The order of the passes, for loading, preparing and checking a model.
#pragma once

#include "engine/backends/backend.h"
#include "engine/onnx/model_reader.h"

namespace twinfer::engine {

/// Runs the passes, and gives the nodes to the backends.
void optimize(Graph& graph, bool is_prepared, std::span<const ActiveBackend> backends);

/// The model after its backend-neutral passes, as a file.
std::vector<std::byte> prepare(StoredModel model);

/// Everything in a model that cannot run. It reads no weight that is large or outside the model.
std::vector<Unsupported> find_unsupported(StoredModel model);

}  // namespace twinfer::engine
