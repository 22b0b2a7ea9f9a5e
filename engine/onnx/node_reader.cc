#include "engine/onnx/node_reader.h"

#include "engine/onnx/rare_readers.h"
#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/operator.h"

namespace twinfer::engine {
namespace {

using Kind = Attribute::Kind;
using AttributeProto = onnx::AttributeProto;

/// An element type's number, and whether the type is a sequence.
Shape describe_type(const onnx::TypeProto& type) {
  if (type.has_optional_type()) return describe_type(type.optional_type().elem_type());
  const bool is_sequence = type.has_sequence_type();
  return {(is_sequence ? type.sequence_type().elem_type() : type).tensor_type().elem_type(),
          is_sequence};
}

void add_attribute(const AttributeProto& proto, Attributes& attributes) {
  const std::string& name = proto.name();
  switch (proto.type()) {
    case AttributeProto::INT:
      attributes.set_integer(name, proto.i());
      break;
    case AttributeProto::FLOAT:
      attributes.set_real(name, proto.f());
      break;
    case AttributeProto::STRING:
      attributes.set_text(name, proto.s());
      break;
    case AttributeProto::INTS:
      attributes.set_integers(name, {proto.ints().data(), static_cast<size_t>(proto.ints_size())});
      break;
    case AttributeProto::FLOATS:
      attributes.add(name, Kind::reals).reals.assign(proto.floats().begin(), proto.floats().end());
      break;
    case AttributeProto::STRINGS:
      attributes.add(name, Kind::texts).texts = {proto.strings().begin(), proto.strings().end()};
      break;
    case AttributeProto::TYPE_PROTO:
      attributes.set_integers(name, describe_type(proto.tp()));
      break;
    default:
      attributes.add(name, Kind::other);
  }
}

Tensor to_tensor(const Attribute& attribute, Allocator& allocator) {
  const Kind kind = attribute.kind;
  if (kind == Kind::integer || kind == Kind::integers) {
    const Shape shape = kind == Kind::integer ? Shape() : Shape{std::ssize(attribute.integers)};
    return Tensor::of<int64_t>(allocator, ElementType::int64, shape, attribute.integers);
  }
  if (kind == Kind::real || kind == Kind::reals) {
    const Shape shape = kind == Kind::real ? Shape() : Shape{std::ssize(attribute.reals)};
    return Tensor::of<float>(allocator, ElementType::float32, shape, attribute.reals);
  }
  decline({"attribute ", Quoted{attribute.name}, " must hold numbers, or a dense tensor of them"});
}

void check_count(const char* what, size_t count, size_t least, size_t most) {
  if (count < least) reject({"it needs at least ", least, what, ", but has ", count});
  if (count > most) reject({"it takes at most ", most, what, ", but has ", count});
}

}  // namespace

StoredNode::StoredNode(MessageWalker& walker, ByteRange range) {
  walker.parse(range, proto, [&](int field, ByteRange contents) {
    if (field == onnx::NodeProto::kAttributeFieldNumber) attributes.push_back(contents);
    return field == onnx::NodeProto::kAttributeFieldNumber ||
           field == onnx::NodeProto::kDocStringFieldNumber;
  });
}

const std::string& StoredNode::name() const {
  return proto.name().empty() && proto.output_size() > 0 ? proto.output(0) : proto.name();
}

std::string qualified_name(const std::string& domain, const std::string& name) {
  return is_default_domain(domain) ? name : domain + "." + name;
}

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

StoredAttribute::StoredAttribute(MessageWalker& walker, ByteRange range) {
  walker.parse(range, proto, [&](int field, ByteRange contents) {
    if (field == AttributeProto::kTFieldNumber) tensor = contents;
    if (field == AttributeProto::kGFieldNumber) graph = contents;
    if (field == AttributeProto::kSparseTensorFieldNumber) sparse_tensor = contents;
    return field == AttributeProto::kTFieldNumber || field == AttributeProto::kGFieldNumber ||
           field == AttributeProto::kSparseTensorFieldNumber ||
           field == AttributeProto::kGraphsFieldNumber;
  });
}

Attributes read_attributes(std::span<const StoredAttribute> stored, const TensorReader& tensors) {
  Attributes attributes;
  for (const auto& [proto, tensor, graph, sparse_tensor] : stored) {
    if (proto.name() == kFusedActivation) continue;
    if (tensor) {
      Value value;
      value.name = compose({"attribute ", proto.name()});
      tensors.read(*tensor, value);
      attributes.add(proto.name(), Kind::tensor).tensor = value.read();
    } else if (!graph) {
      add_attribute(proto, attributes);
    }
  }
  return attributes;
}

void read_constant_node(std::span<const StoredAttribute> stored, const TensorReader& tensors,
                        Value& value) {
  if (stored.size() != 1 || stored[0].graph)
    reject({"it must have one attribute, which holds its value"});
  if (stored[0].tensor) return tensors.read(*stored[0].tensor, value);
  const onnx::AttributeProto& proto = stored[0].proto;
  if (stored[0].sparse_tensor || proto.type() == AttributeProto::STRING ||
      proto.type() == AttributeProto::STRINGS) {
    return read_rare_constant(stored[0], tensors, value);
  }
  Attributes attributes;
  add_attribute(proto, attributes);
  value.info = TensorInfo(to_tensor(attributes.all()[0], tensors.allocator()));
}

void require_known_attributes(const Operator& op, std::span<const StoredAttribute> stored) {
  for (const StoredAttribute& attribute : stored) {
    const std::string& name = attribute.proto.name();
    // ONNX's checker leaves names that begin so to tools, as notes that have no meaning.
    if (!op.has_attribute(name) && !name.starts_with("__"))
      decline({"attribute ", Quoted{name}, " is not supported"});
  }
}

void upgrade_and_check(Node& node, Graph& graph) {
  const Operator& op = *node.op;
  for (size_t input = 1; input <= op.former_attributes.size(); ++input) {
    const char* name = op.former_attributes[input - 1];
    const Attribute* attribute = name ? node.attributes.find(name) : nullptr;
    if (!attribute || node.input(input)) continue;
    node.inputs.resize(std::max(node.inputs.size(), input + 1));
    node.inputs[input] = graph.add_constant(to_tensor(*attribute, graph.allocator()));
  }

  check_count(" inputs", node.inputs.size(), op.min_inputs, op.max_inputs);
  check_count(" outputs", node.outputs.size(), 1, op.max_outputs);
  const size_t required = op.max_inputs == Operator::kVariadic ? node.inputs.size() : op.min_inputs;
  for (size_t input = 0; input < required; ++input) {
    if (!node.inputs[input]) reject({"input ", input, " is missing"});
  }
}

}  // namespace twinfer::engine
