// Cast and CastLike.
#include "engine/core/rare_types.h"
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

Narrowing narrowing_of(const Attributes& attributes) {
  return {attributes.flag("saturate", true), static_cast<Narrowing::Exponent>(attributes.choice(
                                                 "round_mode", {"up", "down", "nearest"}))};
}

void rare_cast_type(const Inference& node) {
  narrowing_of(node.attributes);
  cast_type(node);
  if (node.type(0) == ElementType::string || node.outputs[0].type == ElementType::string)
    reject({"it casts only numbers"});
}

void cast_rare(const Invocation& call) {
  const TensorView& input = call.inputs[0];
  const TensorView& output = call.output();
  if (!is_rare(output.type)) return cast(call);
  const Narrowing narrowing = narrowing_of(call.attributes);
  const bool wraps =
      !is_narrow_float(output.type) && !is_floating(input.type) && !is_narrow_float(input.type);
  const int64_t sign = output.type == ElementType::int2 ? 2 : 0;
  for (size_t i = 0, size = output.size(); i < size; ++i) {
    const double value =
        wraps ? static_cast<double>(((element_at<int64_t>(input, i) & 3) ^ sign) - sign)
              : element_at<double>(input, i);
    write_rare_element(value, output, i, narrowing);
  }
}

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"twinfer.CastRare", "round_mode saturate to"},
     1,
     1,
     rare_cast_type,
     same_shape,
     cast_rare,
     Operator::kRareValues},
});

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
std::span<const Operator> rare_cast_operators() { return kRareOperators; }

}  // namespace twinfer::engine
