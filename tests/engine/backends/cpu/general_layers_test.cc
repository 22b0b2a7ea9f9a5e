// The layers that serve many operators each: maps, moves, reductions, sampling and transforms.
#include <gtest/gtest.h>

#include "tests/engine/support/oracle.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

using ::testing::PrintToString;
using enum ElementType;

void expect_tuned(const Model& model, double tolerance = 1e-5) {
  expect_like_reference(model, tolerance);
  for (const NodeAssignment& node : load(model).assignments())
    EXPECT_FALSE(node.is_slow()) << node.op;
}

Array indices(const Sizes& shape, float low, float high) {
  return Array::of(int64, shape, Array::random(shape, 7, low, high).numbers());
}

TEST(SlowNodes, AreThoseWithoutAKernelWhoseTensorsMayBeLarge) {
  const auto is_slow = [](const char* op, const Sizes& shape, Declared declared) {
    Model m;
    m.output(m.op(op, {m.input(shape, declared)}));
    return load(m).assignments().at(0).is_slow();
  };
  EXPECT_TRUE(is_slow("Hardmax", {100, 100}, Declared::sizes));
  EXPECT_TRUE(is_slow("Hardmax", {2, 2}, Declared::rank));
  EXPECT_FALSE(is_slow("Hardmax", {2, 2}, Declared::sizes));
  EXPECT_FALSE(is_slow("Softmax", {100, 100}, Declared::sizes));
  EXPECT_FALSE(is_slow("Flatten", {10, 10, 100}, Declared::sizes));
}

TEST(Map, RunsAChainWithComparisonsCastsAndBroadcasts) {
  for (const Sizes& shape : {Sizes{3, 5, 1}, {2, 67, 3}, {3, 2, 701}, {40, 50, 19}}) {
    SCOPED_TRACE(PrintToString(shape));
    Model m;
    const Name x = m.input(shape);
    const Name wave = m.op("Sin", {m.op("Mul", {x, m.input({shape[1], 1})})});
    const Name is_low = m.op("Less", {x, m.weights({shape[2]})});
    const Name gate = m.op("Cast", {m.op("Greater", {x, m.scalar(0.25F)})}, {{"to", 1}});
    m.output(m.op("Where", {is_low, m.op("Atan", {wave}), m.op("Add", {gate, m.op("Abs", {x})})}));
    EXPECT_EQ(steps_of(m).find("Where"), std::string::npos) << steps_of(m);
    m.output(m.op("Cast", {m.op("Floor", {m.op("Mul", {x, m.scalar(64)})})}, {{"to", 7}}));
    m.output(m.op("Pow", {m.op("Abs", {x}), m.input({shape[2]})}));
    m.output(m.op("Not", {m.op("LessOrEqual", {m.op("Round", {x}), m.op("Sign", {x})})}));
    expect_tuned(m);
  }
}

TEST(Move, IsExactForEveryWidthOfElement) {
  for (const ElementType type : {uint8, int16, float32, int64}) {
    Model m;
    const Sizes shape{3, 20, 34, 18};
    const Name x = m.input(Array::of(type, shape, Array::random(shape, 1, 0, 200).numbers()));
    m.output(m.op("Transpose", {x}, {{"perm", {0, 3, 1, 2}}}));
    m.output(m.op("Slice", {x, m.integers({1, -1}), m.integers({19, 2}), m.integers({1, 3}),
                            m.integers({3, -2})}));
    m.output(m.op("Concat", {x, x}, {{"axis", 3}}));
    m.output(m.op("Split", {x}, {{"axis", 2}, {"num_outputs", 3}}, 3)[1]);
    m.output(m.op("Tile", {x, m.integers({1, 2, 1, 3})}));
    m.output(m.op("DepthToSpace", {x}, {{"blocksize", 2}, {"mode", "CRD"}}));
    for (const char* mode : {"constant", "reflect", "edge", "wrap"})
      m.output(m.op("Pad", {x, m.integers({0, 1, -2, 3, 1, 0, 4, 2})}, {{"mode", mode}}));
    m.output(m.op("Gather", {x, m.input(indices({7, 2}, -18, 18))}, {{"axis", 3}}));
    m.output(
        m.op("GatherElements", {x, m.input(indices({3, 19, 50, 18}, -34, 34))}, {{"axis", 2}}));
    m.output(m.op("GatherND", {x, m.input(indices({3, 90, 2}, -20, 20))}, {{"batch_dims", 1}}));
    expect_tuned(m, 0);
  }
}

TEST(Reduce, TakesAnyAxes) {
  for (const Sizes& axes : {Sizes{0}, {1}, {3}, {1, 2}, {0, 2}, {1, 3}, {0, 1, 2, 3}}) {
    SCOPED_TRACE(PrintToString(axes));
    Model m;
    const Name x = m.input(Array::random({3, 37, 19, 21}, 1, -1, 3));
    for (const char* op : {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL1",
                           "ReduceL2", "ReduceSumSquare", "ReduceLogSumExp"})
      m.output(m.op(op, {x, m.integers(axes)}, {{"keepdims", axes[0] % 2}}));
    expect_like_reference(m);
    if (axes.size() == 1) expect_tuned(m);
  }
}

TEST(Reduce, LogSumExpTakesHugeAndInfiniteElements) {
  Model m;
  const Array rows =
      Array::floats({4, 2}, {1e30F, 0, -kInfinity, -kInfinity, kInfinity, 1, -kInfinity, -500});
  m.output(m.op("ReduceLogSumExp", {m.input(rows), m.integers({1})}, {{"keepdims", 0}}));
  expect_everywhere(m, {Array::floats({4}, {1e30F, -kInfinity, kInfinity, -500})});
}

