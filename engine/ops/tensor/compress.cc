// NonZero and Compress: as many positions or slices as there are true elements.
#include "engine/ops/catalog.h"
#include "engine/ops/tensor/gather.h"

namespace twinfer::engine {
namespace {

/// The flat indices of the elements that are not zero, in order.
Tensor true_positions(Allocator& allocator, const TensorView& tensor) {
  const Tensor truths = converted(allocator, tensor, ElementType::boolean);
  const std::span<const std::byte> flags = truths.bytes();
  const int64_t count = std::ssize(flags) - std::ranges::count(flags, std::byte{0});
  Tensor positions(allocator, ElementType::int64, Shape{count});
  auto* next = positions.as<int64_t>();
  for (size_t i = 0; i < flags.size(); ++i) {
    if (flags[i] != std::byte{0}) *next++ = static_cast<int64_t>(i);
  }
  return positions;
}

void non_zero_type(const Inference& node) { node.outputs[0].type = ElementType::int64; }

void non_zero_shape(const Inference& node) {
  const std::optional<Dims>& shape = node.inputs[0]->shape;
  node.set_shape({shape ? std::ssize(*shape) : Dim::unknown(), Dim::unknown()});
}

void non_zero(const Production& call) {
  const ShapeView shape = call.input(0).shape;
  const Tensor positions = true_positions(call.allocator, call.input(0));
  const size_t count = positions.size();
  auto* coordinates =
      call.create_output(0, Shape{std::ssize(shape), static_cast<int64_t>(count)}).as<int64_t>();
  for (size_t i = 0; i < count; ++i) {
    int64_t rest = positions.as<int64_t>()[i];
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      coordinates[axis * count + i] = rest % shape[axis];
    }
  }
}

void compress_type(const Inference& node) {
  if (node.type(1) != ElementType::boolean) {
    reject({"the condition is ", node.type(1), ", not bool"});
  }
  like_first(node);
}

void compress_shape(const Inference& node) {
  require_shape(node, 1, {Dim::unknown()}, "the condition");
  set_selection_shape(node);
}

void compress(const Production& call) {
  // As in onnxruntime, a condition that is too long is cut short.
  TensorView condition = call.input(1);
  const size_t length = selection_split(call.attributes, call.input(0).shape).length;
  const Shape shape{static_cast<int64_t>(std::min(length, condition.size()))};
  condition.shape = shape;
  produce_selection(call, true_positions(call.allocator, condition).view());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"NonZero",
     1,
     1,
     non_zero_type,
     non_zero_shape,
     nullptr,
     Operator::kAnyRank,
     0,
     1,
     {},
     non_zero},
});

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"Compress", "axis"},
     2,
     2,
     compress_type,
     compress_shape,
     nullptr,
     Operator::kAnyRank,
     0,
     1,
     {},
     compress},
});

}  // namespace

std::span<const Operator> compress_operators() { return kOperators; }
std::span<const Operator> rare_compress_operators() { return kRareOperators; }

}  // namespace twinfer::engine
