// Cast and CastLike.
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

void cast_type(const Inference& node) {
  node.outputs[0].type = element_type_numbered(node.attributes.integer("to"));
}

void cast_like_type(const Inference& node) { node.outputs[0].type = node.type(1); }

void cast_shape(const Inference& node) {
  same_shape(node);
  auto& elements = node.outputs[0].elements = node.shape_elements(0);
  if (!elements || node.outputs[0].type != ElementType::int32) return;
  for (Dim& dim : *elements) {
    if (dim.is_constant()) dim = static_cast<int32_t>(dim.value());
  }
}

void cast(const Invocation& call) { convert(call.inputs[0], call.output()); }

constexpr auto kOperators = std::to_array<Operator>({
    {{"Cast", "round_mode saturate to"},
     1,
     1,
     cast_type,
     cast_shape,
     cast,
     Operator::kElementwise | Operator::kPacked},
    {{"CastLike", "round_mode saturate"},
     2,
     2,
     cast_like_type,
     cast_shape,
     cast,
     Operator::kPacked},
});

}  // namespace

std::span<const Operator> cast_operators() { return kOperators; }

}  // namespace twinfer::engine
