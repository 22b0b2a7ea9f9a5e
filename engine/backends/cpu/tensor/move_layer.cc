// Every operator that only moves elements: Transpose, Slice, Concat, Pad, the gathers and the rest.
#include <cstring>

#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {
namespace {

/// Threads share a longer row in pieces of this many elements.
constexpr size_t kLongestPiece = size_t{32} << 10;
/// From this length on, the library's copy is worth its call.
constexpr size_t kLongRunBytes = 1024;
/// Planning a copy takes longer than moving so few elements.
constexpr size_t kFewElements = 16;

/// A copy in units of 4 bytes or of 1, whose last two axes are the matrices that a kernel takes.
struct MatrixCopy {
  explicit MatrixCopy(const StridedCopy& box) : unit(box.width % 4 == 0 ? 4 : 1) {
    const auto units = static_cast<ptrdiff_t>(box.width / unit);
    for (size_t axis = 0; axis < box.shape.size(); ++axis)
      add_axis(box.shape[axis], box.from_strides[axis] * units, box.to_strides[axis] * units);
    add_axis(units, 1, 1);
    if (!shape.empty() && to.back() == 1) {
      columns = static_cast<size_t>(shape.back());
      column_stride = from.back();
      shape.pop_back();
      from.pop_back();
      to.pop_back();
    }
    // In a transpose, the rows are the axis along which the source is contiguous.
    for (size_t axis = 0; axis + 1 < shape.size() && column_stride != 1; ++axis) {
      if (from[axis] != 1) continue;
      std::swap(shape[axis], shape.back());
      std::swap(from[axis], from.back());
      std::swap(to[axis], to.back());
    }
  }

  /// Merges neighbours that both sides step through evenly.
  void add_axis(int64_t size, ptrdiff_t from_stride, ptrdiff_t to_stride) {
    if (size == 1) return;
    if (shape.empty() || from.back() != from_stride * size || to.back() != to_stride * size) {
      shape.push_back(1);
      from.push_back(0);
      to.push_back(0);
    }
    shape.back() *= size;
    from.back() = from_stride;
    to.back() = to_stride;
  }

  size_t unit;
  Shape shape;
  Strides from;
  Strides to;
  size_t columns = 1;
  ptrdiff_t column_stride = 1;
};

class CpuMover final : public Mover {
 public:
  explicit CpuMover(const Cpu& cpu) : cpu_(cpu) {}

  void copy(const StridedCopy& box) const override {
    // A wide element takes an axis of its own.
    if (element_count(box.shape) <= kFewElements || box.shape.size() == kMaxRank)
      return copy_strided(box);
    const MatrixCopy copy(box);
    const StridedWalk walk(copy.shape, {copy.from, copy.to});
    if (copy.column_stride < 0 || walk.steps()[0] < 0) return copy_strided(box);
    const size_t rows = walk.rows() * walk.row_length();
    const size_t pieces = ceil_div(copy.columns, kLongestPiece);
    const size_t piece = ceil_div(copy.columns, pieces);
    for_ranges(rows * pieces, piece * copy.unit, [&](size_t next, size_t end) {
      for (size_t count = 0; next < end; next += count) {
        const size_t row = next % rows;
        const size_t column = next / rows * piece;
        count = std::min(walk.row_length() - row % walk.row_length(), end - next);
        const StridedWalk::Offsets at = walk.offsets_of_element(row);
        const auto unit = static_cast<ptrdiff_t>(copy.unit);
        const auto first = static_cast<ptrdiff_t>(column);
        copy_matrix(copy, box.from + (at[0] + first * copy.column_stride) * unit, walk.steps(),
                    count, std::min(piece, copy.columns - column), box.to + (at[1] + first) * unit);
      }
    });
  }

  void for_ranges(size_t count, size_t bytes_each, RangeVisitor visit) const override {
    cpu_.for_work(uint64_t{count} * bytes_each * (kOperationsPerElement / sizeof(float)))
        .for_ranges(count, visit);
  }

 private:
  void copy_matrix(const MatrixCopy& copy, const std::byte* from, const StridedWalk::Offsets& steps,
                   size_t rows, size_t columns, std::byte* to) const {
    const auto from_stride = static_cast<size_t>(steps[0]);
    const auto to_stride = static_cast<size_t>(steps[1]);
    const auto column_stride = static_cast<size_t>(copy.column_stride);
    if (column_stride == 1 && columns * copy.unit >= kLongRunBytes) {
      for (size_t row = 0; row < rows; ++row) {
        std::memcpy(to + row * to_stride * copy.unit, from + row * from_stride * copy.unit,
                    columns * copy.unit);
      }
    } else if (copy.unit == 1) {
      cpu_.quantized().copy_matrix(reinterpret_cast<const uint8_t*>(from), from_stride,
                                   column_stride, rows, columns, reinterpret_cast<uint8_t*>(to),
                                   to_stride);
    } else {
      cpu_.kernels().copy_matrix(reinterpret_cast<const float*>(from), from_stride, column_stride,
                                 rows, columns, reinterpret_cast<float*>(to), to_stride);
    }
  }

  Cpu cpu_;
};

class MoveLayer final : public Layer {
 public:
  MoveLayer(const Node& node, const Cpu& cpu)
      : node_(node), temporaries_(*cpu.context().temporaries), mover_(cpu) {}

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    node_.op->run({operands, node_, node_.attributes, temporaries_, &mover_});
  }

 private:
  const Node& node_;
  Allocator& temporaries_;
  CpuMover mover_;
};

}  // namespace

void transpose(const Cpu& cpu, const TensorView& input, const Permutation& order, std::byte* to) {
  const Shape output = permuted(Shape(input.shape), order);
  CpuMover(cpu).copy({output, input.width(), input.data,
                      permuted(dense_strides(input.shape), order), to, dense_strides(output)});
}

std::unique_ptr<Layer> make_move(const Node& node, const Cpu& cpu) {
  const bool picks = (is(&node, "Resize") || is(&node, "Upsample")) &&
                     node.attributes.text("mode", "nearest") == "nearest";
  const bool suits = picks || node.op->has(Operator::kMoves) || node.op->has(Operator::kTuned);
  return suits ? std::make_unique<MoveLayer>(node, cpu) : nullptr;
}

}  // namespace twinfer::engine
