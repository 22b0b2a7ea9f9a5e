// Gather.
#include <cstring>

#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

size_t resolve_index(int64_t index, size_t length) {
  const auto count = static_cast<int64_t>(length);
  if (index < -count || index >= count) {
    reject({"index ", index, " is out of range for a dimension of ", count});
  }
  return static_cast<size_t>(index < 0 ? index + count : index);
}

void gather_type(const Inference& node) {
  if (!is_index(node.type(1))) reject({"indices must be int64 or int32, not ", node.type(1)});
  like_first(node);
}

void gather_shape(const Inference& node) {
  const Dims& data = node.shape(0);
  const size_t axis = resolve_axis(node.attributes.integer("axis", 0), data.size());
  Dims shape;
  for (size_t i = 0; i < data.size(); ++i) {
    for (const Dim& dim : i == axis ? node.shape(1) : Dims{data[i]}) shape.push_back(dim);
  }
  node.set_shape(shape);

  const auto from = node.shape_elements(0);
  const auto indices = node.shape_elements(1);
  if (!from || !indices) return;
  Dims& elements = node.outputs[0].elements.emplace();
  for (const Dim& index : *indices) {
    elements.push_back(index.is_constant() ? (*from)[resolve_index(index.value(), from->size())]
                                           : Dim::unknown());
  }
}

void gather(const Invocation& call) {
  const TensorView& data = call.inputs[0];
  const size_t axis = resolve_axis(call.attributes.integer("axis", 0), data.shape.size());
  const AxisSplit split(data.shape, axis, axis + 1);
  const size_t row = split.inner * data.width();
  const size_t count = call.inputs[1].size();
  for (size_t i = 0; i < count; ++i) {
    const size_t index = resolve_index(element_at<int64_t>(call.inputs[1], i), split.length);
    for (size_t outer = 0; outer < split.outer; ++outer) {
      std::memcpy(call.output().data + (outer * count + i) * row,
                  data.data + (outer * split.length + index) * row, row);
    }
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Gather", 2, 2, gather_type, gather_shape, gather},
});

}  // namespace

std::span<const Operator> gather_operators() { return kOperators; }

}  // namespace twinfer::engine
