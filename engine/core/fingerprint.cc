#include "engine/core/fingerprint.h"

#include <bit>

namespace twinfer::engine {

static_assert(std::endian::native == std::endian::little);

std::string fingerprint(std::span<const Tensor> tensors) {
  uint64_t hash = 0xcbf29ce484222325;
  const auto absorb = [&](std::span<const std::byte> bytes) {
    for (const std::byte byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  };
  for (const Tensor& tensor : tensors) {
    const std::array header{static_cast<int64_t>(tensor.type()),
                            static_cast<int64_t>(tensor.shape().size())};
    absorb(std::as_bytes(std::span(header)));
    absorb(std::as_bytes(ShapeView(tensor.shape())));
    absorb(tensor.bytes());
  }
  std::string digits;
  for (int shift = 60; shift >= 0; shift -= 4) digits += "0123456789abcdef"[hash >> shift & 15];
  return digits;
}

}  // namespace twinfer::engine
