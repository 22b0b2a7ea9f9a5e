// The kernels that work along rows: arithmetic, activations, softmax, normalization and transposes.
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/engine/support/oracle.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

using ::testing::PrintToString;

/// Around vectors of 4, 8 and 16 lanes, and around the 16 virtual lanes of a sum.
constexpr int64_t kLengths[] = {0, 1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 25, 31, 32, 33, 100};
/// Rows of 19 that are enough for three threads, whose shares then start within a row.
constexpr int64_t kManyRows = 2003;

TEST(Arithmetic, IsExactForEveryBroadcast) {
  const Sizes kCases[][2] = {
      {{}, {}},          {{19}, {}},        {{3, 17}, {3, 17}},        {{3, 17}, {17}},
      {{3, 17}, {3, 1}}, {{5, 1}, {1, 33}}, {{2, 1, 7}, {3, 1}},       {{2, 3, 1}, {3, 1}},
      {{0, 5}, {1, 5}},  {{1, 1, 1}, {9}},  {{2, 3, 4, 5}, {3, 1, 5}}, {{kManyRows, 19}, {19}},
  };
  for (const auto& [left, right] : kCases) {
    SCOPED_TRACE(PrintToString(left) + PrintToString(right));
    Model m;
    const Name a = m.input(left);
    const Name b = m.input(right);
    for (const char* op : {"Add", "Sum", "Sub", "Mul", "Div", "Max", "Min", "PRelu"})
      m.output(m.op(op, {a, b}));
    for (const char* op : {"Sub", "Div", "PRelu"}) m.output(m.op(op, {b, a}));
    expect_like_reference(m, 0);
  }
}

TEST(Activations, AtEveryLength) {
  for (const int64_t length : kLengths) {
    SCOPED_TRACE(length);
    Model m(24);
    const Name x = m.input(Array::random({length}, 1, -4, 4));
    for (const char* op : {"Relu", "HardSwish", "Sigmoid", "Tanh", "Gelu", "Erf", "Exp"}) {
      m.output(m.op(op, {x}));
    }
    m.output(m.op("LeakyRelu", {x}, {{"alpha", -1.5F}}));
    m.output(m.op("HardSigmoid", {x}, {{"alpha", 0.3F}, {"beta", 0.4F}}));
    m.output(m.op("Swish", {x}, {{"alpha", 1.702F}}));
    m.output(m.op("Gelu", {x}, {{"approximate", "tanh"}}));
    m.output(m.op("Clip", {x, "", m.scalar(1)}));
    m.output(m.op("Clip", {x, m.scalar(2), m.scalar(-1)}));
    expect_like_reference(m);
  }
}

/// Each of the functions that has a kernel.
Model functions_of(const Sizes& shape) {
  Model m;
  const Name x = m.input(Array::random(shape, 1, -4, 4));
  for (const char* op : {"Sqrt", "Reciprocal", "Log", "Sin", "Cos", "Softplus", "Mish", "Selu"})
    m.output(m.op(op, {x}));
  m.output(m.op("Elu", {x}, {{"alpha", -0.7F}}));
  for (const float exponent : {2.F, 3.F, -1.F}) m.output(m.op("Pow", {x, m.scalar(exponent)}));
  // Some of these angles are too large for the kernel, and the product's memory is free to reuse.
  m.output(m.op("Relu", {m.op("Sin", {m.op("Mul", {x, m.scalar(2048)})})}));
  return m;
}

TEST(Functions, HaveKernelsAtEveryLengthAndOnSeveralThreads) {
  for (const int64_t length : kLengths) expect_like_reference(functions_of({length}));
  const Model large = functions_of({kManyRows, 19});
  expect_like_reference(large);
  for (const NodeAssignment& node : load(large).assignments())
    EXPECT_EQ(node.backend, "cpu") << node.op;
}

