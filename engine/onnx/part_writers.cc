#include "engine/onnx/part_writers.h"

#include "engine/core/message.h"
#include "engine/core/strings.h"

namespace twinfer::engine {
namespace {

void write_attribute(const Attribute& attribute, onnx::AttributeProto& proto) {
  using Proto = onnx::AttributeProto;
  using enum Attribute::Kind;
  // In the order of the kinds.
  constexpr std::array kTypes{Proto::INT,    Proto::FLOAT,   Proto::STRING, Proto::INTS,
                              Proto::FLOATS, Proto::STRINGS, Proto::TENSOR};
  proto.set_name(attribute.name);
  proto.set_type(kTypes[static_cast<size_t>(attribute.kind)]);
  if (attribute.kind == integer) return proto.set_i(attribute.integers[0]);
  if (attribute.kind == real) return proto.set_f(attribute.reals[0]);
  if (attribute.kind == text) return proto.set_s(attribute.text);
  if (attribute.kind == tensor) return write_tensor(attribute.tensor, *proto.mutable_t());
  for (const int64_t number : attribute.integers) proto.add_ints(number);
  for (const float number : attribute.reals) proto.add_floats(number);
  for (const std::string& item : attribute.texts) proto.add_strings(item);
}

}  // namespace

void write_tensor(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int32_t>(tensor.type()));
  for (const int64_t size : tensor.shape()) proto.add_dims(size);
  if (tensor.type() != ElementType::string)
    return proto.set_raw_data(tensor.bytes().data(), tensor.bytes().size());
  const Strings strings(tensor.view());
  for (size_t i = 0; i < strings.size(); ++i) proto.add_string_data(std::string(strings[i]));
}

void write_attributes(const Attributes& attributes, onnx::NodeProto& proto) {
  for (const Attribute& attribute : attributes.all()) {
    if (attribute.kind != Attribute::Kind::other && attributes.find(attribute.name) == &attribute)
      write_attribute(attribute, *proto.add_attribute());
  }
}

void write_placeholder(const Placeholder& placeholder, const std::string& name, ElementType type,
                       onnx::ValueInfoProto& proto) {
  proto.set_name(name);
  const ValueKind kind = placeholder.kind;
  onnx::TypeProto* held = proto.mutable_type();
  if (placeholder.is_optional) held = held->mutable_optional_type()->mutable_elem_type();
  if (kind == ValueKind::sequence || kind == ValueKind::sequence_of_maps)
    held = held->mutable_sequence_type()->mutable_elem_type();
  if (kind == ValueKind::map || kind == ValueKind::sequence_of_maps) {
    held->mutable_map_type()->set_key_type(static_cast<int32_t>(placeholder.key_type));
    held = held->mutable_map_type()->mutable_value_type();
  }
  auto& tensor = *held->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int32_t>(type));
  if (!placeholder.shape) return;
  auto& shape = *tensor.mutable_shape();
  for (const auto& [size, label] : *placeholder.shape) {
    auto& dimension = *shape.add_dim();
    if (size) dimension.set_dim_value(*size);
    if (!size && !label.empty()) dimension.set_dim_param(label);
  }
}

std::vector<std::byte> serialize(const onnx::ModelProto& model, const char* what) {
  const size_t size = model.ByteSizeLong();
  if (size > INT32_MAX) fail(ErrorCode::limit_exceeded, {what, " may take at most 2 GiB"});
  std::vector<std::byte> bytes(size);
  model.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(bytes.data()));
  return bytes;
}

}  // namespace twinfer::engine
