// Half arithmetic. Under qemu, these set Arm's float16 instructions against their emulation.
#include <gtest/gtest.h>

#include <cmath>

#include "tests/engine/support/oracle.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

/// Of an output's largest element. A float16 has 11 bits, and a run rounds up to 56 times.
constexpr double kHalfTolerance = 0x1p-8;

/// The outputs, which every instruction set and number of threads must give bit for bit.
std::vector<Array> run_in_half(const Model& model, bool winograd = true) {
  const std::vector<Array> first =
      run(model, {.threads = 3, .reproducible = true, .winograd = winograd, .half = true});
  for (const std::string& name : shared_runtime().instruction_sets()) {
    const Session session =
        load(model, {.threads = 1, .instruction_set = name, .winograd = winograd, .half = true});
    EXPECT_EQ(session.arithmetic(), Arithmetic::half);
    EXPECT_EQ(run(session, model.feeds()), first) << name;
  }
  return first;
}

/// Near the reference, but not so near that it can have been float32.
void expect_half_precision(const Model& model, bool winograd = true) {
  const std::vector<Array> expected = run(model, {.backend = "reference"});
  const std::vector<Array> outputs = run_in_half(model, winograd);
  for (size_t i = 0; i < outputs.size(); ++i) {
    EXPECT_LT(relative_error(outputs[i], expected[i]), kHalfTolerance) << "output " << i;
    EXPECT_GT(relative_error(outputs[i], expected[i]), 0x1p-17) << "output " << i;
  }
}

/// A row of inputs against 16 equal columns. Zeros make it long enough for float16.
double half_dot(std::vector<float> inputs, std::vector<float> weights) {
  for (std::vector<float>* each : {&inputs, &weights}) each->resize(each->size() + 48);
  std::vector<float> columns;
  for (const float weight : weights) columns.insert(columns.end(), 16, weight);
  const int64_t depth = std::ssize(inputs);
  Model m;
  m.output(m.op("MatMul", {m.input(Array::floats({1, depth}, inputs)),
                           m.constant(Array::floats({depth, 16}, columns))}));
  return run_in_half(m)[0].numbers()[15];
}

TEST(Half, RoundsEachOperandToElevenBits) {
  EXPECT_EQ(half_dot({1 + 0x1p-11F}, {1}), 1);
  EXPECT_EQ(half_dot({1}, {1 + 0x3p-11F}), 1 + 0x1p-9);
}

TEST(Half, RoundsEachMultiplyAddOnce) {
  // The product is just under half a step. In float32 the sum would be a tie, which goes up.
  const float odd = 1 + 0x1p-10F;
  EXPECT_EQ(half_dot({odd, 0x1p-5F * odd}, {1, 0x1p-6F * (1 - 0x1p-10F)}), odd);
  // The product is 1 + 2^-9 + 2^-20, whose last bit only an unrounded product has.
  EXPECT_EQ(half_dot({1 + 0x1p-9F, odd}, {-1, odd}), 0x1p-20);
}

TEST(Half, AddsRunsInFloat32) {
  // In float16 alone, a sum of ones stops at 2,048.
  EXPECT_EQ(half_dot(std::vector<float>(5001, 1), std::vector<float>(5001, 1)), 5001);
}

TEST(Half, HasTheRangeOfFloat32) {
  const std::vector<float> many(200, 65536);
  EXPECT_EQ(half_dot(many, many), 200 * 0x1p32);
  EXPECT_EQ(half_dot({0x1p127F, 0x1p126F}, {0x1p-3F, 0x1p-3F}), 0x3p123);
  EXPECT_EQ(half_dot({0x1p-90F}, {0x1p-30F}), 0x1p-120);
  // So large a weight keeps its layer in float32.
  EXPECT_EQ(half_dot({1 + 0x1p-20F}, {0x1p120F}), 0x1p120 + 0x1p100);
}

TEST(Half, PassesOnInfinitiesAndNaNs) {
  EXPECT_EQ(half_dot({-kInfinity, 1e30F}, {2, 2}), -kInfinity);
  EXPECT_EQ(half_dot({1, 2}, {kInfinity, 3}), kInfinity);
  EXPECT_TRUE(std::isnan(half_dot({1, NAN}, {1, 1})));
}

