#include "engine/memory/caching_allocator.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "engine/core/error.h"
#include "engine/core/shape.h"

namespace twinfer::engine {

Buffer CachingAllocator::allocate(size_t bytes) {
  if (bytes > PTRDIFF_MAX / 2) return source_.allocate(bytes);
  // Four classes to each doubling, so at most a fifth of a buffer is wasted.
  const size_t unit = std::bit_floor(std::max(bytes, 4 * kAlignment)) / 4;
  const size_t size = round_up(bytes, unit);
  const size_t size_class =
      4 * static_cast<size_t>(std::countr_zero(unit / kAlignment)) + size / unit;

  Buffer buffer;
  {
    const auto lock = mutex_.lock();
    idle_.resize(std::max(idle_.size(), size_class + 1));
    if (std::vector<Idle>& list = idle_[size_class]; !list.empty()) {
      buffer = std::move(list.back().buffer);
      list.pop_back();
    }
  }
  if (!buffer) making_room([&] { buffer = source_.allocate(size); });
  return {buffer.get(), [owner = weak_from_this(), buffer, size_class, size](std::byte*) mutable {
            Buffer freed = std::move(buffer);
            if (const auto held = owner.lock())
              static_cast<CachingAllocator&>(*held).take_back(size_class, std::move(freed), size);
          }};
}

void CachingAllocator::count(size_t bytes) {
  making_room([&] { source_.count(bytes); });
}

void CachingAllocator::making_room(FunctionRef<void()> take) try { take(); } catch (const Error&) {
  if (idle_bytes() == 0) throw;
  trim(UINT64_MAX);
  take();
}

void CachingAllocator::take_back(size_t size_class, Buffer buffer, size_t bytes) noexcept try {
  const auto lock = mutex_.lock();
  idle_[size_class].push_back({std::move(buffer), bytes, clock_});
} catch (const std::exception&) {
  return;  // It is freed instead.
}

uint64_t CachingAllocator::now() {
  const auto lock = mutex_.lock();
  return ++clock_;
}

void CachingAllocator::trim(uint64_t start) {
  const auto lock = mutex_.lock();
  for (std::vector<Idle>& list : idle_)
    std::erase_if(list, [&](const Idle& idle) { return idle.since < start; });
}

size_t CachingAllocator::idle_bytes() {
  const auto lock = mutex_.lock();
  size_t bytes = 0;
  for (const std::vector<Idle>& list : idle_) {
    for (const Idle& idle : list) bytes += idle.bytes;
  }
  return bytes;
}

}  // namespace twinfer::engine
