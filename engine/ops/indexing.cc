#include "engine/ops/indexing.h"

#include <utility>
#include "engine/core/strided_walk.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

template <class Visit>
[[gnu::always_inline]] inline void with_indices(const TensorView& indices, const Visit& visit) {
  indices.type == ElementType::int64 ? visit(indices.as<int64_t>()) : visit(indices.as<int32_t>());
}

[[noreturn]] void reject_indices(const Inference& node) {
  reject({"indices of shape ", to_text(node.shape(1)), " do not fit data of shape ",
          to_text(node.shape(0))});
}

}  // namespace

size_t resolve_index(int64_t index, size_t length) {
  const auto count = static_cast<int64_t>(length);
  if (index < -count || index >= count) {
    reject({"index ", index, " is out of range for a dimension of ", count});
  }
  return static_cast<size_t>(index < 0 ? index + count : index);
}

void require_index_type(const Inference& node, size_t input, const char* what) {
  if (node.has(input) && !is_index(node.type(input))) {
    reject({what, " must be int64 or int32, not ", node.type(input)});
  }
}

Dims indexed_elements_shape(const Inference& node) {
  const Dims& data = node.shape(0);
  const Dims& indices = node.shape(1);
  const size_t axis = resolve_axis(node.attributes.integer("axis", 0), data.size());
  if (indices.size() != data.size()) reject_indices(node);
  for (size_t i = 0; i < data.size(); ++i) {
    const bool is_known = indices[i].is_constant() && data[i].is_constant();
    if (i != axis && is_known && indices[i].value() > data[i].value()) reject_indices(node);
  }
  return indices;
}

std::optional<Dims> indexed_slices_shape(const Inference& node) {
  const Dims& data = node.shape(0);
  Dims shape = node.shape(1);
  const int64_t batch_axes = node.attributes.integer("batch_dims", 0);
  if (data.empty() || shape.empty()) reject_indices(node);
  if (batch_axes < 0 || batch_axes >= std::min(std::ssize(data), std::ssize(shape))) {
    reject({"batch_dims is ", batch_axes, ", but must be from 0 to below both inputs' ranks"});
  }
  for (size_t i = 0; i < static_cast<size_t>(batch_axes); ++i) {
    shape[i] = unify(shape[i], data[i], "the batch dimensions");
  }
  if (!shape.back().is_constant()) return std::nullopt;
  const int64_t indexed_axes = batch_axes + shape.back().value();
  if (indexed_axes > std::ssize(data)) reject_indices(node);
  shape.pop_back();
  for (auto i = static_cast<size_t>(indexed_axes); i < data.size(); ++i) shape.push_back(data[i]);
  return shape;
}

IndexedRuns::IndexedRuns(const TensorView& indices, const StridedWalk& places, ShapeView sizes,
                         const Strides& strides, size_t length)
    : indices_(indices),
      places_(places),
      sizes_(sizes),
      strides_(strides),
      count_(length > 0 ? places.rows() * places.row_length() : 0),
      length_(length) {
  const size_t total = count_ > 0 ? indices.size() : 0;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const auto size = static_cast<uint64_t>(sizes[axis]);
    const size_t step = sizes.size();
    with_indices(indices, [&](const auto* list) {
      for (size_t i = axis; i < total; i += step) {
        if (static_cast<uint64_t>(list[i]) + size >= 2 * size)
          resolve_index(list[i], static_cast<size_t>(size));
      }
    });
  }
}

IndexedRuns IndexedRuns::along(const AxisSplit& split, const TensorView& indices) {
  const Shape shape{static_cast<int64_t>(split.outer), static_cast<int64_t>(indices.size())};
  const auto inner = static_cast<ptrdiff_t>(split.inner);
  return {indices,
          {shape, {{static_cast<ptrdiff_t>(split.length) * inner, 0}, {0, 1}}},
          Shape{static_cast<int64_t>(split.length)},
          {inner},
          split.inner};
}

IndexedRuns IndexedRuns::of_elements(const Invocation& call) {
  const ShapeView shape = call.inputs[0].shape;
  const TensorView& indices = call.inputs[1];
  const size_t axis = resolve_axis(call.attributes.integer("axis", 0), shape.size());
  Strides strides = dense_strides(shape);
  const ptrdiff_t stride = std::exchange(strides[axis], 0);
  return {indices,
          {indices.shape, {strides, dense_strides(indices.shape)}},
          shape.subspan(axis, 1),
          {stride},
          1};
}

