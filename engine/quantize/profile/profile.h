// A model's statistics, and their file. docs/quantization.md describes the format.
#pragma once

#include <map>
#include <string>

#include "engine/quantize/profile/statistics.h"

namespace twinfer::engine::quant {

struct Profile {
  std::string model_hash;
  uint64_t samples = 0;
  /// By the names that the source model gives the values.
  std::map<std::string, ValueStatistics> values;
};

std::string to_text(const Profile& profile);
/// Throws, with the line, unless the text is whole and agrees with itself.
Profile parse_profile(std::string_view text);

}  // namespace twinfer::engine::quant
