// Where instruction sets disagree by nature, and the engine must not.
#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>

#include "tests/engine/support/oracle.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

constexpr auto kCanonicalNan = std::bit_cast<float>(0x7fc00000U);
constexpr auto kStrayNan = std::bit_cast<float>(0xffc12345U);

/// The numbers over and over, through whole vectors and a partial one.
Array repeated(const std::vector<float>& numbers, const Sizes& shape = {37}) {
  std::vector<float> elements(Array{.shape = shape}.size());
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = numbers[i % numbers.size()];
  return Array::floats(shape, elements);
}

TEST(FloatTraps, AClampKeepsNanAndTheSignOfZero) {
  Model m;
  const Name x = m.input(repeated({kStrayNan, -0.F, 0, -kInfinity, kInfinity}));
  m.output(m.op("Relu", {x}));
  m.output(m.op("Clip", {x, m.scalar(-1), m.scalar(0)}));
  m.output(m.op("Clip", {x, m.scalar(-0.F), m.scalar(1)}));
  expect_everywhere(
      m, {repeated({kCanonicalNan, -0.F, 0, 0, kInfinity}),
          repeated({kCanonicalNan, -0.F, 0, -1, 0}), repeated({kCanonicalNan, -0.F, 0, -0.F, 1})});
}

TEST(FloatTraps, MaxAndMinSpreadNanAndKeepTheFirstZero) {
  Model m;
  const Name a = m.input(repeated({kStrayNan, 1, -0.F, 0}));
  const Name b = m.input(repeated({1, kStrayNan, 0, -0.F}));
  m.output(m.op("Max", {a, b}));
  m.output(m.op("Min", {a, b}));
  const Array expected = repeated({kCanonicalNan, kCanonicalNan, -0.F, 0});
  expect_everywhere(m, {expected, expected});
}

TEST(FloatTraps, MaxPoolPassesOverNanAndKeepsTheFirstZero) {
  Model m;
  const Array pairs = repeated({kStrayNan, 1, 2, kStrayNan, -0.F, 0, 0, -0.F}, {1, 37, 2});
  m.output(m.op("MaxPool", {m.input(pairs)}, {{"kernel_shape", Sizes{2}}}));
  expect_everywhere(m, {repeated({1, 2, -0.F, 0}, {1, 37, 1})});
}

TEST(FloatTraps, NansLeaveInOneForm) {
  // x86 makes its new NaNs negative, and Arm positive.
  Model m;
  const Name infinity = m.input(repeated({kInfinity}));
  const Name zero = m.input(repeated({0}));
  const Name stray = m.input(repeated({kStrayNan}));
  const Name made = m.output(m.op("Sub", {infinity, infinity}));
  m.output(m.op("Div", {zero, zero}));
  m.output(m.op("Mul", {zero, infinity}));
  m.output(m.op("Sqrt", {m.op("Neg", {infinity})}));
  m.output(m.op("Identity", {stray}));
  m.output(m.constant(repeated({kStrayNan})));
  for (const char* op : {"Neg", "Exp", "Tanh", "Erf", "Sigmoid", "Gelu", "LeakyRelu", "Softmax"}) {
    m.output(m.op(op, {made}));
    m.output(m.op(op, {stray}));
  }
  expect_everywhere(m, std::vector(6 + 2 * 8, repeated({kCanonicalNan})));
}

TEST(FloatTraps, ASumOfNegativeZerosStaysNegative) {
  // Any padding of the depth with +0 would turn it positive, on the targets that needed it.
  for (const int64_t depth : {1, 3, 17, 513}) {
    Model m;
    const Name x = m.input(repeated({-0.F}, {1, depth, 5}));
    const auto conv = [&](int64_t filters, int64_t groups) {
      const Name weights = m.weights({filters, depth / groups, 3}, 1, 2);
      const Name bias = m.constant(repeated({-0.F}, {filters}));
      m.output(m.op("Relu", {m.op("Conv", {x, weights, bias}, {{"group", groups}})}));
      return repeated({-0.F}, {1, filters, 3});
    };
    const std::vector<Array> expected{conv(19, 1), conv(depth, depth)};
    for (const SessionOptions& options : every_kernel_table()) {
      EXPECT_EQ(run(m, options), expected) << describe(load(m, options));
    }
  }
}

