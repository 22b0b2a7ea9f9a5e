// Planners, views, switches and shared weights.
#include <numeric>
#include <random>

#include "onnx-ml.pb.h"
#include "tests/engine/support/checks.h"

namespace twinfer::test {
namespace {

/// Lists of 8 to 64 floats, joined, parted and combined at random, so that they share memory in
/// every way. Small whole numbers keep the arithmetic exact, and the test does it too.
struct Tangle {
  explicit Tangle(uint32_t seed) : random(seed) {
    Numbers start(16);
    for (double& number : start) number = static_cast<double>(random() % 7);
    lists.push_back({model.input(Array::of(ElementType::float32, {16}, start)), start});
    for (int i = 0; i < 30; ++i) grow();
    for (int i = 0; i < 3; ++i) {
      const List& list = lists[lists.size() - 1 - static_cast<size_t>(i) * 4];
      model.output(model.op("Floor", {list.name}));
      expected.push_back(list.numbers);
    }
  }

  struct List {
    Name name;
    Numbers numbers;
  };

  List pick() { return lists[lists.size() - 1 - random() % std::min<size_t>(lists.size(), 5)]; }

  void grow() {
    List a = pick();
    const List b = pick();
    const auto half = static_cast<int64_t>(a.numbers.size() / 2);
    const auto middle = a.numbers.begin() + static_cast<ptrdiff_t>(half);
    const auto choice = random() % 6;
    if (choice == 0 && a.numbers.size() + b.numbers.size() <= 64) {
      a.numbers.insert(a.numbers.end(), b.numbers.begin(), b.numbers.end());
      lists.push_back({model.op("Concat", {a.name, b.name}, {{"axis", 0}}), a.numbers});
    } else if (choice == 1 && half >= 8) {
      const auto parts =
          model.op("Split", {a.name, model.integers({half, std::ssize(a.numbers) - half})}, {}, 2);
      lists.push_back({parts[0], {a.numbers.begin(), middle}});
      lists.push_back({parts[1], {middle, a.numbers.end()}});
    } else if (choice == 2 && half >= 8) {
      lists.push_back({model.op("Slice", {a.name, model.integers({half}), model.integers({999})}),
                       {middle, a.numbers.end()}});
    } else if (choice == 3) {
      lists.push_back({model.op("Reshape", {a.name, model.integers({-1})}), a.numbers});
    } else if (a.numbers.size() == b.numbers.size()) {
      for (size_t i = 0; i < a.numbers.size(); ++i) a.numbers[i] += b.numbers[i];
      lists.push_back({model.op("Add", {a.name, b.name}), a.numbers});
    } else {
      for (double& number : a.numbers) number = -number;
      lists.push_back({model.op("Neg", {a.name}), a.numbers});
    }
  }

