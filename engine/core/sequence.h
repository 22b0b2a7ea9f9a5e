#pragma once

#include <memory>
#include <span>

#include "engine/core/tensor.h"

namespace twinfer::engine {

/// A list of tensors. A copy shares the list, and sees none of what is appended to another, so a
/// loop that appends takes linear time. It serves one thread.
class Sequence {
 public:
  /// No sequence.
  Sequence() = default;
  /// An empty one, whose list counts against the allocator's limit.
  explicit Sequence(Allocator& allocator);

  /// Throws if no sequence may be so long.
  static void require_length(uint64_t length);

  explicit operator bool() const { return list_ != nullptr; }
  /// Valid until something is appended to any copy.
  [[nodiscard]] std::span<const Tensor> tensors() const;

  void append(const Tensor& tensor);
  /// A copy that shares nothing, with canonical NaNs: what enters or leaves a run.
  [[nodiscard]] Sequence detached(Allocator& allocator) const;
  /// Keeps the first `length` tensors.
  void truncate(size_t length) { length_ = length; }

 private:
  struct List;

  std::shared_ptr<List> list_;
  size_t length_ = 0;
};

}  // namespace twinfer::engine
