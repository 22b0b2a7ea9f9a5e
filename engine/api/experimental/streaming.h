// For hosts that have no files or threads. Experimental: this may change in any release.
#pragma once

#include "engine/api/twinfer.h"

namespace twinfer::experimental {

/// Gives a file of external data that SessionOptions::external_files lacks, or throws.
using OpenExternal = std::function<ExternalFile(const std::string& location)>;

/// Loads a model of `size` bytes piece by piece, so that the engine's memory never holds the whole
/// file. `read` is not called after this returns.
Session load_streaming(const Runtime& runtime, std::uint64_t size, const ReadBytes& read,
                       const SessionOptions& options = {}, const OpenExternal& open_external = {});

/// The same for a model to be quantized.
Quantizer quantizer_streaming(const Runtime& runtime, std::uint64_t size, const ReadBytes& read,
                              const SessionOptions& options = {},
                              const OpenExternal& open_external = {});

/// Works through a manager's queue on this thread for about so long, and at least one step. True if
/// requests are left. Without threads, only this and waiting for an event make progress.
bool work(const HostManager& manager, double milliseconds);

}  // namespace twinfer::experimental