  std::mt19937 random;
  Model model;
  std::vector<List> lists;
  std::vector<Numbers> expected;
};

std::vector<SessionOptions> every_switch() {
  std::vector<SessionOptions> all;
  all.reserve(16);
  for (int bits = 0; bits < 16; ++bits) {
    all.push_back({.planner = (bits & 1) != 0 ? MemoryPlanner::blob : MemoryPlanner::offset,
                   .share_scratch = (bits & 2) == 0,
                   .share_tensors = (bits & 4) == 0,
                   .share_weights = (bits & 8) == 0});
  }
  return all;
}

TEST(Plans, MadeFromTheLastAreLikeFreshOnes) {
  // Each input changes alone: a shape that one output follows, and elements that decide another's.
  Model model;
  const Name x = model.input({2, 3}, Declared::rank);
  const Name y = model.input({6}, Declared::rank);
  const Name ends = model.input(Array::integers({2}));
  const Name rows = model.op("Shape", {x}, {{"end", 1}});
  const Name sizes = model.op("Concat", {rows, model.integers({-1})}, {{"axis", 0}});
  const Name folded = model.output(model.op("Reshape", {model.op("Neg", {y}), sizes}));
  model.output(model.op("Slice", {model.op("Abs", {y}), model.integers({0}), ends}));
  model.output(model.op("Cast", {sizes}, {{"to", 1}}));

  const Session session = load(model);
  std::vector<Feed> feeds = model.feeds();
  const auto counting = [](const Sizes& shape, size_t count) {
    Numbers elements(count);
    std::iota(elements.begin(), elements.end(), 1);
    return Array::of(ElementType::float32, shape, elements);
  };
  const std::vector<std::pair<size_t, Array>> changes{
      {0, counting({2, 1}, 2)}, {0, counting({3, 1}, 3)}, {2, Array::integers({5})},
      {1, counting({12}, 12)},  {0, counting({4, 1}, 4)}, {2, Array::integers({0})}};
  for (const auto& [input, array] : changes) {
    feeds[input].array = array;
    EXPECT_EQ(run(session, feeds), run(load(model), feeds));
    // Neither a plan for fewer outputs nor one that fails may mislead the next.
    Bindings bindings = bind_feeds(session, feeds);
    if (input == 1) session.run(bindings, {.outputs = {std::string(folded)}});
    bindings.set(x, counting({7, 1}, 7).to_tensor(shared_runtime()));
    EXPECT_ERROR(session.run(bindings), "(Reshape)");
  }
}

TEST(Weights, StayAtTheirOwnSizeWithoutWinograd) {
  Model model;
  model.output(model.op("Conv", {model.input({1, 64, 9, 9}), model.weights({64, 64, 3, 3})}));
  constexpr size_t kInFile = sizeof(float) * 64 * 64 * 9;
  EXPECT_GE(load(model).memory().weight_bytes, 4 * kInFile);
  EXPECT_LT(load(model, {.winograd = false}).memory().weight_bytes, kInFile * 9 / 8);
}

/// A transformer's block over [batch, length, 32].
Model block(int64_t length) {
  Model model;
  const Name x = model.input({1, length, 32}, Declared::rank);
  model.proto()
      .mutable_graph()
      ->mutable_input(0)
      ->mutable_type()
      ->mutable_tensor_type()
      ->mutable_shape()
      ->mutable_dim(2)
      ->set_dim_value(32);
  const auto dense = [&](Name input, int64_t from, int64_t to) {
    return model.op("MatMul", {input, model.weights({from, to})});
  };
  const Name keys = model.op("Transpose", {dense(x, 32, 32)}, {{"perm", {0, 2, 1}}});
  const Name scores = model.op("Softmax", {model.op("MatMul", {dense(x, 32, 32), keys})});
  const Name mixed =
      model.op("Add", {dense(model.op("MatMul", {scores, dense(x, 32, 32)}), 32, 32), x});
  const Name wide = model.op("Gelu", {dense(mixed, 32, 130)});
  model.output(model.op("LayerNormalization", {dense(wide, 130, 32), model.weights({32})}));
  return model;
}

TEST(Memory, SharingNeverCorruptsATensor) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    const Tangle tangle(seed);
    for (const MemoryPlanner planner : {MemoryPlanner::offset, MemoryPlanner::blob}) {
      const std::vector<Array> outputs = run(tangle.model, {.planner = planner});
      for (size_t i = 0; i < outputs.size(); ++i)
        ASSERT_EQ(outputs[i].numbers(), tangle.expected[i]) << seed;
    }
  }
}

TEST(Memory, NoSwitchChangesABit) {
  const Model model = block(21);
  const std::vector<Array> expected = run(model);
  for (const SessionOptions& options : every_switch()) EXPECT_EQ(run(model, options), expected);
}

MemoryUse memory_after_run(const Model& model, const SessionOptions& options = {}) {
  const Session session = load(model, options);
  run(session, model.feeds());
  return session.memory();
}

TEST(Memory, EachSwitchSavesWhatItSays) {
  const Model model = block(64);
  const MemoryUse shared = memory_after_run(model);
  EXPECT_EQ(shared.arena_bytes, shared.peak_live_bytes);
  EXPECT_GT(memory_after_run(model, {.planner = MemoryPlanner::blob}).arena_bytes,
            shared.arena_bytes);
  EXPECT_GT(memory_after_run(model, {.share_tensors = false}).arena_bytes, shared.arena_bytes);
  EXPECT_GT(memory_after_run(model, {.share_scratch = false}).scratch_bytes, shared.scratch_bytes);
}

TEST(Memory, ViewsTakeNoStepAndElementwiseNodesRunInPlace) {
  Model model;
  const Name x = model.input({1, 256});
  const Name joined =
      model.op("Concat", {model.op("Relu", {x}), model.op("Sigmoid", {x})}, {{"axis", 1}});
  const Name rows = model.op(
      "Reshape", {model.op("Tanh", {model.op("Neg", {joined})}), model.integers({4, 128})});
  const auto halves = model.op("Split", {rows}, {{"num_outputs", 2}}, 2);
  const Name row = model.op("Slice", {halves[1], model.integers({1}), model.integers({2})});
  model.output(model.op("Mul", {halves[0], row}));
  EXPECT_EQ(steps_of(model), "Relu Sigmoid Map Mul");
  EXPECT_EQ(memory_after_run(model).arena_bytes, 512 * sizeof(float));
  EXPECT_EQ(run(model), run(model, {.share_tensors = false}));
}

