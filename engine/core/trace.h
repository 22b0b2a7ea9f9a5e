#pragma once

#include <string>
#include <vector>
#include "engine/core/locks.h"

namespace twinfer::engine {

/// The steps of any number of runs. Safe from any thread.
class Trace {
 public:
  struct Step {
    std::string_view node;
    std::string_view op;
    std::string_view backend;
    std::string_view shape;
    uint64_t thread;
    double start_ms;
    double duration_ms;
  };

  void record(const Step& step);
  /// In the Trace Event Format that chrome://tracing and Perfetto open.
  [[nodiscard]] std::string chrome_json() const;

 private:
  mutable Mutex mutex_;
  std::string events_;
  std::vector<uint64_t> threads_;  // In the order first seen, which numbers them.
  double origin_ms_ = 0;
};

}  // namespace twinfer::engine
