// Weights from outside a model's bytes, the compatibility check, and prepared models.
#include <cstring>

#include "onnx-ml.pb.h"
#include "tests/engine/support/checks.h"

namespace twinfer::test {
namespace {

std::span<const std::byte> bytes_of(const std::string& text) {
  return std::as_bytes(std::span(text));
}

ExternalFile file_of(const char* location, const std::string& contents) {
  return {location, contents.size(), [contents](uint64_t offset, std::span<std::byte> into) {
            std::memcpy(into.data(), contents.data() + offset, into.size());
          }};
}

/// y = x W + b, where W is in "w.bin" after 3 other bytes, and b in "b.bin".
class ExternalWeights : public testing::Test {
 protected:
  ExternalWeights() {
    const Name x = model.input(Array::floats({1, 2}, {1, 2}));
    model.output(model.op("Add", {model.op("MatMul", {x, weights}), bias}));
    move_out(0, "w.bin", "3");
    move_out(1, "./b.bin", "0");
  }

  void move_out(int index, const char* location, const char* offset) {
    onnx::TensorProto& tensor = *model.proto().mutable_graph()->mutable_initializer(index);
    tensor.clear_raw_data();
    tensor.clear_external_data();
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] :
         {std::pair("location", location), std::pair("offset", offset)}) {
      auto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
  }

  Model model;
  Array w = Array::floats({2, 2}, {1, 2, 3, 4});
  Array b = Array::floats({2}, {10, 20});
  Name weights = model.constant(w);
  Name bias = model.constant(b);
  std::vector<Array> expected{Array::floats({1, 2}, {17, 30})};
};

TEST_F(ExternalWeights, ComeFromSeveralFiles) {
  EXPECT_EQ(run(model,
                {.external_files = {file_of("w.bin", "abc" + w.bytes), file_of("b.bin", b.bytes)}}),
            expected);
}

TEST_F(ExternalWeights, AreNamedWhenMissingShortOrMisplaced) {
  const SessionOptions options{
      .external_files = {file_of("w.bin", w.bytes), file_of("b.bin", b.bytes)}};
  EXPECT_ERROR(load(model), "external data file \"w.bin\" is missing");
  EXPECT_ERROR(load(model, options),
               "\"w.bin\" is too short: it has 16 bytes, and the tensor takes 16 from 3 on");
  move_out(0, "w.bin", "18446744073709551615");
  EXPECT_ERROR(load(model, options), "is too short");
  move_out(0, "w.bin", "-1");
  EXPECT_ERROR(load(model, options), "the offset of its external data is \"-1\", not a number");
}

TEST_F(ExternalWeights, MayComeFromDescriptorsAndADeferredReader) {
  std::vector<std::string> asked;
  SessionOptions options{.weights = {{std::string(weights), w.type, w.shape},
                                     {std::string(bias), b.type, b.shape, bytes_of(b.bytes)}}};
  EXPECT_ERROR(load(model, options), "it has no bytes, and there is no reader");
  options.read_weight = [&](const WeightDescriptor& weight, std::span<std::byte> into) {
    asked.push_back(weight.name);
    std::ranges::copy(bytes_of(w.bytes), into.begin());
  };
  EXPECT_EQ(run(model, options), expected);
  EXPECT_EQ(asked, std::vector{std::string(weights)});

  options.read_weight = [](const auto&, auto) { throw std::runtime_error("offline"); };
  EXPECT_ERROR(load(model, options), "backend_failed: tensor \"constant_0\": \"offline\"");
  options.weights[0].shape = {4};
  EXPECT_ERROR(load(model, options),
               "it is float32 [2,2], but the weight given for it is float32 [4]");
  options.weights[0].name = "other";
  EXPECT_ERROR(load(model, options), "no input or initializer for weight \"other\"");
}

TEST_F(ExternalWeights, AreNotNeededToCheckAModel) {
  EXPECT_TRUE(shared_runtime().check_bytes(model.bytes()).empty());
}

TEST(Loading, TakesANodeWithoutInputsThatIsTooLargeToFold) {
  Model model;
  const Name noise = model.op("RandomUniform", {}, {{"shape", {1 << 13, 1 << 13}}});
  model.output(model.op("Mul", {model.input({1}), noise}));
  EXPECT_EQ(load(model).assignments()[0].op, "RandomUniform");
}

TEST(Loading, RefusesAnAttributeThatItsOperatorDoesNotKnow) {
  // The first three are known to what a pass makes of these nodes.
  for (const char* stray : {"activation", "twinfer.activation", "transB", "dilation"}) {
    for (const char* op : {"Conv", "MatMul", "Add"}) {
      Model model;
      model.output(model.op(op, {model.input({1, 3, 3}), model.weights({1, 3, 3})}, {{stray, 1}}));
      EXPECT_ERROR(load(model),
                   std::string("(") + op + "): attribute \"" + stray + "\" is not supported");
    }
  }
}

TEST(Loading, PassesOverTheAttributesThatOnnxKeepsForTools) {
  Model model;
  model.output(model.op("Neg", {model.input(Array::floats({1}, {2}))}, {{"__origin", "a tool"}}));
  EXPECT_EQ(run(model)[0], Array::floats({1}, {-2}));
}

TEST(Descriptors, MakeAnInputAConstant) {
  Model model;
  const Array x = Array::floats({1, 1}, {3});
  const Name input = model.input(x);
  const Name weights = model.input({1, 1});
  model.output(model.op("MatMul", {input, weights}));
  const Session session =
      load(model, {.weights = {{std::string(weights), x.type, x.shape, bytes_of(x.bytes)}}});
  EXPECT_EQ(session.inputs().size(), 1U);
  EXPECT_EQ(session.assignments()[0].op, "FusedMatMul");
  EXPECT_EQ(run(session, {model.feeds()[0]})[0], Array::floats({1, 1}, {9}));
}

TEST(Check, ListsEveryUnsupportedNodeWithItsReason) {
  Model model;
  const Name unknown = model.op("Frobnicate", {model.op("Frobnicate", {model.input({2})})});
  model.output(model.op("Cast", {model.op("Relu", {unknown})}, {{"to", 14}}));
  model.output(model.op("Twiddle", {unknown}));
  std::string list;
  for (const UnsupportedNode& node : shared_runtime().check_bytes(model.bytes()))
    list += node.name + ": " + node.reason + "\n";
  EXPECT_EQ(list,
            "Frobnicate_1: operator \"Frobnicate\" is not supported\n"
            "Frobnicate_2: operator \"Frobnicate\" is not supported\n"
            "Twiddle_5: operator \"Twiddle\" is not supported\n"
            "Cast_4: complex64 tensors are not supported\n");
  EXPECT_ERROR(
      load(model),
      "unsupported operators \"Frobnicate\" in node \"Frobnicate_1\", \"Twiddle\" in node");
}

class Prepared : public testing::Test {
 protected:
  Prepared() {
    const Name x = model.output(model.input({2, 5, 8}, Declared::rank));
    const Name scores = model.op("MatMul", {x, model.op("Transpose", {x}, {{"perm", {0, 2, 1}}})});
    const Name mixed = model.op("MatMul", {model.op("Softmax", {scores}, {{"axis", 2}}), x});
    const Name gated = model.op("Mul", {mixed, model.op("Sigmoid", {mixed})});
    Model body = model.subgraph();
    body.input(Array::of(ElementType::int64, {}, {0}));
    body.output(body.input(Array::of(ElementType::boolean, {}, {1})));
    body.output(
        body.op("Add", {body.op("MatMul", {body.input({2, 5, 8}), model.weights({8, 8})}), x}));
    model.output(model.op("Loop",
                          {model.constant(Array::of(ElementType::int64, {}, {3})), "", gated},
                          {{"body", body}}));
    model.output(model.op("Neg", {model.scalar(2)}));
    file = shared_runtime().prepare_bytes(model.bytes());
    proto.ParseFromArray(file.data(), static_cast<int>(file.size()));
  }