TEST(Memory, ARepeatedRunAllocatesOnlyItsOutputs) {
  const Model model = block(21);
  const Session session = load(model);
  Bindings bindings = bind_feeds(session, model.feeds());
  session.run(bindings);
  const size_t before = shared_runtime().allocation_count();
  session.run(bindings);
  EXPECT_EQ(shared_runtime().allocation_count(), before + 1);
}

TEST(Memory, TemporariesAreKeptForOneMoreRunOnly) {
  Model model;
  // The reference implementation works on a copy, and the mask's count starts a new segment.
  const Name x = model.op("LogSoftmax", {model.input({1000}, Declared::rank)});
  model.output(model.op("Neg", {model.op("NonZero", {x})}));
  const Runtime runtime;
  const Session session = runtime.load_bytes(model.bytes());
  run(session, model.feeds());
  const size_t before = runtime.allocation_count();
  run(session, model.feeds());
  EXPECT_EQ(runtime.allocation_count(), before + 1);
  EXPECT_GE(session.memory().scratch_bytes, 1000 * sizeof(double));
  run(session, {{model.feeds()[0].name, Array::random({2}, 1)}});
  EXPECT_LT(session.memory().scratch_bytes, 1000U);
}

TEST(Memory, ShorterSequencesFitThePlanForTheLongest) {
  const Model model = block(1);
  const std::string& x = model.feeds()[0].name;
  const Session unplanned = load(model);
  for (const MemoryPlanner planner : {MemoryPlanner::offset, MemoryPlanner::blob}) {
    const Session session =
        load(model, {.planner = planner, .max_sequence_length = 70, .max_batch_size = 2});
    const MemoryUse planned = session.memory();
    EXPECT_GE(planned.arena_bytes, 2 * 70 * 130 * sizeof(float));
    for (int64_t length = 1; length <= 70; length += 3) {
      const std::vector<Feed> feeds{{x, Array::random({1 + length % 2, length, 32}, 1)}};
      ASSERT_EQ(run(session, feeds), run(unplanned, feeds));
    }
    EXPECT_EQ(session.memory().arena_bytes, planned.arena_bytes);
    EXPECT_EQ(session.memory().scratch_bytes, planned.scratch_bytes);
    run(session, {{x, Array::random({2, 71, 32}, 1)}});
    EXPECT_GT(session.memory().arena_bytes, planned.arena_bytes);
  }
}

TEST(Memory, StaysFlatOverAThousandShapes) {
  Model model;
  const Name x = model.input({1}, Declared::rank);
  model.output(
      model.op("Reshape", {model.op("Neg", {model.op("Relu", {x})}),
                           model.op("Shape", {model.op("Tile", {x, model.integers({1})})})}));
  const Runtime runtime;
  const Session session = runtime.load_bytes(model.bytes());
  size_t settled = 0;
  for (int64_t length = 1000; length > 0; --length) {
    run(session, {{std::string(x), Array::random({length}, 1)}});
    if (length == 900) settled = runtime.allocated_bytes();
  }
  EXPECT_EQ(runtime.allocated_bytes(), settled);
}

TEST(Memory, SessionsShareEqualWeightsUntilTheLastGoes) {
  const Runtime runtime;
  const std::vector<std::byte> file = block(4).bytes();
  {
    std::optional<Session> first = runtime.load_bytes(file);
    const size_t one = runtime.allocated_bytes();
    EXPECT_EQ(first->memory().weight_bytes, one);
    EXPECT_GE(one, (4 * 32 * 32 + 2 * 32 * 130) * sizeof(float));
    const Session second = runtime.load_bytes(file);
    EXPECT_EQ(runtime.allocated_bytes(), one);
    first.reset();
    EXPECT_EQ(runtime.allocated_bytes(), one);
    EXPECT_EQ(run(second, block(4).feeds()), run(block(4)));
    const size_t before = runtime.allocated_bytes();
    const Session apart = runtime.load_bytes(file, {.share_weights = false});
    EXPECT_GE(runtime.allocated_bytes(), before + one);
  }
  EXPECT_EQ(runtime.allocated_bytes(), 0U);
}

TEST(Memory, WeightsThatDifferInOneElementAreNotShared) {
  std::vector<float> table(100'000);
  Model model;
  const Name index = model.input(Array::integers({77'777}));
  model.output(model.op("Gather", {model.constant(Array::floats({100'000}, table)), index}));
  table[77'777] = 1;
  model.output(model.op("Gather", {model.constant(Array::floats({100'000}, table)), index}));
  EXPECT_EQ(run(model), (std::vector{Array::floats({1}, {0}), Array::floats({1}, {1})}));
}

}  // namespace
}  // namespace twinfer::test
