// A damaged or ill-formed model gets an error. The sanitizers' builds see that it gets no more.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "onnx-ml.pb.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

using Bytes = std::vector<std::byte>;

/// Small weights and many attributes, so that most bytes of the file mean something.
Model network() {
  Model m;
  Name x =
      m.op("Conv", {m.input({1, 2, 5, 4}, Declared::rank), m.weights({2, 1, 2, 1}), m.weights({2})},
           {{"group", 2}, {"pads", {1, 0, 1, 1}}, {"strides", {1, 2}}, {"dilations", {2, 1}}});
  x = m.op("MaxPool", {m.op("Relu", {x})}, {{"kernel_shape", {2, 2}}, {"auto_pad", "SAME_UPPER"}});
  x = m.op("Reshape", {x, m.integers({0, -1, 3})});
  const Name keys = m.op("Transpose", {x}, {{"perm", {0, 2, 1}}});
  x = m.op("MatMul", {m.op("Softmax", {m.op("MatMul", {x, keys})}, {{"axis", 2}}), x});
  x = m.op("Gather", {x, m.op("Constant", {}, {{"value", Array::integers({1, -2})}})},
           {{"axis", 1}});
  x = m.op("Concat", {x, m.op("Slice", {x, m.integers({1}), m.integers({9}), m.integers({2})})},
           {{"axis", -1}});
  x = m.op("LayerNormalization", {x, m.weights({5})}, {{"epsilon", 0.1F}});
  m.output(m.op("Gemm", {m.op("Flatten", {x}, {{"axis", 2}}), m.weights({1, 5})}, {{"transB", 1}}));
  return m;
}

std::string error_of_running(const Bytes& file, const Model& original, const char* backend = "") {
  return error_of([&] {
    run(shared_runtime().load_bytes(file, {.threads = 1, .backend = backend}), original.feeds());
  });
}

TEST(Reader, ChecksWeightsBeforePackingThemWhateverIsKnownOfTheInput) {
  const Array bytes = Array::of(ElementType::uint8, {1, 1, 16}, std::vector<double>(16));
  const std::vector<std::function<Name(Model&, Name)>> misfits{
      [&](Model& m, Name x) {
        return m.op("com.microsoft.MatMulNBits", {x, m.constant(bytes), m.weights({64})},
                    {{"K", 32}, {"N", 64}, {"bits", 4}, {"block_size", 32}});
      },
      [](Model& m, Name x) { return m.op("Conv", {x, m.weights({64, 3, 1, 1}), m.weights({2})}); },
      [](Model& m, Name x) {
        return m.op("LSTM", {x, m.weights({1, 4, 3}), m.weights({1, 256, 64})});
      },
  };
  for (const auto& misfit : misfits) {
    Model model;
    model.output(misfit(model, model.input({1, 32}, Declared::nothing)));
    EXPECT_THROW(load(model), Error);
  }
}

TEST(Reader, RefusesEveryTruncation) {
  const Model model = network();
  const Bytes file = model.bytes();
  ASSERT_EQ(error_of_running(file, model), "no error");
  for (ptrdiff_t size = 0; size < std::ssize(file); ++size) {
    const std::string error = error_of_running({file.begin(), file.begin() + size}, model);
    ASSERT_TRUE(error.starts_with("invalid_model: ")) << size << " bytes: " << error;
  }
}

TEST(Reader, SurvivesAChangeToEveryByte) {
  const Model model = network();
  const Bytes file = model.bytes();
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a test repeats.
  size_t refused = 0;
  size_t ran = 0;
  for (size_t at = 0; at < file.size(); ++at) {
    // The middle bytes of an int64 would make a size that is valid, but takes gigabytes.
    const bool is_among_zeros = file[at] == std::byte{0} && file[at - 1] == std::byte{0};
    for (const uint32_t flipped : {1U << random() % 3, is_among_zeros ? 0 : 8U << random() % 5}) {
      Bytes changed = file;
      changed[at] ^= static_cast<std::byte>(flipped);
      const std::string error = error_of_running(changed, model, at % 4 == 0 ? "reference" : "cpu");
      ++(error == "no error" ? ran : refused);
      ASSERT_TRUE(std::ranges::none_of(error, [](unsigned char c) { return c < ' '; }))
          << "byte " << at << ": " << error;
    }
  }
  EXPECT_GT(refused, file.size() / 2);
  EXPECT_GT(ran, file.size() / 10);
}

TEST(Reader, NamesWhatIsWrongWithAGraph) {
  using Graph = onnx::GraphProto;
  const struct {
    void (*damage)(Graph&);
    const char* code;
    const char* place;
  } kCases[] = {
      {[](Graph& g) { g.mutable_node(0)->set_input(0, "Relu_3"); }, "invalid_model", "cycle"},
      {[](Graph& g) { g.mutable_node(1)->set_input(0, "Relu_3"); }, "invalid_model", "cycle"},
      {[](Graph& g) { g.mutable_node(0)->set_input(0, "x\n"); }, "invalid_model", R"("x\x0a")"},
      {[](Graph& g) { g.mutable_node(0)->set_input(0, ""); }, "invalid_model", "Add_2"},
      {[](Graph& g) { g.mutable_node(0)->add_input("input_0"); }, "invalid_model", "Add_2"},
      {[](Graph& g) { g.mutable_node(1)->add_output("more"); }, "invalid_model", "Relu_3"},
      {[](Graph& g) { *g.add_node() = g.node(0); }, "invalid_model", "Add_2"},
      {[](Graph& g) { g.mutable_node(1)->set_op_type("Frobnicate"); }, "unsupported", "Frobnicate"},
      {[](Graph& g) { g.mutable_output(0)->set_name("absent"); }, "invalid_model", "absent"},
      {[](Graph& g) { g.clear_output(); }, "invalid_model", "no outputs"},
      {[](Graph& g) { g.mutable_initializer(0)->set_dims(0, 4); }, "invalid_model", "constant_1"},
      {[](Graph& g) { g.mutable_initializer(0)->set_dims(0, -3); }, "invalid_model", "constant_1"},
      {[](Graph& g) { g.mutable_initializer(0)->add_dims(INT64_MAX); }, "", "constant_1"},
      {[](Graph& g) { g.mutable_initializer(0)->clear_raw_data(); }, "invalid_model", "constant_1"},
      {[](Graph& g) { g.mutable_initializer(0)->set_data_type(99); }, "", "constant_1"},
      {[](Graph& g) { g.mutable_initializer(0)->set_data_type(6); }, "invalid_model", "Add_2"},
  };
  for (const auto& [damage, code, place] : kCases) {
    Model m;
    m.output(m.op("Relu", {m.op("Add", {m.input({3}), m.weights({3})})}));
    damage(*m.proto().mutable_graph());
    const std::string error = error_of([&] { load(m); });
    EXPECT_TRUE(error.starts_with(code) && error.find(place) != error.npos)
        << place << ": " << error;
  }
}

TEST(Reader, TakesNodesInAnyOrderAndChainsOfAnyLength) {
  // A walk by recursion would overflow the stack of WebAssembly.
  constexpr int kLength = 10001;
  Model m;
  Name x = m.input(Array::floats({1}, {2}));
  for (int i = 0; i < kLength; ++i) x = m.op("Neg", {x});
  m.output(x);
  auto& nodes = *m.proto().mutable_graph()->mutable_node();
  std::reverse(nodes.pointer_begin(), nodes.pointer_end());
  EXPECT_EQ(run(m)[0], Array::floats({1}, {-2}));
}

}  // namespace
}  // namespace twinfer::test
