#pragma once

#include <cstdint>

namespace twinfer::engine {

/// Term `index` of the SplitMix64 sequence of Steele, Lea and Flood that starts from `key`. It
/// also serves to derive one key from another.
constexpr uint64_t split_mix(uint64_t key, uint64_t index) {
  uint64_t z = key + (index + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

/// What decides the numbers that a random operator draws.
struct RandomKey {
  /// From the session's seed and the node. A node's own `seed` attribute takes its place.
  uint64_t seed = 0;
  /// From the run's number, and the turn of each loop around the node.
  uint64_t occasion = 0;
};

}  // namespace twinfer::engine