  [[nodiscard]] Session load_proto() const {
    return shared_runtime().load_bytes(bytes_of(proto.SerializeAsString()));
  }

  Model model{11};
  std::vector<std::byte> file;
  onnx::ModelProto proto;
};

TEST_F(Prepared, HoldsTheFusedGraphAndGivesTheSameBits) {
  std::string nodes;
  for (const onnx::NodeProto& node : proto.graph().node())
    nodes += node.domain() + "." + node.op_type() + " ";
  EXPECT_EQ(nodes,
            "twinfer.FusedAttention twinfer.Swish twinfer.Loop twinfer.Identity twinfer.Identity ");
  for (const SessionOptions& options : every_kernel_table()) {
    EXPECT_EQ(run(shared_runtime().load_bytes(file, options), model.feeds()), run(model, options));
  }
  const std::vector<std::byte> again = shared_runtime().prepare_bytes(file);
  EXPECT_EQ(run(shared_runtime().load_bytes(again), model.feeds()), run(model));
}

TEST_F(Prepared, RunsOnTheReferenceBackend) {
  const Array actual =
      run(shared_runtime().load_bytes(file, {.backend = "reference"}), model.feeds())[1];
  const Array expected = run(model, {.backend = "reference"})[1];
  EXPECT_EQ(difference(actual.to_tensor(shared_runtime()), expected.to_tensor(shared_runtime()),
                       {.absolute = 1e-5}),
            "");
}

TEST_F(Prepared, IsNotTakenOnTrust) {
  for (onnx::AttributeProto& attribute :
       *proto.mutable_graph()->mutable_node(0)->mutable_attribute()) {
    if (attribute.ints_size() == 0) continue;
    const onnx::AttributeProto sound = attribute;
    for (const int64_t axis : {-1, 0, 7}) {
      attribute.set_ints(2, axis);
      EXPECT_ERROR(load_proto(), "invalid_model") << attribute.name();
    }
    attribute.clear_ints();
    EXPECT_ERROR(load_proto(), "invalid_model") << attribute.name();
    attribute = sound;
  }
  proto.mutable_graph()->mutable_node(1)->set_op_type("FusedConv");
  EXPECT_ERROR(load_proto(), "unsupported operator \"twinfer.FusedConv\"");
  proto.mutable_opset_import(1)->set_version(3);
  EXPECT_ERROR(load_proto(), "it was prepared in format 3, and this release reads up to 2");
}

}  // namespace
}  // namespace twinfer::test
