#include "tests/engine/support/model.h"

#include "onnx-ml.pb.h"

namespace twinfer::test {
namespace {

using Kind = onnx::AttributeProto;

void write_tensor(const Array& array, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int>(array.type));
  for (const int64_t size : array.shape) proto.add_dims(size);
  proto.set_raw_data(array.bytes);
}

}  // namespace

Attribute::Attribute(const char* name) : proto_(std::make_shared<onnx::AttributeProto>()) {
  proto_->set_name(name);
}

Attribute::Attribute(const char* name, int64_t integer) : Attribute(name) {
  proto_->set_type(Kind::INT);
  proto_->set_i(integer);
}

Attribute::Attribute(const char* name, float real) : Attribute(name) {
  proto_->set_type(Kind::FLOAT);
  proto_->set_f(real);
}

Attribute::Attribute(const char* name, const char* text) : Attribute(name) {
  proto_->set_type(Kind::STRING);
  proto_->set_s(text);
}

Attribute::Attribute(const char* name, std::initializer_list<int64_t> integers)
    : Attribute(name, Sizes(integers)) {}

Attribute::Attribute(const char* name, const Sizes& integers) : Attribute(name) {
  proto_->set_type(Kind::INTS);
  for (const int64_t integer : integers) proto_->add_ints(integer);
}

Attribute::Attribute(const char* name, const Array& tensor) : Attribute(name) {
  proto_->set_type(Kind::TENSOR);
  write_tensor(tensor, *proto_->mutable_t());
}

Attribute::Attribute(const char* name, const Model& subgraph) : Attribute(name) {
  proto_->set_type(Kind::GRAPH);
  *proto_->mutable_g() = subgraph.proto().graph();
}

Attribute::Attribute(const Attribute&) = default;
Attribute& Attribute::operator=(const Attribute&) = default;
Attribute::~Attribute() = default;

Model::Model(int opset)
    : proto_(std::make_unique<onnx::ModelProto>()), names_used_(std::make_shared<uint32_t>()) {
  proto_->set_ir_version(10);
  proto_->add_opset_import()->set_version(opset);
  proto_->mutable_graph()->set_name("test");
}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

Model Model::subgraph() const {
  Model inner;
  inner.names_used_ = names_used_;
  return inner;
}

std::string Model::new_name(std::string_view stem) {
  return std::string(stem) + '_' + std::to_string((*names_used_)++);
}

Name Model::input(const Array& sample, Declared declared) {
  onnx::ValueInfoProto& input = *proto_->mutable_graph()->add_input();
  input.set_name(new_name("input"));
  feeds_.push_back({input.name(), sample});
  auto& tensor = *input.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(sample.type));
  if (declared == Declared::nothing) return input.name();
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();
  for (const int64_t size : sample.shape) {
    auto& dimension = *shape.add_dim();
    if (declared == Declared::sizes) dimension.set_dim_value(size);
  }
  return input.name();
}

Name Model::input(const Sizes& shape, Declared declared) {
  return input(Array::random(shape, *names_used_), declared);
}

Name Model::constant(const Array& array) {
  onnx::TensorProto& tensor = *proto_->mutable_graph()->add_initializer();
  tensor.set_name(new_name("constant"));
  write_tensor(array, tensor);
  return tensor.name();
}

Name Model::weights(const Sizes& shape, float low, float high) {
  return constant(Array::random(shape, *names_used_, low, high));
}

Name Model::scalar(float number) { return constant(Array::floats({}, {number})); }

Name Model::integers(const Sizes& numbers) { return constant(Array::integers(numbers)); }

Name Model::op(std::string_view type, std::initializer_list<Name> inputs,
               const Attributes& attributes) {
  return op(type, inputs, attributes, 1)[0];
}

std::vector<Name> Model::op(std::string_view type, std::initializer_list<Name> inputs,
                            const Attributes& attributes, size_t count) {
  onnx::NodeProto& node = *proto_->mutable_graph()->add_node();
  constexpr std::string_view kMicrosoft = "com.microsoft";
  if (type.starts_with(kMicrosoft)) {
    type.remove_prefix(kMicrosoft.size() + 1);
    node.set_domain(std::string(kMicrosoft));
  }
  node.set_op_type(std::string(type));
  for (const Name input : inputs) node.add_input(std::string(input));
  for (const Attribute& attribute : attributes) *node.add_attribute() = *attribute.proto_;
  for (size_t i = 0; i < count; ++i) node.add_output(new_name(type));
  return {node.output().begin(), node.output().end()};
}

Name Model::output(Name name) {
  proto_->mutable_graph()->add_output()->set_name(std::string(name));
  return name;
}

std::vector<std::byte> Model::bytes() const {
  std::vector<std::byte> bytes(proto_->ByteSizeLong());
  proto_->SerializeToArray(bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

}  // namespace twinfer::test
