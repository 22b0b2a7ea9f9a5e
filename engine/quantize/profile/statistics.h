// What profile mode records of one value.
#pragma once

#include <limits>
#include <vector>

#include "engine/core/tensor.h"

namespace twinfer::engine::quant {

/// Counts of finite numbers, in bins that reach from the least of them, or zero, to the greatest,
/// or zero. A bin's width is a power of two and zero is an edge, so widening merges whole bins.
struct Histogram {
  static constexpr int64_t kMostBins = 2048;

  /// The narrowest bins that cover a range: bin `i` starts at `(first + i) * 2^exponent`.
  struct Layout {
    Layout(float min, float max);
    int exponent;
    int64_t first = 0;
    size_t bins = 1;
  };

  [[nodiscard]] Layout layout() const { return {min, max}; }
  [[nodiscard]] uint64_t total() const;

  float min = 0;
  float max = 0;
  /// Apart from the bins, since every grid holds zero exactly, and ReLU makes many.
  uint64_t zeros = 0;
  std::vector<uint64_t> counts{0};
};

enum class ChannelAxis { none, second, last };

struct ChannelStatistics {
  float min = 0;
  float max = 0;
  float mean = 0;
  float deviation = 0;
};

struct ValueStatistics {
  Histogram histogram;
  uint64_t non_finite = 0;
  ChannelAxis axis = ChannelAxis::none;
  std::vector<ChannelStatistics> channels;
};

/// Gathers a value's statistics over any number of runs.
class Recorder {
 public:
  explicit Recorder(ChannelAxis axis) : axis_(axis) {}

  /// A float32 tensor.
  void record(const TensorView& tensor);
  [[nodiscard]] ValueStatistics statistics() const;

 private:
  struct Moments {
    float min = std::numeric_limits<float>::infinity();
    float max = -std::numeric_limits<float>::infinity();
    double sum = 0;
    double squares = 0;
  };

  void record_channels(const TensorView& tensor);
  void widen_histogram();

  ChannelAxis axis_;
  std::vector<Moments> channels_;  // Without an axis, one for the whole tensor.
  Histogram histogram_;
  uint64_t non_finite_ = 0;
};

}  // namespace twinfer::engine::quant
