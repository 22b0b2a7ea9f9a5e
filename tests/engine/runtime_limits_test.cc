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
  EXPECT_ERROR(shared_runtime().check_bytes(model.bytes(), {.time_limit_ms = 50}), "of 50 ms");
}

/// Each takes a few megabytes, and from many minutes to days.
std::vector<Model> endless_nodes() {
  std::vector<Model> models;
  const auto add = [&](const std::function<Name(Model&)>& build) {
    Model& model = models.emplace_back();
    model.output(build(model));
  };
  const auto spread = [](Model& model, const Sizes& shape) {
    return model.op("Expand", {model.input({1}), model.integers(shape)});
  };
  const auto constant = [](Model& model, const Sizes& shape) {
    return model.op("ConstantOfShape", {model.integers(shape)});
  };
  constexpr int64_t kLong = 1 << 20;
  for (const char* op : {"MaxPool", "AveragePool", "LpPool"}) {
    add([&](Model& m) {
      return m.op(op, {spread(m, {1, 1, 1, 2 * kLong})}, {{"kernel_shape", {1, kLong}}});
    });
  }
  add([&](Model& m) {
    return m.op("Conv", {spread(m, {1, 1, 1, 2 * kLong}), constant(m, {1, 1, 1, kLong})});
  });
  add([&](Model& m) {
    return m.op("Conv", {spread(m, {1, 2, 1400, 1400}), constant(m, {2, 2, 200, 200})});
  });
  add([&](Model& m) {
    return m.op("ConvTranspose", {spread(m, {1, 1, kLong}), spread(m, {1, 1, kLong})});
  });
  add([&](Model& m) { return m.op("LRN", {spread(m, {1, kLong, 1})}, {{"size", kLong}}); });
  // This one is folded, in the plain implementation.
  add([&](Model& m) {
    return m.op("Conv", {constant(m, {1, 1, 128, 128, 128}), constant(m, {1, 1, 64, 64, 64})});
  });
  return models;
}

TEST(TimeLimit, StopsANodePartWay) {
  for (const Model& model : endless_nodes()) {
    for (const auto& [backend, threads] : {std::pair{"cpu", 1}, {"cpu", 2}, {"reference", 1}}) {
      EXPECT_ERROR(run(model, {.threads = threads, .backend = backend, .time_limit_ms = 100}),
                   "the time limit of 100 ms has passed");
    }
  }
}

TEST(TimeLimit, ChangesNoBit) {
  Model model;
  const Name x = model.input({1, 16, 40, 40});
  const Name wide = model.op("Conv", {x, model.weights({16, 1, 13, 13})},
                             {{"group", 16}, {"pads", {6, 6, 6, 6}}});
  const Name sum = model.op("Add", {wide, x});
  model.output(model.op("Conv", {sum, model.weights({96, 16, 7, 7})}));
  model.output(model.op("Conv", {x, model.weights({16, 1, 50, 3})},
                        {{"group", 16}, {"pads", {9, 1, 9, 1}}, {"strides", {1, 2}}}));
  for (const int threads : {1, 3}) {
    EXPECT_EQ(run(model, {.threads = threads, .time_limit_ms = 3'600'000}), run(model));
  }
}

}  // namespace
}  // namespace twinfer::test
