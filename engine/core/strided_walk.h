#pragma once

#include <array>
#include <initializer_list>

#include "engine/core/function_ref.h"
#include "engine/core/shape.h"

namespace twinfer::engine {

/// Walks a shape in row-major order, a row at a time, for several operands with their own strides.
/// Axes that every operand steps through evenly are merged, so rows are as long as they can be.
class StridedWalk {
 public:
  static constexpr size_t kMaxOperands = 8;
  /// For each operand, in elements.
  using Offsets = std::array<ptrdiff_t, kMaxOperands>;

  StridedWalk(ShapeView shape, std::span<const Strides> operands);
  StridedWalk(ShapeView shape, std::initializer_list<Strides> operands)
      : StridedWalk(shape, std::span(operands.begin(), operands.size())) {}

  [[nodiscard]] size_t rows() const { return rows_; }
  [[nodiscard]] size_t row_length() const { return row_length_; }
  /// The step between neighbours in a row.
  [[nodiscard]] const Offsets& steps() const { return steps_; }

  /// How many rows at a time lie evenly apart, and the step between those.
  [[nodiscard]] size_t even_rows() const {
    return outer_axes_.empty() ? 1 : outer_axes_.back().size;
  }
  [[nodiscard]] Offsets row_steps() const {
    return outer_axes_.empty() ? Offsets{} : outer_axes_.back().strides;
  }

  [[nodiscard]] Offsets offsets_of_row(size_t row) const;
  [[nodiscard]] Offsets offsets_of_element(size_t index) const;
  void for_rows(size_t begin, size_t end, FunctionRef<void(const Offsets&)> visit) const;
  void for_each_row(FunctionRef<void(const Offsets&)> visit) const { for_rows(0, rows_, visit); }
  void for_each_element(FunctionRef<void(const Offsets&)> visit) const;

 private:
  struct Axis {
    size_t size;
    Offsets strides;
  };
  PerAxis<Axis> outer_axes_;
  size_t rows_ = 1;
  size_t row_length_ = 1;
  Offsets steps_{};
};

/// A copy of a box of `shape` elements, each of `width` bytes.
struct StridedCopy {
  ShapeView shape;
  size_t width;
  const std::byte* from;
  Strides from_strides;
  std::byte* to;
  Strides to_strides;
};

void copy_strided(const StridedCopy& box);

}  // namespace twinfer::engine
