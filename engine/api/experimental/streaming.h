// For hosts that have no files or threads. Experimental: this may change in any release.
#pragma once

#include <memory>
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
