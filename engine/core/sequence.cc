#include "engine/core/sequence.h"

#include <vector>

#include "engine/core/conversion.h"
#include "engine/core/message.h"
#include "engine/core/time_limit.h"

namespace twinfer::engine {

struct Sequence::List {
  explicit List(Allocator& source) : allocator(source), counted(source) {}

  void append(const Tensor& tensor) {
    count_work(sizeof(Tensor));
    // A vector that doubles holds its old elements and its new room at once.
    counted.add(3 * sizeof(Tensor));
    tensors.push_back(tensor);
  }

  Allocator& allocator;
  CountedBytes counted;
  std::vector<Tensor> tensors;
};

Sequence::Sequence(Allocator& allocator) : list_(std::make_shared<List>(allocator)) {}

std::span<const Tensor> Sequence::tensors() const {
  return std::span(list_->tensors).first(length_);
}

void Sequence::require_length(uint64_t length) {
  constexpr uint64_t kLongest = uint64_t{1} << 22;
  if (length > kLongest)
    fail(ErrorCode::limit_exceeded, {"a sequence may have at most ", kLongest, " tensors"});
}

Sequence Sequence::detached(Allocator& allocator) const {
  Sequence copy(allocator);
  for (const Tensor& tensor : tensors()) {
    const Tensor own = converted(allocator, tensor.view(), tensor.type());
    canonicalize_nans(own.view());
    copy.append(own);
  }
  return copy;
}

void Sequence::append(const Tensor& tensor) {
  require_length(length_ + 1);
  if (length_ < list_->tensors.size()) {
    const auto own = std::make_shared<List>(list_->allocator);
    for (const Tensor& kept : tensors()) own->append(kept);
    list_ = own;
  }
  list_->append(tensor);
  ++length_;
}

}  // namespace twinfer::engine
