#include "engine/memory/memory_limit.h"

#include "engine/core/message.h"

namespace twinfer::engine {
namespace {

/// What the heap spends on a buffer beside its bytes: padding, and the records of who shares it.
constexpr size_t kBufferOverhead = 384;

class LimitedAllocator final : public Allocator {
 public:
  LimitedAllocator(std::shared_ptr<Allocator> source, size_t limit)
      : source_(std::move(source)), limit_(limit), left_(limit) {}

  Buffer allocate(size_t bytes) override {
    const auto grant = std::make_shared<Grant>(*this);
    grant->counted.add(bytes);
    grant->counted.add(kBufferOverhead);
    grant->buffer = source_->allocate(bytes);
    return {grant, grant->buffer.get()};
  }

  void count(size_t bytes) override {
    size_t left = left_;
    do {
      if (bytes > left) {
        has_refused = true;
        fail(ErrorCode::limit_exceeded,
             {"it needs ", bytes, " more bytes, but ", left, " are left of the memory limit of ",
              limit_, bytes - left <= winograd_bytes ? kFitsWithoutWinograd : ""});
      }
    } while (!left_.compare_exchange_weak(left, left - bytes));
  }

  void stop_counting(size_t bytes) noexcept override { left_ += bytes; }

 private:
  struct Grant {
    explicit Grant(Allocator& owner) : counted(owner) {}

    CountedBytes counted;
    Buffer buffer;
  };

  std::shared_ptr<Allocator> source_;
  size_t limit_;
  std::atomic<size_t> left_;
};

}  // namespace

std::shared_ptr<Allocator> with_memory_limit(std::shared_ptr<Allocator> source, size_t limit) {
  if (limit == 0) return source;
  return std::make_shared<LimitedAllocator>(std::move(source), limit);
}

}  // namespace twinfer::engine