TEST(Half, ScalesEachRowByItself) {
  Model m;
  std::vector<float> rows(64, 0x3p80F);
  rows.resize(128, 0x3p-80F);
  m.output(m.op("MatMul", {m.input(Array::floats({2, 64}, rows)),
                           m.constant(Array::floats({64, 16}, std::vector<float>(1024, 3)))}));
  const std::vector<double> numbers = run_in_half(m)[0].numbers();
  EXPECT_EQ(numbers[0], 64 * 0x9p80);
  EXPECT_EQ(numbers[16], 64 * 0x9p-80);
}

TEST(Half, DenseLayersAroundTilesRunsAndBlocks) {
  for (const Sizes& size : std::vector<Sizes>{{1, 55, 16},
                                              {2, 56, 23},
                                              {3, 57, 40},
                                              {4, 64, 32},
                                              {9, 113, 61},
                                              {6, 300, 64},
                                              {75, 48, 33},
                                              {30, 64, 250}}) {
    SCOPED_TRACE(::testing::PrintToString(size));
    const int64_t rows = size[0], depth = size[1], columns = size[2];
    Model m;
    const Name x = m.input({rows, depth});
    const Name sum = m.op("Gemm", {x, m.weights({depth, columns}), m.weights({columns})});
    m.output(m.op("Relu", {m.op("Add", {sum, m.input({rows, columns})})}));
    const Name other = m.op("Gemm", {x, m.weights({columns, depth})}, {{"transB", 1}});
    m.output(m.op("LeakyRelu", {m.op("Mul", {other, m.weights({columns})})}));
    expect_half_precision(m);
  }
}

TEST(Half, Convolutions) {
  Model m;
  const Attribute pads{"pads", {1, 1, 1, 1}};
  m.output(m.op("Conv", {m.input({2, 3, 9, 8}), m.weights({17, 3, 5, 5}), m.weights({17})},
                {pads, {"strides", {2, 2}}}));
  m.output(m.op("Conv", {m.input({1, 38, 5, 6}), m.weights({36, 19, 3, 2})},
                {pads, {"group", 2}, {"dilations", {2, 1}}}));
  m.output(m.op("Conv", {m.input({1, 18, 21}), m.weights({20, 18, 5})}));
  const Name depthwise =
      m.op("Conv", {m.input({1, 48, 8, 8}), m.weights({48, 1, 3, 3})}, {pads, {"group", 48}});
  m.output(m.op("Conv", {depthwise, m.weights({24, 48, 1, 1})}));
  expect_half_precision(m);
}

TEST(Half, LeavesTheRestToFusedFloat32) {
  Model m;
  m.output(m.op("Conv", {m.input({1, 16, 9, 9}), m.weights({16, 16, 3, 3})}));
  expect_half_precision(m, /*winograd=*/false);

  m.output(m.op("Gelu", {m.op("MatMul", {m.input({5, 70}), m.input({70, 33})})}));
  m.output(m.op("Softmax", {m.op("MatMul", {m.input({5, 70}), m.weights({70, 15})})}));
  m.output(m.op("MatMul", {m.input({5, 47}), m.weights({47, 16})}));
  const std::vector<Array> outputs = run_in_half(m);
  const std::vector<Array> expected = run(m, {.backend = "reference"});
  for (size_t i = 0; i < outputs.size(); ++i)
    EXPECT_LT(relative_error(outputs[i], expected[i]), 1e-5);
}

TEST(Half, FusesFloat32OnEveryTarget) {
  // The product is just under half a step. In float64 the sum would be a tie, which goes up.
  const float odd = 1 + 0x1p-23F;
  Model m;
  m.output(m.op("MatMul", {m.input(Array::floats({1, 2}, {odd, 0x1p-12F * odd})),
                           m.input(Array::floats({2, 1}, {1, 0x1p-12F * (1 - 0x1p-23F)}))}));
  EXPECT_EQ(run_in_half(m)[0].numbers()[0], odd);
}

}  // namespace
}  // namespace twinfer::test