TEST(Activations, OnSeveralThreads) {
  Model m;
  m.output(m.op("HardSwish", {m.input({kManyRows, 19})}));
  expect_like_reference(m);
}

void expect_row_operators(int64_t rows, int64_t length) {
  SCOPED_TRACE(length);
  Model m;
  const Name x = m.input(Array::random({rows, length}, 2, -3, 5));
  m.output(m.op("Softmax", {x}));
  m.output(m.op("LayerNormalization", {x, m.weights({length}), m.weights({length})}));
  expect_like_reference(m);
}

TEST(Rows, SoftmaxAndLayerNormAtEveryLength) {
  for (const int64_t length : kLengths) expect_row_operators(3, length);
  expect_row_operators(0, 5);
  expect_row_operators(1, 5003);
  expect_row_operators(kManyRows / 2, 19);
}

TEST(Rows, SoftmaxAlongEveryAxis) {
  // Before opset 13, a row takes in all the axes from this one on.
  for (const int opset : {11, 13}) {
    Model m(opset);
    const Name x = m.input({3, 5, 7});
    for (const int axis : {0, 1, 2}) m.output(m.op("Softmax", {x}, {{"axis", axis}}));
    expect_like_reference(m);
  }
}

TEST(Rows, NormalizationWithEveryFormOfParameter) {
  const struct {
    int axis;
    Sizes parameter;
  } kCases[] = {{2, {1}},    {2, {1, 1, 7}}, {2, {5, 1}}, {2, {5, 7}},
                {1, {5, 7}}, {1, {7}},       {1, {5, 1}}, {0, {3, 5, 7}}};
  for (const auto& [axis, parameter] : kCases) {
    for (const Declared declared : {Declared::sizes, Declared::rank}) {
      SCOPED_TRACE(PrintToString(axis) + PrintToString(parameter));
      Model m;
      const Name x = m.input({3, 5, 7}, declared);
      const Name scale = m.input(parameter, declared);
      m.output(m.op("LayerNormalization", {x, scale}, {{"axis", axis}, {"epsilon", 0.1F}}));
      m.output(m.op("LayerNormalization", {x, m.weights(parameter), scale}, {{"axis", axis}}));
      expect_like_reference(m);
    }
  }
}

TEST(Rows, InstanceNormalization) {
  for (const Sizes& shape : {Sizes{2, 3, 17}, {2, 3, 5, 7}, {1, 3, 1, 1}, {0, 3, 4}}) {
    SCOPED_TRACE(PrintToString(shape));
    Model m;
    m.output(m.op("InstanceNormalization", {m.input(shape), m.weights({3}), m.weights({3})}));
    expect_like_reference(m);
  }
}

TEST(Rows, NormalizationOfNumbersFarFromZero) {
  // A float mean of about 1000 is off by up to 1e-4 of the deviation. A variance that was taken as
  // mean(x^2) - mean(x)^2 would be off by a tenth.
  Model m;
  m.output(m.op("LayerNormalization",
                {m.input(Array::random({3, 385}, 3, 999, 1001)), m.weights({385})}));
  expect_like_reference(m, 2e-4);
}

TEST(Transpose, IsExactForEveryOrder) {
  for (const Sizes& shape : {Sizes{2, 17, 3, 33}, {1, 19, 1, 5}, {3, 1, 16, 1}, {2, 0, 3, 4}}) {
    SCOPED_TRACE(PrintToString(shape));
    Model m;
    const Name x = m.input(shape);
    Sizes order{0, 1, 2, 3};
    do {
      m.output(m.op("Transpose", {x}, {{"perm", order}}));
    } while (std::ranges::next_permutation(order).found);
    expect_like_reference(m, 0);
  }
  for (const Sizes& shape : {Sizes{}, {19}, {kManyRows, 19}, {7, 301, 19}}) {
    Model m;
    m.output(m.op("Transpose", {m.input(shape)}));
    expect_like_reference(m, 0);
  }
}

}  // namespace
}  // namespace twinfer::test
