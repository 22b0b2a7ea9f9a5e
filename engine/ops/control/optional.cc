// Optionals: a tensor or a sequence that may be missing.
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

void wrap_type(const Inference& node) {
  TensorInfo& output = node.outputs[0];
  output.is_optional = true;
  if (node.has(0)) {
    output.type = node.type(0);
    output.kind = node.inputs[0]->kind;
    return;
  }
  // The reader turns a type into its element type's number, and whether it is a sequence.
  const ShapeView type = node.attributes.integers("type");
  if (type.size() != 2) reject({"it needs an input or a type"});
  output.type = element_type_numbered(type[0]);
  output.kind = type[1] != 0 ? ValueKind::sequence : ValueKind::tensor;
}

void wrap(const Production& call) {
  call.outputs[0] = call.inputs.empty() ? Datum() : call.inputs[0];
}

void has_element_type(const Inference& node) {
  node.outputs[0] = TensorInfo(ElementType::boolean, {});
}

void has_element(const Production& call) {
  *call.create_output(0, {}).as<uint8_t>() = !call.inputs.empty() && call.inputs[0] ? 1 : 0;
}

void unwrap_type(const Inference& node) {
  node.outputs[0].type = node.type(0);
  node.outputs[0].kind = node.inputs[0]->kind;
  node.outputs[0].shape = node.inputs[0]->shape;
}

void unwrap(const Production& call) {
  if (!call.inputs[0]) reject({"the optional is empty"});
  call.outputs[0] = call.inputs[0];
}

constexpr uint8_t kContainers = Operator::kContainers;

constexpr auto kOperators = std::to_array<Operator>({
    {{"Optional", "type"}, 0, 1, wrap_type, no_shape, nullptr, kContainers, 0, 1, {}, wrap},
    {"OptionalHasElement",
     0,
     1,
     has_element_type,
     no_shape,
     nullptr,
     kContainers,
     0,
     1,
     {},
     has_element},
    {"OptionalGetElement", 1, 1, unwrap_type, no_shape, nullptr, kContainers, 0, 1, {}, unwrap},
});

}  // namespace

std::span<const Operator> optional_operators() { return kOperators; }

}  // namespace twinfer::engine
