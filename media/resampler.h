#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace twinfer::media {

inline constexpr int kLeastSampleRate = 1000;
inline constexpr int kMostSampleRate = 768'000;

/// Changes the rate of a sound that arrives in pieces, in constant memory and with no delay in the
/// result. Its bits depend neither on the pieces nor on the machine, as a library's would through
/// its vector code and the system's sine.
class Resampler {
 public:
  /// In hertz, within the bounds above. Equal rates leave the samples as they are.
  Resampler(int from, int to);

  /// How many more samples it must take before it can give `count` more.
  [[nodiscard]] size_t needed_for(size_t count) const;
  /// Appends to `result` all that these samples settle.
  void take(std::span<const float> samples, std::vector<float>& result);
  /// Appends the rest, as if silence followed.
  void finish(std::vector<float>& result);

 private:
  /// Gives each sample that lies before this input sample.
  void give_until(std::int64_t end, std::vector<float>& result);

  std::int64_t from_;
  std::int64_t to_;
  double cutoff_;            // As a share of the input's Nyquist frequency.
  std::int64_t reach_;       // The input samples that the filter spans on each side.
  std::vector<float> held_;  // The input, from sample `first_held_` on.
  std::int64_t first_held_ = 0;
  std::int64_t given_ = 0;
};

}  // namespace twinfer::media