IndexedRuns IndexedRuns::of_slices(const Invocation& call) {
  const ShapeView shape = call.inputs[0].shape;
  const TensorView& indices = call.inputs[1];
  const auto batch_axes = static_cast<size_t>(call.attributes.integer("batch_dims", 0));
  const AxisSplit rows(indices.shape, batch_axes, indices.shape.size() - 1);
  const Shape runs{static_cast<int64_t>(rows.outer), static_cast<int64_t>(rows.length)};
  const auto sample = static_cast<ptrdiff_t>(element_count(shape.subspan(batch_axes)));
  const auto row = static_cast<ptrdiff_t>(rows.inner);
  return {indices,
          {runs, {{sample, 0}, {static_cast<ptrdiff_t>(rows.length) * row, row}}},
          shape.subspan(batch_axes, rows.inner),
          dense_strides(shape.subspan(batch_axes)),
          element_count(shape.subspan(batch_axes + rows.inner))};
}

void IndexedRuns::locate(size_t begin, size_t end,
                         FunctionRef<void(size_t, std::span<const size_t>)> visit) const {
  if (begin == end) return;
  std::array<size_t, 256> offsets;  // NOLINT(*-member-init): each is written before it is read.
  const size_t length = places_.row_length();
  const auto step = static_cast<size_t>(places_.steps()[0]);
  const auto index_step = static_cast<size_t>(places_.steps()[1]);
  const TensorView indices = indices_;
  size_t skipped = begin % length;
  places_.for_rows(begin / length, ceil_div(end, length), [&](const StridedWalk::Offsets& row) {
    for (size_t next = std::exchange(skipped, 0); next < length && begin < end;) {
      const size_t count = std::min({offsets.size(), length - next, end - begin});
      const size_t first = static_cast<size_t>(row[0]) + next * step;
      for (size_t i = 0; i < count; ++i) offsets[i] = first + i * step;
      for (size_t axis = 0; axis < sizes_.size(); ++axis) {
        const int64_t size = sizes_[axis];
        const auto stride = static_cast<size_t>(strides_[axis]);
        const size_t first_index = static_cast<size_t>(row[1]) + next * index_step + axis;
        with_indices(indices, [&](const auto* list) {
          list += first_index;
          for (size_t i = 0; i < count; ++i, list += index_step)
            offsets[i] += static_cast<size_t>(*list + (size & int64_t{*list} >> 63)) * stride;
        });
      }
      visit(begin, {offsets.data(), count});
      begin += count;
      next += count;
    }
  });
}

void IndexedRuns::gather(size_t begin, size_t end, const TensorView& data, std::byte* runs) const {
  locate(begin, end, [&](size_t first, std::span<const size_t> offsets) {
    const size_t width = data.width();
    const size_t bytes = length_ * width;
    const std::byte* const from = data.data;
    std::byte* to = runs + first * bytes;
    if (bytes == sizeof(float)) {
      for (const size_t offset : offsets)
        std::memcpy(std::exchange(to, to + 4), from + offset * width, 4);
    } else {
      for (const size_t offset : offsets)
        copy_bytes(std::exchange(to, to + bytes), from + offset * width, bytes);
    }
  });
}

void IndexedRuns::scatter(const std::byte* runs, const TensorView& data) const {
  locate(0, count_, [&](size_t first, std::span<const size_t> offsets) {
    const size_t width = data.width();
    const size_t bytes = length_ * width;
    std::byte* const to = data.data;
    const std::byte* from = runs + first * bytes;
    for (const size_t offset : offsets)
      copy_bytes(to + offset * width, std::exchange(from, from + bytes), bytes);
  });
}

void gather_runs(const Invocation& call, const IndexedRuns& runs, const TensorView& data,
                 std::byte* to) {
  // Finding a run takes about as long as moving this many bytes.
  constexpr size_t kBytesPerIndex = 8;
  call.for_ranges(runs.count(), runs.length() * data.width() + kBytesPerIndex,
                  [&](size_t begin, size_t end) { runs.gather(begin, end, data, to); });
}

}  // namespace twinfer::engine
