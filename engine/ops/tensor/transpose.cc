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

void run_transpose(const Invocation& call) {
  const TensorView& input = call.inputs[0];
  transpose(input, permutation_of(call.attributes, input.shape.size()), call.output().data);
}

void expand_shape(const Inference& node) {
  if (const auto sizes = node.integers(1)) node.set_shape(broadcast(node.shape(0), *sizes));
}

void expand(const Invocation& call) {
  const TensorView& output = call.output();
  copy_strided(output.shape, output.width(), call.inputs[0].data,
               broadcast_strides(call.inputs[0].shape, output.shape.size()), output.data,
               dense_strides(output.shape));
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

void tile(const Invocation& call) {
  const TensorView& input = call.inputs[0];
  const TensorView& output = call.output();
  const Strides strides = dense_strides(output.shape);
  Strides between_tiles = strides;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    between_tiles[axis] *= static_cast<ptrdiff_t>(input.shape[axis]);
  }
  StridedWalk(call.integers(1), {between_tiles}).for_each_element([&](const auto& at) {
    copy_strided(input.shape, input.width(), input.data, dense_strides(input.shape),
                 output.data + static_cast<size_t>(at[0]) * input.width(), strides);
  });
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
  transpose({input.type, blocks, input.data}, order, call.output().data);
}

void space_to_depth_shape(const Inference& node) {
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
  transpose({input.type, blocks, input.data}, {0, 3, 5, 1, 2, 4}, output.data);
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"Transpose", "perm"}, 1, 1, like_first, transpose_shape, run_transpose, Operator::kAnyRank},
    {"Expand", 2, 2, like_first, expand_shape, expand, 0, 0b10},
    {"Tile", 2, 2, like_first, tile_shape, tile, 0, 0b10},
    {{"DepthToSpace", "blocksize mode"}, 1, 1, like_first, depth_to_space_shape, depth_to_space},
    {{"SpaceToDepth", "blocksize"}, 1, 1, like_first, space_to_depth_shape, space_to_depth},
});

}  // namespace

std::span<const Operator> transpose_operators() { return kOperators; }

}  // namespace twinfer::engine