TEST(Reduce, SearchesSoftmaxesAndRunningTotalsTakeAnyAxis) {
  for (const int axis : {0, 1, 2}) {
    SCOPED_TRACE(axis);
    Model m;
    const Name x = m.input({9, 41, 150});
    for (const char* op : {"Softmax", "LogSoftmax", "LpNormalization"})
      m.output(m.op(op, {x}, {{"axis", axis}}));
    // With ties.
    const Name steps = m.op("Round", {m.op("Mul", {x, m.scalar(8)})});
    for (const int flag : {0, 1}) {
      for (const char* op : {"ArgMax", "ArgMin"})
        m.output(m.op(op, {steps}, {{"axis", axis}, {"select_last_index", flag}}));
      for (const Name output :
           m.op("TopK", {steps, m.integers({7})}, {{"axis", axis}, {"largest", flag}}, 2))
        m.output(output);
      m.output(m.op("CumSum", {x, m.integers({axis})},
                    {{"exclusive", flag}, {"reverse", axis == flag ? 1 : 0}}));
    }
    expect_tuned(m);
  }
}

TEST(Sampling, ResizesInEitherLayout) {
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    for (const char* transform : {"half_pixel", "align_corners", "asymmetric"}) {
      SCOPED_TRACE(std::string(mode) + " " + transform);
      Model m;
      const Name x = m.input({2, 9, 13, 17});
      const auto pointwise = [&](Name image) {
        return m.op("Conv", {image, m.weights({9, 9, 1, 1})});
      };
      const auto resize = [&](Name image) {
        return m.op("Resize", {image, "", "", m.integers({2, 9, 30, 11})},
                    {{"mode", mode}, {"coordinate_transformation_mode", transform}});
      };
      m.output(resize(x));
      m.output(pointwise(resize(pointwise(x))));
      expect_tuned(m);
    }
  }
}

TEST(Sampling, TakesGridsAndRegions) {
  Model m;
  const Name image = m.input({2, 11, 13, 17});
  const Name grid = m.input(Array::random({2, 9, 21, 2}, 2, -1.5F, 1.5F));
  for (const char* padding : {"zeros", "border", "reflection"}) {
    for (const int corners : {0, 1})
      m.output(m.op("GridSample", {image, grid},
                    {{"padding_mode", padding}, {"align_corners", corners}}));
  }
  m.output(m.op("GridSample", {m.input({1, 5, 4, 6, 7}), m.input({1, 3, 9, 8, 3})}));
  const Name boxes =
      m.input(Array::floats({3, 4}, {0, 0, 16, 12, 3.5F, 2.25F, 9, 20, -4, 5, 2, 6}));
  for (const int ratio : {0, 2}) {
    m.output(m.op("RoiAlign", {image, boxes, m.integers({1, 0, 1})},
                  {{"output_height", 5}, {"output_width", 7}, {"sampling_ratio", ratio}}));
  }
  expect_tuned(m);
}

TEST(Fourier, TakesEveryRadixAndDirection) {
  const auto number = [](Model& m, int64_t x) {
    return m.constant(Array::of(int64, {}, {static_cast<double>(x)}));
  };
  for (const int64_t length : {1, 2, 20, 21, 62, 128, 400}) {
    SCOPED_TRACE(length);
    Model m;
    const Name real = m.input({2, length + 130, 1});
    const Name complex = m.input({3, length, 7, 2});
    m.output(m.op("STFT", {real, number(m, 7), m.weights({length})}));
    m.output(m.op("STFT", {m.input({2, length + 9, 2}), number(m, 3), "", number(m, length)},
                  {{"onesided", 0}}));
    m.output(m.op("DFT", {real, number(m, length)}, {{"onesided", 1}}));
    for (const int inverse : {0, 1}) {
      m.output(m.op("DFT", {complex, "", number(m, 1)}, {{"inverse", inverse}}));
      m.output(m.op("DFT", {complex, number(m, 12)}, {{"inverse", inverse}}));
    }
    m.output(m.op("DFT", {complex, number(m, 2 * length), number(m, 1)},
                  {{"inverse", 1}, {"onesided", 1}}));
    expect_tuned(m);
  }
}

TEST(HalfWeights, StayAtTwoBytesAndChangeNoBit) {
  const auto dense = [](float nudge) {
    std::vector<double> weights = Array::random({300, 70}, 1).numbers();
    for (double& weight : weights) weight = std::round(weight * 1024) / 1024;
    // The last column alone then needs more than 16 bits.
    weights.back() += nudge;
    Model m;
    const Name product =
        m.op("MatMul", {m.input({7, 300}), m.constant(Array::of(float32, {300, 70}, weights))});
    m.output(m.op("Slice", {product, m.integers({0}), m.integers({69}), m.integers({1})}));
    return m;
  };
  const Model narrow = dense(0);
  const Model wide = dense(0x1p-20F);
  EXPECT_LT(load(narrow).memory().weight_bytes, load(wide).memory().weight_bytes * 9 / 16);
  for (const SessionOptions& options : every_kernel_table())
    EXPECT_EQ(run(narrow, options), run(wide, options));
}

TEST(MatMul, TakesAStackOfConstantMatrices) {
  Model m;
  m.output(m.op("MatMul", {m.input({2, 1, 5, 33}), m.weights({3, 33, 19})}));
  m.output(m.op("MatMul", {m.input({33}), m.weights({3, 33, 70})}));
  expect_tuned(m);
}

}  // namespace
}  // namespace twinfer::test
