#include "engine/quantize/profile/statistics.h"

#include <cmath>
#include <numeric>

#include "engine/ops/rules.h"

namespace twinfer::engine::quant {

Histogram::Layout::Layout(float min, float max)
    : exponent(std::numeric_limits<float>::min_exponent) {
  const auto bin_of = [&](float x) { return std::floor(std::ldexp(double{x}, -exponent)); };
  const float low = std::min(min, 0.F);
  const float high = std::max(max, 0.F);
  while (bin_of(high) - bin_of(low) >= kMostBins) ++exponent;
  first = static_cast<int64_t>(bin_of(low));
  bins = static_cast<size_t>(bin_of(high) - bin_of(low)) + 1;
}

uint64_t Histogram::total() const { return std::accumulate(counts.begin(), counts.end(), zeros); }

void Recorder::record(const TensorView& tensor) {
  if (tensor.size() == 0) return;
  record_channels(tensor);
  widen_histogram();

  const Histogram::Layout layout = histogram_.layout();
  const double bins_per_unit = std::ldexp(1.0, -layout.exponent);
  const auto zero_bin = static_cast<double>(-layout.first);
  uint64_t* counts = histogram_.counts.data();
  uint64_t zeros = 0;
  for (const float x : std::span(tensor.as<const float>(), tensor.size())) {
    if (!std::isfinite(x)) {
      ++non_finite_;
      continue;
    }
    zeros += x == 0;
    ++counts[static_cast<int32_t>(x * bins_per_unit + zero_bin)];
  }
  counts[-layout.first] -= zeros;
  histogram_.zeros += zeros;
}

void Recorder::record_channels(const TensorView& tensor) {
  const size_t rank = tensor.shape.size();
  const size_t axis = axis_ == ChannelAxis::last ? rank - 1 : 1;
  const bool has_axis = axis_ != ChannelAxis::none && axis < rank;
  const AxisSplit split(tensor.shape, has_axis ? axis : 0, has_axis ? axis + 1 : 0);
  // A run may fail later on for having the wrong number of channels.
  channels_.resize(std::max(channels_.size(), split.length));

  const float* x = tensor.as<float>();
  for (size_t outer = 0; outer < split.outer; ++outer) {
    for (Moments& channel : std::span(channels_).first(split.length)) {
      Moments moments = channel;
      for (const float* end = x + split.inner; x != end; ++x) {
        if (!std::isfinite(*x)) continue;
        moments.min = std::min(moments.min, *x);
        moments.max = std::max(moments.max, *x);
        moments.sum += *x;
        moments.squares += double{*x} * *x;
      }
      channel = moments;
    }
  }
}

void Recorder::widen_histogram() {
  Moments all;
  for (const Moments& channel : channels_) {
    all.min = std::min(all.min, channel.min);
    all.max = std::max(all.max, channel.max);
  }
  if (all.min > all.max) return;

  const Histogram::Layout before = histogram_.layout();
  const Histogram::Layout after(all.min, all.max);
  const int shift = std::min(after.exponent - before.exponent, 62);
  std::vector<uint64_t> counts(after.bins);
  for (size_t i = 0; i < before.bins; ++i) {
    const int64_t bin = (before.first + static_cast<int64_t>(i)) >> shift;
    counts[static_cast<size_t>(bin - after.first)] += histogram_.counts[i];
  }
  histogram_ = {all.min, all.max, histogram_.zeros, std::move(counts)};
}

ValueStatistics Recorder::statistics() const {
  ValueStatistics result{histogram_, non_finite_};
  if (axis_ == ChannelAxis::none || non_finite_ > 0 || channels_.empty()) return result;
  result.axis = axis_;
  const double count =
      static_cast<double>(histogram_.total()) / static_cast<double>(channels_.size());
  for (const Moments& channel : channels_) {
    const double mean = std::clamp<double>(channel.sum / count, channel.min, channel.max);
    const double variance = std::max(channel.squares / count - mean * mean, 0.0);
    result.channels.push_back({channel.min, channel.max, static_cast<float>(mean),
                               static_cast<float>(std::sqrt(variance))});
  }
  return result;
}

}  // namespace twinfer::engine::quant
