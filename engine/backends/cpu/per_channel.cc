#include "engine/backends/cpu/per_channel.h"

#include "engine/backends/cpu/kernels/kernel_table.h"
#include "engine/core/conversion.h"

namespace twinfer::engine {

Tensor per_channel(const Value* constant, double fallback, ElementType type, size_t channels,
                   Allocator& allocator) {
  std::vector<double> numbers(channels, fallback);
  if (constant) {
    const Tensor given = constant->read();
    read_elements(given.view(), 0, given.size() == 1 ? 0 : 1, channels, numbers.data());
  }
  Tensor padded = zeros(allocator, type, Shape{static_cast<int64_t>(channels + kMostLanes)});
  write_elements(numbers.data(), channels, padded.view(), 0);
  return padded;
}

}  // namespace twinfer::engine
