// A caller's limits on memory and time stop a model that would take all of either.
#include "onnx-ml.pb.h"
#include "tests/engine/support/checks.h"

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

/// A Loop that stacks one float in each turn, or else appends it to a sequence.
Model collecting(double trips, bool into_sequence) {
  Model model;
  Model body = model.subgraph();
  const Name turn = body.input(Array::of(ElementType::int64, {}, {0}));
  body.output(body.op("Identity", {body.input(flag(true))}));
  const Name number = body.op("Cast", {turn}, {{"to", 1}});
  const Name count = model.input(Array::of(ElementType::int64, {}, {trips}));
  if (!into_sequence) {
    body.output(number);
    model.output(model.op("Loop", {count, ""}, {{"body", body}}));
    return model;
  }
  const Name list = body.input({1}, Declared::nothing);
  body.proto().mutable_graph()->mutable_input(2)->clear_type();
  body.output(body.op("SequenceInsert", {list, number}));
  const Name all = model.op("Loop", {count, "", model.op("SequenceEmpty", {})}, {{"body", body}});
  model.output(model.op("ConcatFromSequence", {all}, {{"axis", 0}, {"new_axis", 1}}));
  return model;
}

TEST(MemoryLimit, CountsWhatALoopCollects) {
  for (const bool into_sequence : {false, true}) {
    const Model model = collecting(1, into_sequence);
    const Session session = load(model, {.memory_limit = kMebibyte});
    // A sequence's numbers alone would fit, but not its record of each.
    EXPECT_ERROR(run_for(session, model, into_sequence ? 20'000 : 1e9), "memory limit of 1048576");
    EXPECT_EQ(run_for(session, model, 3)[0], Array::floats({3}, {0, 1, 2}));
  }
}

TEST(MemoryLimit, CountsASequenceOfEmptyTensors) {
  Model model;
  const Name x = model.op("Expand", {model.input({1, 1}), model.integers({100'000, 0})});
  model.output(model.op("SequenceLength", {model.op("SplitToSequence", {x})}));
  EXPECT_ERROR(run(model, {.memory_limit = kMebibyte}), "memory limit of 1048576");
  EXPECT_EQ(run(model)[0].numbers(), Numbers{100'000});
}

TEST(Sequences, GrowInALoopWithoutCopyingThemselves) {
  // Copying would take 45 billion steps.
  const Numbers list = run(collecting(300'000, true))[0].numbers();
  ASSERT_EQ(list.size(), 300'000U);
  EXPECT_EQ(list.back(), 299'999);
}

/// Each function calls the one before it twice, so that the last stands for 2^depth nodes.
Model doubling_functions(int depth, size_t name_length) {
  Model model;
  std::string callee = "Neg";
  for (int level = 0; level < depth; ++level) {
    Model body = model.subgraph();
    const Name x = body.input({1});
    const Name y = body.op(callee, {body.op(callee, {x})});
    onnx::FunctionProto& function = *model.proto().add_functions();
    function.set_name(callee = "Twice" + std::to_string(level));
    function.add_input(std::string(x));
    function.add_output(std::string(y));
    *function.mutable_node() = body.proto().graph().node();
    if (level == 0) function.mutable_node(0)->set_name(std::string(name_length, 'n'));
  }
  model.output(model.op(callee, {model.input(Array::floats({1}, {3}))}));
  return model;
}

TEST(Inlining, CountsTowardsBothLimitsAndHasABoundOfItsOwn) {
  EXPECT_EQ(run(doubling_functions(4, 1), {.memory_limit = kMebibyte})[0].numbers(), Numbers{3});
  const Model long_names = doubling_functions(16, 50'000);
  EXPECT_ERROR(load(long_names, {.memory_limit = 8 * kMebibyte}), "memory limit of 8388608");
  EXPECT_ERROR(load(long_names), "the limit for a file of this size");
  EXPECT_ERROR(load(doubling_functions(30, 1), {.time_limit_ms = 1}), "time limit of 1 ms");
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

TEST(MemoryLimit, SaysWhenAModelWouldFitWithoutWinograd) {
  // Each layer's weights take 0.14 MiB in the file, and 0.56 transformed.
  const auto convolutions = [](int64_t side) {
    Model model;
    Name x = model.input({1, 64, side, side}, Declared::rank);
    for (int layer = 0; layer < 8; ++layer)
      x = model.op("Conv", {x, model.weights({64, 64, 3, 3})}, {{"pads", {1, 1, 1, 1}}});
    model.output(x);
    return model;
  };
  const auto advises = [](const Model& model, size_t limit) {
    const std::string error = error_of([&] { run(model, {.threads = 1, .memory_limit = limit}); });
    EXPECT_TRUE(error.starts_with("limit_exceeded")) << error;
    return error.ends_with("pass --no-winograd");
  };
  const Model small = convolutions(8);
  EXPECT_TRUE(advises(small, 2 * kMebibyte));
  EXPECT_ERROR(run(small, {.threads = 1, .memory_limit = 2 * kMebibyte, .winograd = false}),
               "no error");
  EXPECT_FALSE(advises(small, kMebibyte));

  // These load, and then lack room for their tensors.
  const Model large = convolutions(64);
  EXPECT_TRUE(advises(large, 6 * kMebibyte));
  EXPECT_ERROR(run(large, {.threads = 1, .memory_limit = 6 * kMebibyte, .winograd = false}),
               "no error");
  EXPECT_FALSE(advises(convolutions(200), 6 * kMebibyte));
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

TEST(Folding, LeavesToTheRunWhatWouldTakeLong) {
  Model model;
  const auto zeros = [&](int64_t size) {
    return model.op("ConstantOfShape", {model.integers({1, 1, size, size, size})});
  };
  // It has 72 billion products.
  model.output(model.op("Conv", {zeros(128), zeros(64)}));
  EXPECT_ERROR(shared_runtime().check_bytes(model.bytes()), "no error");
  const auto steps = load(model, {.backend = "reference"}).assignments();
  ASSERT_FALSE(steps.empty());
  EXPECT_EQ(steps.back().op, "Conv");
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
  // This one is folded, in the reference implementation.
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

TEST(TimeLimit, StopsASortPartWay) {
  // A run that looks at the clock only between nodes would find no fault after its last one.
  constexpr int64_t kLength = 1 << 21;
  for (const bool is_unique : {false, true}) {
    Model model;
    const Name x = model.input({kLength});
    model.output(is_unique ? model.op("Unique", {x})
                           : model.op("TopK", {x, model.integers({kLength})}, {}, 2)[0]);
    EXPECT_ERROR(run(model, {.time_limit_ms = 50}),
                 is_unique ? "(Unique): the time limit" : "(TopK): the time limit");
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
