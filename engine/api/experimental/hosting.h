// For hosts that have an event loop and a heap of their own. Experimental: this may change in any
// release.
#pragma once

#include "engine/api/experimental/streaming.h"

namespace twinfer::experimental {

/// Neither may throw, or call twinfer.
struct RunHooks {
  /// Gives memory for an output of a megabyte or more, aligned to its elements, which must outlive
  /// the bindings. Null leaves it to the run. It is called on the run's thread.
  std::function<std::byte*(std::size_t bytes)> allocate_output;
  /// Called once the event has fired, by the thread that fired it.
  std::function<void()> on_end;
};

/// Session::submit, with hooks.
Event submit(const Session& session, Bindings bindings, const RunOptions& options, RunHooks hooks);

/// A model's file as Runtime::load_file opens it, with the external data beside it.
ByteSource open_file(const Runtime& runtime, const std::string& path);

}  // namespace twinfer::experimental
