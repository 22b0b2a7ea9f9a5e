#include "engine/core/allocator.h"

#include <cstdint>
#include <new>

#include "engine/core/message.h"
#include "engine/core/shape.h"
#include "engine/core/time_limit.h"

namespace twinfer::engine {

Buffer Allocator::allocate(size_t bytes) {
  // Every costly step of loading allocates, so this is where loading checks its time limit.
  count_work(bytes);
  std::shared_ptr<Allocator> self = shared_from_this();
  void* memory = bytes < PTRDIFF_MAX ? operator new(round_up(bytes > 0 ? bytes : 1, kAlignment),
                                                    std::align_val_t{kAlignment}, std::nothrow)
                                     : nullptr;
  if (memory == nullptr) fail(ErrorCode::out_of_memory, {"cannot allocate ", bytes, " bytes"});
  live_bytes_ += bytes;
  ++allocations_;
  return {static_cast<std::byte*>(memory), [self = std::move(self), bytes](std::byte* freed) {
            self->live_bytes_ -= bytes;
            operator delete(freed, std::align_val_t{kAlignment});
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
