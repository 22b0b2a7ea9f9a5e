// For hosts that have no files or threads. Experimental: this may change in any release.
#pragma once

#include <memory>
#include "engine/api/twinfer.h"

namespace twinfer::experimental {

using engine::ByteSource;

/// Loads a model piece by piece, so that the engine's memory never holds the whole file. It is not
/// read after this returns.
Session load_streaming(const Runtime& runtime, const ByteSource& model,
                       const SessionOptions& options = {});

/// The same for a model to be quantized.
Quantizer quantizer_streaming(const Runtime& runtime, const ByteSource& model,
                              const SessionOptions& options = {});

/// A run that its caller drives a slice at a time, so that an event loop can turn in between.
/// Destroying it before it has ended cancels it, and leaves the bindings as a failure does.
class PausableRun {
 public:
  /// The bindings must outlive it, and are left alone meanwhile.
  PausableRun(const Session& session, Bindings& bindings, const RunOptions& options = {});
  PausableRun(const PausableRun&) = delete;
  PausableRun& operator=(const PausableRun&) = delete;
  ~PausableRun();

  /// Works for about so long, to the end of a node. True once the outputs are bound. Call it no
  /// more after that, or after it has thrown.
  bool work(double milliseconds);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinfer::experimental
