// The way from a caller's file, bytes or reader to a stored model. Not for users.
#pragma once

#include "engine/api/access.h"
#include "engine/api/experimental/streaming.h"

namespace twinfer::engine {

/// A model's bytes, and its path if it has one.
struct ModelSource {
  ByteSource bytes;
  const std::string* path = nullptr;
  /// Told of a file of external data each time that it is opened.
  std::function<void(std::string_view location, uint64_t size)> on_external;
};

ModelSource source_of(const twinfer::Runtime& runtime, const std::string& path);
ModelSource source_of(std::span<const std::byte> model);

/// Reads a model, and hands it to `use`, in IEEE mode and within the options' limits, while its
/// weights can still be read. An `allocator` stands in for the memory limit.
void with_model(const twinfer::Runtime& runtime, const ModelSource& source,
                const SessionOptions& options, FunctionRef<void(StoredModel&)> use,
                const std::shared_ptr<Allocator>& allocator = nullptr);

/// Checks the options, fills in their defaults, and drops what only loading needs.
SessionOptions resolved(const twinfer::Runtime& runtime, SessionOptions options);

Session load_session(const twinfer::Runtime& runtime, const ModelSource& source,
                     const SessionOptions& options);

}  // namespace twinfer::engine
