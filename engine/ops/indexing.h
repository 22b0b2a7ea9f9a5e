// Finds the elements that a tensor of indices names, for the Gather and Scatter families.
#pragma once

#include <cstring>

#include "engine/core/function_ref.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {

/// An index that may count from the end. Throws if it is out of range.
size_t resolve_index(int64_t index, size_t length);

/// Throws unless an input, if it is given, is int64 or int32.
void require_index_type(const Inference& node, size_t input, const char* what);

/// An element of a tensor that is int64 or int32.
inline int64_t index_at(const TensorView& indices, size_t i) {
  return indices.type == ElementType::int64 ? indices.as<int64_t>()[i] : indices.as<int32_t>()[i];
}

/// memcpy, without the cost of a call where the bytes are one element.
inline void copy_bytes(std::byte* to, const std::byte* from, size_t count) {
  if (count == 4) {
    std::memcpy(to, from, 4);
  } else if (count == 8) {
    std::memcpy(to, from, 8);
  } else if (count == 1) {
    *to = *from;
  } else {
    std::memcpy(to, from, count);
  }
}

/// Called for each run of `count` contiguous elements, with its offset in the data, and its offset
/// in the gather's output or the scatter's updates.
using RunVisitor = FunctionRef<void(size_t in_data, size_t in_runs, size_t count)>;

// In both forms, input 0 is the data and input 1 the indices. The rule gives the runs' shape.

/// Each index stands for its own position's coordinate along the attribute `axis`.
Dims indexed_elements_shape(const Inference& node);
/// Each row of indices gives the coordinates that follow the attribute `batch_dims`.
/// The shape is absent if the length of a row is not known.
std::optional<Dims> indexed_slices_shape(const Inference& node);

/// The runs of contiguous elements that indices name in some data. Making it checks every index, so
/// that threads can then share the runs out.
class IndexedRuns {
 public:
  /// Along one axis, as Gather takes them.
  static IndexedRuns along(const AxisSplit& split, const TensorView& indices);
  static IndexedRuns of_elements(const Invocation& call);
  static IndexedRuns of_slices(const Invocation& call);

  [[nodiscard]] size_t count() const { return count_; }
  [[nodiscard]] size_t length() const { return length_; }

  /// Gives `visit` the offsets of a few runs at a time, and the number of the first.
  void locate(size_t begin, size_t end,
              FunctionRef<void(size_t first, std::span<const size_t> offsets)> visit) const;
  /// Copies the runs from `begin` on between the data and their dense list, either way.
  void gather(size_t begin, size_t end, const TensorView& data, std::byte* runs) const;
  void scatter(const std::byte* runs, const TensorView& data) const;

 private:
  /// `places` has an element for each run: its offset before its indices are added, and the place
  /// of the first of those.
  IndexedRuns(const TensorView& indices, const StridedWalk& places, ShapeView sizes,
              const Strides& strides, size_t length);

  TensorView indices_;
  StridedWalk places_;
  Shape sizes_;  // Of the axes that a run has an index for.
  Strides strides_;
  size_t count_;
  size_t length_;
};

/// Copies the runs to `to`, on the call's threads.
void gather_runs(const Invocation& call, const IndexedRuns& runs, const TensorView& data,
                 std::byte* to);

}  // namespace twinfer::engine
