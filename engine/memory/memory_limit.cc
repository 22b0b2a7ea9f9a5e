#include "engine/memory/memory_limit.h"

#include "engine/core/message.h"

namespace twinfer::engine {
namespace {

class LimitedAllocator final : public Allocator {
 public:
  LimitedAllocator(std::shared_ptr<Allocator> source, size_t limit)
      : source_(std::move(source)), limit_(limit), left_(limit) {}

  Buffer allocate(size_t bytes) override {
    const auto grant = std::make_shared<Grant>();
    size_t left = left_;
    do {
      if (bytes > left) {
        fail(ErrorCode::limit_exceeded, {"it needs ", bytes, " more bytes, but ", left,
                                         " are left of the memory limit of ", limit_});
      }
    } while (!left_.compare_exchange_weak(left, left - bytes));
    grant->owner = std::static_pointer_cast<LimitedAllocator>(shared_from_this());
    grant->bytes = bytes;
    grant->buffer = source_->allocate(bytes);
    return {grant, grant->buffer.get()};
  }

 private:
  struct Grant {
    Grant() = default;
    Grant(const Grant&) = delete;
    Grant& operator=(const Grant&) = delete;
    ~Grant() {
      if (owner) owner->left_ += bytes;
    }

    std::shared_ptr<LimitedAllocator> owner;
    size_t bytes = 0;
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
