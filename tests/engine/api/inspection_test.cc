// Outlines of graphs, and inspected runs.
#include "engine/api/experimental/inspection.h"

#include <algorithm>
#include <array>

#include "tests/engine/support/checks.h"

namespace twinfer::test {
namespace {

using experimental::GraphOutline;
using experimental::InspectedStep;
using experimental::MemoryBlock;
using experimental::RunInspection;

Model two_convolutions() {
  Model model;
  Name x = model.input({1, 3, 10, 12});
  x = model.op("Relu", {model.op("Conv", {x, model.weights({8, 3, 3, 3})})});
  model.output(model.op("Relu", {model.op("Conv", {x, model.weights({4, 8, 1, 1})})}));
  return model;
}

RunInspection inspect(const Model& model, const SessionOptions& options = {},
                      const experimental::StepObserver& observer = {}) {
  const Session session = load(model, options);
  Bindings bindings = bind_feeds(session, model.feeds());
  return experimental::inspect_run(session, bindings, observer);
}

std::string operators_of(const GraphOutline& outline) {
  std::string text;
  for (const auto& [op, nodes] : outline.operators) text += std::to_string(nodes) + op + " ";
  return text;
}

TEST(Inspection, OutlinesAGraphBeforeAndAfterThePasses) {
  const Model model = two_convolutions();
  const GraphOutline before = experimental::outline_bytes(shared_runtime(), model.bytes());
  const GraphOutline after = experimental::outline_session(load(model));
  EXPECT_EQ(operators_of(before), "2Conv 2Relu ");
  EXPECT_EQ(operators_of(after), "2FusedConv 2Transpose ");
  for (const GraphOutline& outline : {before, after}) {
    EXPECT_EQ(outline.constant_elements, 8U * 27 + 4 * 8);
    EXPECT_EQ(outline.constant_bytes, 4 * outline.constant_elements);
    EXPECT_EQ(outline.values[outline.inputs[0]].description, "float32 [1,3,10,12]");
    EXPECT_EQ(outline.nodes.front().inputs[0], outline.inputs[0]);
    EXPECT_EQ(outline.nodes.back().outputs, outline.outputs);
    EXPECT_EQ(std::ranges::count(outline.values, true, &GraphOutline::Value::is_constant), 2);
  }
}

TEST(Inspection, CountsOperationsAlikeOnBothBackends) {
  std::vector<std::pair<Model, uint64_t>> cases;
  cases.emplace_back(two_convolutions(), 80 * (8 * 27 + 4 * 8));
  const auto add = [&](const char* op, const Sizes& input, const Sizes& weights,
                       const Attributes& attributes, uint64_t multiply_adds) {
    Model model;
    model.output(model.op(op, {model.input(input), model.weights(weights)}, attributes));
    cases.emplace_back(std::move(model), multiply_adds);
  };
  add("MatMul", {2, 3, 5}, {5, 7}, {}, 2 * 3 * 5 * 7);
  add("Gemm", {5, 3}, {7, 5}, {{"transA", 1}, {"transB", 1}}, 3 * 5 * 7);
  add("Conv", {1, 6, 5, 5}, {6, 1, 3, 3}, {{"group", 6}}, 9 * 6 * 9);
  add("ConvTranspose", {1, 4, 3, 5}, {4, 3, 2, 2}, {{"group", 2}}, 15 * 4 * 3 * 4);
  Model attention;
  const Name scores =
      attention.op("MatMul", {attention.input({2, 3, 8}), attention.input({2, 8, 5})});
  attention.output(
      attention.op("MatMul", {attention.op("Softmax", {scores}), attention.input({2, 5, 4})}));
  cases.emplace_back(std::move(attention), 2 * 3 * 5 * (8 + 4));

  for (const auto& [model, multiply_adds] : cases) {
    for (const char* backend : {"cpu", "reference"}) {
      uint64_t operations = 0;
      for (const InspectedStep& step : inspect(model, {.backend = backend}).steps)
        operations += step.operations;
      EXPECT_EQ(operations, 2 * multiply_adds) << backend << ": " << steps_of(model);
    }
  }
}

TEST(Inspection, GivesBlocksThatFillTheArenaAndNeverCollide) {
  const Model model = two_convolutions();
  for (const MemoryPlanner planner : {MemoryPlanner::offset, MemoryPlanner::blob}) {
    const Session session = load(model, {.planner = planner});
    Bindings bindings = bind_feeds(session, model.feeds());
    const std::vector<MemoryBlock> blocks = experimental::inspect_run(session, bindings).blocks;
    std::vector<std::array<size_t, 3>> lifetimes;
    size_t end = 0;
    for (const MemoryBlock& a : blocks) {
      lifetimes.push_back({a.first_step, a.last_step, a.bytes});
      end = std::max(end, a.offset + a.bytes);
      for (const MemoryBlock& b : blocks) {
        if (&a == &b || a.first_step > b.last_step || b.first_step > a.last_step) continue;
        EXPECT_TRUE(a.offset + a.bytes <= b.offset || b.offset + b.bytes <= a.offset);
      }
    }
    // The transposed input, and each convolution's result.
    EXPECT_EQ(lifetimes, (decltype(lifetimes){{0, 1, 1440}, {1, 2, 2560}, {2, 3, 1280}}));
    EXPECT_NEAR(static_cast<double>(end), static_cast<double>(session.memory().arena_bytes), 64);
  }
}

}  // namespace
}  // namespace twinfer::test
