#include "engine/core/strided_walk.h"

#include <cstring>

namespace twinfer::engine {
namespace {

using Offsets = StridedWalk::Offsets;

void advance(Offsets& offsets, const Offsets& strides, ptrdiff_t count) {
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] += strides[i] * count;
}

template <ptrdiff_t kWidth>
void copy_elements(const std::byte* from, ptrdiff_t from_step, std::byte* to, ptrdiff_t to_step,
                   ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_step * kWidth, from + i * from_step * kWidth, kWidth);
  }
}

}  // namespace

StridedWalk::StridedWalk(ShapeView shape, std::span<const Strides> operands) {
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) continue;
    Axis axis{static_cast<size_t>(shape[i]), {}};
    for (size_t k = 0; k < operands.size(); ++k) axis.strides[k] = operands[k][i];
    Offsets span{};
    advance(span, axis.strides, static_cast<ptrdiff_t>(axis.size));
    if (!outer_axes_.empty() && outer_axes_.back().strides == span) {
      axis.size *= outer_axes_.back().size;
      outer_axes_.pop_back();
    }
    outer_axes_.push_back(axis);
  }
  if (!outer_axes_.empty()) {
    row_length_ = outer_axes_.back().size;
    steps_ = outer_axes_.back().strides;
    outer_axes_.pop_back();
  }
  for (const Axis& axis : outer_axes_) rows_ *= axis.size;
  if (row_length_ == 0) rows_ = 0;
}

Offsets StridedWalk::offsets_of_row(size_t row) const {
  Offsets offsets{};
  for (size_t i = outer_axes_.size(); row > 0 && i-- > 0;) {
    advance(offsets, outer_axes_[i].strides, static_cast<ptrdiff_t>(row % outer_axes_[i].size));
    row /= outer_axes_[i].size;
  }
  return offsets;
}

Offsets StridedWalk::offsets_of_element(size_t index) const {
  Offsets offsets = offsets_of_row(index / row_length_);
  advance(offsets, steps_, static_cast<ptrdiff_t>(index % row_length_));
  return offsets;
}

void StridedWalk::for_rows(size_t begin, size_t end,
                           FunctionRef<void(const Offsets&)> visit) const {
  const Axis inner = outer_axes_.empty() ? Axis{1, {}} : outer_axes_.back();
  for (size_t row = begin; row < end;) {
    Offsets offsets = offsets_of_row(row);
    for (const size_t stop = std::min(end, round_up(row + 1, inner.size)); row < stop; ++row) {
      visit(offsets);
      advance(offsets, inner.strides, 1);
    }
  }
}

void StridedWalk::for_each_element(FunctionRef<void(const Offsets&)> visit) const {
  for_each_row([&](const Offsets& row) {
    Offsets offsets = row;
    for (size_t i = 0; i < row_length_; ++i) {
      visit(offsets);
      advance(offsets, steps_, 1);
    }
  });
}

void copy_strided(const StridedCopy& box) {
  const size_t width = box.width;
  const StridedWalk walk(box.shape, {box.from_strides, box.to_strides});
  const Offsets& steps = walk.steps();
  const auto copy_row = width == 1   ? copy_elements<1>
                        : width == 2 ? copy_elements<2>
                        : width == 4 ? copy_elements<4>
                                     : copy_elements<8>;
  walk.for_each_row([&](const Offsets& at) {
    const std::byte* source = box.from + at[0] * static_cast<ptrdiff_t>(width);
    std::byte* target = box.to + at[1] * static_cast<ptrdiff_t>(width);
    if (steps[0] == 1 && steps[1] == 1) {
      std::memcpy(target, source, walk.row_length() * width);
    } else {
      copy_row(source, steps[0], target, steps[1], static_cast<ptrdiff_t>(walk.row_length()));
    }
  });
}

}  // namespace twinfer::engine
