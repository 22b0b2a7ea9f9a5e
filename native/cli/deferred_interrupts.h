#pragma once

namespace twinfer::cli {

/// While any of these lives, Ctrl-C, a hang-up and `kill` wait. They end the process when the last
/// one is destroyed, so that destructors can clean up first. For the main thread only.
class DeferredInterrupts {
 public:
  DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;
  ~DeferredInterrupts();

  /// Unwinds the stack if a signal is waiting.
  static void throw_if_any();
};

}  // namespace twinfer::cli