TEST(FloatTraps, SpatialPaddingIsTreatedAlikeOnAllTargets) {
  // Whether a padded pixel is skipped or multiplied shows in the sign of a zero. With 9 channels,
  // vectors of 16 lanes take another path than narrower ones.
  for (const int64_t groups : {1, 9}) {
    Model m;
    m.output(m.op("Conv",
                  {m.input(repeated({-0.F}, {1, 9, 4, 19})), m.weights({9, 9 / groups, 3, 3}, 1, 2),
                   m.constant(repeated({-0.F}, {9}))},
                  {{"group", groups}, {"pads", {1, 1, 1, 1}}}));
    expect_like_reference(m, 0);
  }
}

TEST(FloatTraps, CastsToIntegersSaturate) {
  Model m;
  const Name x =
      m.input(Array::floats({7}, {kStrayNan, kInfinity, -kInfinity, 3e9F, -3e9F, -1.9F, 255.9F}));
  m.output(m.op("Cast", {x}, {{"to", static_cast<int>(ElementType::int32)}}));
  m.output(m.op("Cast", {x}, {{"to", static_cast<int>(ElementType::uint8)}}));
  expect_everywhere(m, {Array::of(ElementType::int32, {7},
                                  {0, INT32_MAX, INT32_MIN, INT32_MAX, INT32_MIN, -1, 255}),
                        Array::of(ElementType::uint8, {7}, {0, 255, 0, 255, 0, 0, 255})});
}

TEST(FloatTraps, SubnormalsAreKept) {
  Model m;
  const Name x = m.input(repeated({FLT_MIN, 4 * FLT_TRUE_MIN}, {37, 1}));
  m.output(m.op("Mul", {x, m.scalar(0.5F)}));
  m.output(m.op("MatMul", {x, m.constant(Array::floats({1, 1}, {0.5F}))}));
  const Array expected = repeated({FLT_MIN / 2, 2 * FLT_TRUE_MIN}, {37, 1});
  expect_everywhere(m, {expected, expected});
}

// (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24. By itself, that is a tie, and rounds to 1 + 2^-11.
constexpr float kFactor = 1 + 0x1p-12F;
constexpr float kRoundedSquare = 1 + 0x1p-11F;

TEST(FloatTraps, FusedRoundsOnceAndUnfusedTwice) {
  Model m;
  // Each sum has two terms: the rounded square taken away, and then the square.
  const Name taps = m.constant(repeated({-kRoundedSquare, kFactor}, {19, 1, 2}));
  for (const int64_t groups : {1, 19}) {
    const Name x = m.input(repeated({1, kFactor}, {1, groups, 14}));
    m.output(m.op("Conv", {x, taps}, {{"group", groups}, {"strides", Sizes{2}}}));
  }
  for (const SessionOptions& options : every_kernel_table()) {
    const Session session = load(m, options);
    EXPECT_EQ(session.arithmetic() == Arithmetic::unfused, options.reproducible);
    const Array expected = repeated({options.reproducible ? 0 : 0x1p-24F}, {1, 19, 7});
    EXPECT_EQ(run(session, m.feeds()), std::vector(2, expected)) << describe(session);
  }
}

TEST(FloatTraps, SeparateNodesAndFoldedConstantsNeverFuse) {
  Model m;
  for (const Name x : {m.input(repeated({kFactor})), m.constant(repeated({kFactor}))}) {
    m.output(m.op("Add", {m.op("Mul", {x, x}), m.scalar(-kRoundedSquare)}));
  }
  expect_everywhere(m, {repeated({0}), repeated({0})});
}

TEST(FloatTraps, TheDepthIsSummedInRunsOf128InIndexOrder) {
  // Each 1 of the first run is lost beside 2^24, in that order alone. The other runs lose nothing.
  for (const int64_t rows : {1, 7}) {
    constexpr int64_t kDepth = 1024;
    std::vector<float> row(kDepth, 1);
    row[0] = 0x1p24F;
    Model m;
    const Name ones = m.constant(repeated({1}, {kDepth, 19}));
    m.output(m.op("MatMul", {m.input(repeated(row, {rows, kDepth})), ones}));
    for (const SessionOptions& options : every_kernel_table()) {
      EXPECT_EQ(run(m, options)[0], repeated({0x1p24F + 7 * 128}, {rows, 19}))
          << describe(load(m, options));
    }
  }
}

}  // namespace
}  // namespace twinfer::test
