#include "engine/memory/weights_manager.h"

#include <cstring>

namespace twinfer::engine {
namespace {

uint64_t sampled_hash(std::span<const std::byte> bytes) {
  constexpr size_t kSamples = 4096;
  uint64_t hash = 0;
  // The hash samples the bytes. An odd step makes it visit each byte position of an element.
  for (size_t at = 0; at < bytes.size(); at += bytes.size() / kSamples | 1) {
    hash = hash * 0x100000001b3 + static_cast<uint64_t>(bytes[at]);
  }
  return hash;
}

}  // namespace

Tensor WeightsManager::share(const Tensor& weight) {
  const std::span<const std::byte> bytes = weight.bytes();
  const std::pair key(bytes.size(), sampled_hash(bytes));
  const auto lock = mutex_.lock();
  for (auto [at, end] = copies_.equal_range(key); at != end; ++at) {
    const Buffer copy = at->second.lock();
    if (copy && std::memcmp(copy.get(), bytes.data(), bytes.size()) == 0) {
      return {copy, weight.type(), weight.shape()};
    }
  }
  if (copies_.size() >= next_sweep_) {
    std::erase_if(copies_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * copies_.size();
  }
  copies_.emplace(key, weight.buffer());
  return weight;
}

}  // namespace twinfer::engine
