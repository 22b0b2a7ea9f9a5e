#pragma once

#include <cstdint>

namespace twinfer::engine {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing. A host that
/// was built with -ffast-math flushes subnormals, which would change results.
class IeeeMode {
 public:
  IeeeMode();
  IeeeMode(const IeeeMode&) = delete;
  IeeeMode& operator=(const IeeeMode&) = delete;
  ~IeeeMode();

 private:
  uint64_t saved_;
};

}  // namespace twinfer::engine
