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

/// To float16's spacing, once `unit` is brought to 1.
double rounded_to_half(long double x, double unit) {
  const int spacing = std::max(x == 0 ? 0 : std::ilogb(x / unit), -14) - 10;
  return static_cast<double>(std::ldexp(std::nearbyint(std::ldexp(x / unit, -spacing)), spacing) *
                             unit);
}

/// The sum of products as docs/numerics.md defines it.
float defined_dot(const double* inputs, const double* weights, size_t weight_stride, size_t depth) {
  const auto unit_of = [&](const double* numbers, size_t stride) {
    double largest = 0;
    for (size_t k = 0; k < depth; ++k) largest = std::max(largest, std::abs(numbers[k * stride]));
    return std::ldexp(1, std::ilogb(largest) - 4);
  };
  const double input_unit = unit_of(inputs, 1);
  const double weight_unit = unit_of(weights, weight_stride);
  float total = 0;
  for (size_t first = 0; first < depth; first += 56) {
    double sum = 0;
    for (size_t k = first; k < std::min(first + 56, depth); ++k) {
      const long double product = rounded_to_half(inputs[k], input_unit) *
                                  rounded_to_half(weights[k * weight_stride], weight_unit);
      sum = rounded_to_half(product + sum, input_unit * weight_unit);
    }
    total += static_cast<float>(sum);
  }
  return total;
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

TEST(Half, DenseLayersHaveTheDefinedBitsAroundTilesRunsAndBlocks) {
  for (const Sizes& size : std::vector<Sizes>{{1, 55, 16},
                                              {2, 56, 23},
                                              {3, 57, 40},
                                              {4, 64, 32},
                                              {9, 113, 61},
                                              {6, 300, 64},
                                              {75, 48, 33},
                                              {10, 64, 700}}) {
    SCOPED_TRACE(::testing::PrintToString(size));
    const int64_t rows = size[0], depth = size[1], columns = size[2];
    const Array inputs = Array::random({rows, depth}, 1);
    const Array weights = Array::random({depth, columns}, 2);
    const Array by_channel = Array::random({columns}, 3);
    const Array residual = Array::random({rows, columns}, 4);
    Array transposed = weights;  // The same numbers, as other weights.
    transposed.shape = {columns, depth};
    Model m;
    const Name x = m.input(inputs);
    const Name sum = m.op("Gemm", {x, m.constant(weights), m.constant(by_channel)});
    m.output(m.op("Relu", {m.op("Add", {sum, m.input(residual)})}));
    const Name other = m.op("Gemm", {x, m.constant(transposed)}, {{"transB", 1}});
    m.output(m.op("LeakyRelu", {m.op("Mul", {other, m.constant(by_channel)})}, {{"alpha", 0.5F}}));

    const std::vector<double> a = inputs.numbers(), w = weights.numbers();
    const std::vector<double> c = by_channel.numbers(), r = residual.numbers();
    const auto terms = static_cast<size_t>(depth);
    std::vector<float> sums, others;
    for (size_t at = 0; at < r.size(); ++at) {
      const double* row = &a[at / c.size() * terms];
      const size_t column = at % c.size();
      const auto constant = static_cast<float>(c[column]);
      const float biased = defined_dot(row, &w[column], c.size(), terms) + constant;
      sums.push_back(std::max(biased + static_cast<float>(r[at]), 0.F));
      const float scaled = defined_dot(row, &w[column * terms], 1, terms) * constant;
      others.push_back(scaled < 0 ? 0.5F * scaled : scaled);
    }
    const std::vector<Array> outputs = run_in_half(m);
    EXPECT_EQ(outputs[0], Array::floats({rows, columns}, sums));
    EXPECT_EQ(outputs[1], Array::floats({rows, columns}, others));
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
