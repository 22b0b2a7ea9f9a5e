// The machine that twinfer runs on. Experimental: this may change in any release.
#pragma once

#include "engine/api/twinfer.h"

namespace twinfer::experimental {

struct MachineDescription {
  std::string architecture;  // "x86-64" or "aarch64".
  std::string cpu;           // Of the caller's core. Empty if it is not known.
  /// Those that matter to inference, as Linux names them.
  std::vector<std::string> features;
  int cores = 0;
  /// What a session gets by default.
  int threads = 0;
  Arithmetic arithmetic = Arithmetic::unfused;
};

/// Not in wasm.
MachineDescription describe_machine(const Runtime& runtime);

/// Operations a second, with a multiply-add as two.
struct Peak {
  double floats = 0;
  double integers = 0;  // Of 8 bits.
};

/// Times the matrix kernels of a session's instruction set and arithmetic, on all its threads at
/// once, with their operands in the L1 cache. It takes about a tenth of a second.
Peak measure_peak(const Session& session);

}  // namespace twinfer::experimental
