// A caller's limits on memory and time stop a model that would take all of either.
#include "tests/engine/runtime_checks.h"

namespace twinfer::test {
namespace {

constexpr size_t kMebibyte = 1 << 20;

/// A Loop over one float, or over what `step` makes of it, for as many trips as an input says.
Model looping(double trips, const std::function<Name(Model&, Name)>& step) {
  Model model;
  Model body = model.subgraph();
  body.input(Array::of(ElementType::int64, {}, {0}));
  body.output(body.op("Identity", {body.input(Array::of(ElementType::boolean, {}, {1}))}));
  body.output(step(body, body.input({1}, Declared::rank)));
  const Name count = model.input(Array::of(ElementType::int64, {}, {trips}));
  model.output(
      model.op("Loop", {count, "", model.input(Array::floats({1}, {3}))}, {{"body", body}}));
  return model;
}

std::vector<Array> run_for(const Session& session, const Model& loop, double trips) {
  std::vector<Feed> feeds = loop.feeds();
  feeds[0].array = Array::of(ElementType::int64, {}, {trips});
  return run(session, feeds);
}

TEST(MemoryLimit, StopsALoopThatDoublesItsTensorAndSparesTheSession) {
  const Model model =
      looping(1, [](Model& body, Name x) { return body.op("Concat", {x, x}, {{"axis", 0}}); });
  const Session session = load(model, {.memory_limit = kMebibyte});
  const size_t before = shared_runtime().allocated_bytes();
  for (int round = 0; round < 3; ++round) {
    EXPECT_ERROR(run_for(session, model, 60), "are left of the memory limit of 1048576");
    EXPECT_LE(shared_runtime().allocated_bytes(), before + kMebibyte);
    EXPECT_EQ(run_for(session, model, 15)[0].shape, Sizes{1 << 15});
  }
}

TEST(MemoryLimit, CoversWeightsAndFolding) {
  Model weighty;
  weighty.output(weighty.op("MatMul", {weighty.input({1, 256}), weighty.weights({256, 256})}));
  EXPECT_ERROR(load(weighty, {.memory_limit = kMebibyte / 8}), "limit_exceeded: ");
  EXPECT_EQ(run(weighty, {.memory_limit = kMebibyte}), run(weighty));

  Model folded;
  folded.output(folded.op("ConstantOfShape", {folded.integers({1024, 1024})}));
  EXPECT_ERROR(load(folded, {.memory_limit = kMebibyte}), "(ConstantOfShape): it needs 4194304");
  EXPECT_ERROR(shared_runtime().prepare_bytes(folded.bytes(), {.memory_limit = kMebibyte}),
               "limit_exceeded: ");
}

TEST(MemoryLimit, CountsTheOutputsThatTheCallerStillHolds) {
  Model model;
  const Name y = model.output(model.op("Neg", {model.input({1024, 100})}));
  const Session session = load(model, {.memory_limit = kMebibyte});
  const auto output = [&] {
    Bindings bindings = bind_feeds(session, model.feeds());
    session.run(bindings);
    return bindings.get(y);
  };
  std::vector held{output(), output()};
  EXPECT_ERROR(output(), "limit_exceeded: ");
  held.pop_back();
  EXPECT_ERROR(output(), "no error");
}

TEST(TimeLimit, StopsAnEndlessLoop) {
  const Model model = looping(1e18, [](Model& body, Name x) { return body.op("Identity", {x}); });
  EXPECT_ERROR(run(model, {.time_limit_ms = 50}), "the time limit of 50 ms has passed");
  const Session patient = load(model, {.time_limit_ms = 3'600'000});
  EXPECT_EQ(run_for(patient, model, 100)[0], Array::floats({1}, {3}));
  EXPECT_ERROR(load(model, {.time_limit_ms = -1}), "invalid_argument: the time limit");
}

TEST(TimeLimit, StopsFoldingThatWouldTakeMinutes) {
  Model model;
  Name x = model.op("ConstantOfShape", {model.integers({1024, 1024})});
  for (int i = 0; i < 5000; ++i) x = model.op("Cos", {x});
  model.output(x);
  EXPECT_ERROR(load(model, {.time_limit_ms = 50}), "the time limit of 50 ms has passed");
}

}  // namespace
}  // namespace twinfer::test
