// Transpose, Expand, Tile, DepthToSpace and SpaceToDepth: copies that walk their input with other
// strides.
#include "engine/ops/tensor/transpose.h"

#include "engine/core/strided_walk.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {

Permutation permutation_of(const Attributes& attributes, size_t rank) {
  Permutation order = attributes.integers("perm");
  if (!attributes.has("perm")) {
    order = identity_permutation(rank);
    std::ranges::reverse(order);
  }
  if (order.size() != rank) reject({"permutation ", order, " does not fit rank ", rank});
  axis_set(order, rank);
  for (int64_t& axis : order) axis = static_cast<int64_t>(resolve_axis(axis, rank));
  return order;
}

Permutation to_channels_last(size_t rank) {
  Permutation order = identity_permutation(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

namespace {

void transpose_shape(const Inference& node) {
  if (!node.inputs[0]->shape) {
    if (node.attributes.has("perm")) node.set_rank(node.attributes.integers("perm").size());
    return;
  }
  node.set_shape(permuted(node.shape(0), permutation_of(node.attributes, node.shape(0).size())));
}

/// Transposes the input, seen as a tensor of this shape.
void transpose_as(const Invocation& call, const Shape& shape, const Permutation& order) {
  const Shape result = permuted(shape, order);
  call.copy({result, call.output().width(), call.inputs[0].data,
             permuted(dense_strides(shape), order), call.output().data, dense_strides(result)});
}

void run_transpose(const Invocation& call) {
  const ShapeView shape = call.inputs[0].shape;
  transpose_as(call, shape, permutation_of(call.attributes, shape.size()));
}

/// One that moves only axes of size 1 is a view.
std::optional<size_t> locate_transposed(const Invocation& call, size_t /*output*/) {
  const ShapeView shape = call.inputs[0].shape;
  int64_t last = -1;
  for (const int64_t axis : permutation_of(call.attributes, shape.size())) {
    if (shape[static_cast<size_t>(axis)] == 1) continue;
    if (axis < last) return std::nullopt;
    last = axis;
  }
  return 0;
}

void expand_shape(const Inference& node) {
  if (const auto sizes = node.integers(1)) node.set_shape(broadcast(node.shape(0), *sizes));
}

void expand(const Invocation& call) {
  const TensorView& output = call.output();
  call.copy({output.shape, output.width(), call.inputs[0].data,
             broadcast_strides(call.inputs[0].shape, output.shape.size()), output.data,
             dense_strides(output.shape)});
}

std::optional<size_t> locate_expanded(const Invocation& call, size_t /*output*/) {
  return call.inputs[0].size() == call.output().size() ? std::optional<size_t>(0) : std::nullopt;
}

void tile_shape(const Inference& node) {
  Dims shape = node.shape(0);
  const auto repeats = node.integers(1);
  if (!repeats) return node.set_rank(shape.size());
  if (repeats->size() != shape.size()) {
    reject({"repeats ", to_text(*repeats), " do not fit shape ", to_text(shape)});
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] * (*repeats)[axis];
  node.set_shape(shape);
}

/// Copies the input into a corner, and then repeats what is there along one axis after another.
void tile(const Invocation& call) {
  const TensorView& input = call.inputs[0];
  const TensorView& output = call.output();
  const size_t width = input.width();
  const Strides strides = dense_strides(output.shape);
  call.copy({input.shape, width, input.data, dense_strides(input.shape), output.data, strides});
  Shape filled = input.shape;
  for (size_t axis = filled.size(); axis-- > 0; filled[axis] = output.shape[axis]) {
    const auto length = static_cast<ptrdiff_t>(filled[axis]) * strides[axis];
    Shape box;
    Strides from;
    Strides to;
    const auto add_axis = [&](int64_t size, ptrdiff_t from_stride, ptrdiff_t to_stride) {
      if (size == 1) return;
      box.push_back(size);
      from.push_back(from_stride);
      to.push_back(to_stride);
    };
    if (output.shape[axis] == filled[axis]) continue;
    for (size_t outer = 0; outer < axis; ++outer)
      add_axis(filled[outer], strides[outer], strides[outer]);
    add_axis(output.shape[axis] / filled[axis] - 1, 0, length);
    add_axis(length, 1, 1);
    call.copy(
        {box, width, output.data, from, output.data + static_cast<size_t>(length) * width, to});
  }
}

/// Also checks that the input is a batch of images.
int64_t block_size_of(const Inference& node) {
  require_shape(node, 0, Dims(4, Dim::unknown()), "the input");
  const int64_t size = node.attributes.integer("blocksize");
  if (size < 1 || size > INT32_MAX) reject({"blocksize ", size, " is out of range"});
  return size;
}

Dim divide_exactly(const Dim& size, int64_t divisor, const char* what) {
  if (size.is_constant() && size.value() % divisor != 0) {
    reject({what, " is ", size.value(), ", which is not a multiple of ", divisor});
  }
  return floor_div(size, divisor);
}

/// Whether the channels of one block are neighbours, as in PyTorch's pixel shuffle.
bool has_blocks_together(const Attributes& attributes) {
  return attributes.choice("mode", {"DCR", "CRD"}) == 1;
}

void depth_to_space_shape(const Inference& node) {
  has_blocks_together(node.attributes);
  const int64_t block = block_size_of(node);
  const Dims& from = node.shape(0);
  node.set_shape({from[0], divide_exactly(from[1], block * block, "the number of channels"),
                  from[2] * block, from[3] * block});
}

void depth_to_space(const Invocation& call) {
  const TensorView& input = call.inputs[0];
  const int64_t block = call.attributes.integer("blocksize");
  const int64_t channels = call.output().shape[1];
  Shape blocks{input.shape[0], block, block, channels, input.shape[2], input.shape[3]};
  Permutation order{0, 3, 4, 1, 5, 2};
  if (has_blocks_together(call.attributes)) {
    std::swap(blocks[1], blocks[3]);
    order = {0, 1, 4, 2, 5, 3};
  }
  transpose_as(call, blocks, order);
}

void space_to_depth_shape(const Inference& node) {
  has_blocks_together(node.attributes);
  const int64_t block = block_size_of(node);
  const Dims& from = node.shape(0);
  node.set_shape({from[0], from[1] * (block * block), divide_exactly(from[2], block, "the height"),
                  divide_exactly(from[3], block, "the width")});
}

void space_to_depth(const Invocation& call) {
  const TensorView& input = call.inputs[0];
  const TensorView& output = call.output();
  const int64_t block = call.attributes.integer("blocksize");
  const Shape blocks{input.shape[0], input.shape[1],  output.shape[2],
                     block,          output.shape[3], block};
  Permutation order{0, 3, 5, 1, 2, 4};
  if (has_blocks_together(call.attributes)) order = {0, 1, 3, 5, 2, 4};
  transpose_as(call, blocks, order);
}

constexpr uint8_t kMoves = Operator::kMoves;
constexpr auto kOperators = std::to_array<Operator>({
    {{"Transpose", "perm"},
     1,
     1,
     like_first,
     transpose_shape,
     run_transpose,
     kMoves | Operator::kAnyRank,
     0,
     1,
     {},
     nullptr,
     nullptr,
     locate_transposed},
    {"Expand",
     2,
     2,
     like_first,
     expand_shape,
     expand,
     kMoves,
     0b10,
     1,
     {},
     nullptr,
     nullptr,
     locate_expanded},
    {"Tile", 2, 2, like_first, tile_shape, tile, kMoves, 0b10},
    {{"DepthToSpace", "blocksize mode"},
     1,
     1,
     like_first,
     depth_to_space_shape,
     depth_to_space,
     kMoves},
    {{"SpaceToDepth", "blocksize mode"},
     1,
     1,
     like_first,
     space_to_depth_shape,
     space_to_depth,
     kMoves},
});

}  // namespace

std::span<const Operator> transpose_operators() { return kOperators; }

}  // namespace twinfer::engine
