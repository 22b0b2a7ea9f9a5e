#include "engine/core/allocator.h"

#include <cstdint>
#include <new>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "engine/core/message.h"
#include "engine/core/shape.h"
#include "engine/core/time_limit.h"

namespace twinfer::engine {

Buffer Allocator::allocate(size_t bytes) {
  // Every costly step of loading allocates, so this is where loading checks its time limit.
  count_work(bytes);
  std::shared_ptr<Allocator> self = shared_from_this();
  // glibc's aligned allocation needs a larger hole than it leaves, so a freed buffer could not
  // serve the next of its size, and the heap would keep growing.
  const size_t size = round_up(bytes > 0 ? bytes : 1, kAlignment);
  void* memory = bytes < PTRDIFF_MAX - 2 * kAlignment
                     ? operator new(size + kAlignment, std::nothrow)
                     : nullptr;
  if (memory == nullptr) fail(ErrorCode::out_of_memory, {"cannot allocate ", bytes, " bytes"});
  live_bytes_ += bytes;
  ++allocations_;
  const size_t margin = -reinterpret_cast<uintptr_t>(memory) % kAlignment;
  std::byte* start = static_cast<std::byte*>(memory) + margin;
#ifdef __SANITIZE_ADDRESS__
  ASAN_POISON_MEMORY_REGION(memory, margin);
  ASAN_POISON_MEMORY_REGION(start + size, kAlignment - margin);
#endif
  return {start, [self = std::move(self), memory, bytes](std::byte*) {
            self->live_bytes_ -= bytes;
            operator delete(memory);
          }};
}

CountedBytes::CountedBytes(Allocator& allocator, size_t bytes)
    : allocator_(allocator.shared_from_this()) {
  add(bytes);
}

void CountedBytes::add(size_t bytes) {
  allocator_->count(bytes);
  bytes_ += bytes;
}

}  // namespace twinfer::engine
