#include "media/array.h"

#include <algorithm>
#include <cmath>

#include "media/wording.h"

namespace twinfer::media {

std::string Array::title() const { return "output " + list_of({this, 1}); }

std::string list_of(std::span<const Array> arrays) {
  constexpr size_t kMostListed = 8;
  std::string text;
  for (const Array& array : arrays.first(std::min(arrays.size(), kMostListed)))
    text += (text.empty() ? "" : ", ") + in_quotes(array.name) + " " + shape_text(array.shape);
  if (arrays.size() > kMostListed)
    text += " and " + std::to_string(arrays.size() - kMostListed) + " more";
  return arrays.empty() ? "none" : text;
}

void Normalization::require_channels(size_t channels) const {
  for (const size_t count : {mean.size(), deviation.size()}) {
    if (count == 1 || count == channels) continue;
    reject_options("--mean and --std take one number, or one for each channel; the input has " +
                   counted(channels, "channel"));
  }
}

Range range_of(std::span<const float> values) {
  Range range{INFINITY, -INFINITY};
  for (const float value : values) {
    if (std::isfinite(value)) range = {std::min(range.low, value), std::max(range.high, value)};
  }
  return range.low <= range.high ? range : Range{0, 0};
}

float sigmoid(float logit) { return static_cast<float>(1 / (1 + std::exp(-double{logit}))); }

}  // namespace twinfer::media
