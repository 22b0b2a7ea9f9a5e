// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <string_view>

namespace twinfer {

/// How a multiply-add rounds. Every target gives the same bits in the same arithmetic.
enum class Arithmetic {
  fused,    // Once.
  unfused,  // Twice. Every target has it.
  half,     // As `fused`, but to float16 in dense products and convolutions. Every target has it.
};

constexpr std::string_view name_of(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::half) return "half";
  return arithmetic == Arithmetic::fused ? "fused" : "unfused";
}

}  // namespace twinfer
