// The integer kernels, against the reference implementations. Scales are powers of two wherever
// floats would round otherwise, so every comparison is of bits.
#include <gtest/gtest.h>

#include <cmath>

#include "tests/engine/support/oracle.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

using enum ElementType;
using ::testing::PrintToString;

constexpr std::array kByteTypes{uint8, int8};

double lowest(ElementType type) { return type == int8 ? -128 : 0; }

/// Whole numbers from `low` to `high`.
Array whole_numbers(ElementType type, const Sizes& shape, uint32_t seed, double low, double high) {
  std::vector<double> numbers = Array::random(shape, seed, 0, 1).numbers();
  for (double& x : numbers) x = std::min(low + std::floor(x * (high - low + 1)), high);
  return Array::of(type, shape, numbers);
}

Array bytes(ElementType type, const Sizes& shape, uint32_t seed) {
  return whole_numbers(type, shape, seed, lowest(type), lowest(type) + 255);
}

Array filled(ElementType type, const Sizes& shape, double number) {
  return Array::of(type, shape, std::vector<double>(Array{.shape = shape}.size(), number));
}

/// A scale, and a zero point this far above the type's lowest number.
struct Coding {
  ElementType type;
  float scale;
  double offset;

  Name zero_point(Model& m) const { return m.constant(filled(type, {}, lowest(type) + offset)); }
  Name dequantize(Model& m, Name x) const {
    return m.op("DequantizeLinear", {x, m.scalar(scale), zero_point(m)});
  }
  Name quantize(Model& m, Name x) const {
    return m.op("QuantizeLinear", {x, m.scalar(scale), zero_point(m)});
  }
  Name input(Model& m, const Sizes& shape, uint32_t seed = 1) const {
    return dequantize(m, m.input(bytes(type, shape, seed)));
  }
};

/// Small enough that float32 holds their sums exactly, with a scale for each output channel.
Name small_weights(Model& m, const Sizes& shape, int axis) {
  const int64_t channels = shape[static_cast<size_t>(axis)];
  std::vector<float> scales;
  scales.reserve(static_cast<size_t>(channels));
  for (int64_t i = 0; i < channels; ++i) scales.push_back(i % 2 == 0 ? 0x1p-6F : 0x1p-7F);
  return m.op("DequantizeLinear",
              {m.constant(whole_numbers(int8, shape, 2, -20, 20)),
               m.constant(Array::floats({channels}, scales))},
              {{"axis", axis}});
}

void expect_steps_and_bits(const Model& model, const std::string& steps) {
  EXPECT_EQ(steps_of(model), steps);
  expect_bits_of_reference(model);
}

TEST(IntegerProduct, IsExactAtTheExtremesOfEverySignPair) {
  constexpr int64_t kDepth = 70;
  for (const ElementType a : kByteTypes) {
    for (const ElementType b : kByteTypes) {
      std::vector<double> rows(kDepth, lowest(a));
      rows.resize(2 * kDepth, lowest(a) + 255);
      std::vector<double> columns;
      for (int64_t k = 0; k < kDepth; ++k)
        columns.insert(columns.end(), {lowest(b), lowest(b) + 255});
      std::vector<double> sums;
      for (const double x : {rows.front(), rows.back()}) {
        for (const double w : {columns[0], columns[1]}) sums.push_back(kDepth * x * w);
      }
      Model m;
      m.output(m.op("MatMulInteger", {m.input(Array::of(a, {2, kDepth}, rows)),
                                      m.constant(Array::of(b, {kDepth, 2}, columns))}));
      EXPECT_EQ(run(m), std::vector{Array::of(int32, {2, 2}, sums)});
      expect_steps_and_bits(m, "IntegerMatMul");
    }
  }
}

// Such weights may get a kernel that adds two products in 16 bits.
TEST(IntegerProduct, IsExactAtEveryHeightForWeightsWithoutTheLowest) {
  constexpr int64_t kDepth = 35;
  for (int64_t rows = 1; rows <= 21; ++rows) {
    SCOPED_TRACE(rows);
    Model m;
    const auto seed = static_cast<uint32_t>(rows);
    m.output(m.op("MatMulInteger",
                  {m.input(bytes(int8, {rows, kDepth}, seed)),
                   m.constant(whole_numbers(int8, {kDepth, rows + 3}, seed + 1, -127, 127))}));
    for (const double w : {-127, 127}) {
      m.output(m.op("MatMulInteger", {m.input(filled(int8, {rows, kDepth}, -128)),
                                      m.constant(filled(int8, {kDepth, 5}, w))}));
    }
    expect_bits_of_reference(m);
  }
}

// Where a product of bytes saturates, a few large pairs are taken in two steps.
TEST(IntegerProduct, IsExactForSmallWeightsWithAFewLargePairs) {
  constexpr int64_t kDepth = 203;
  constexpr int64_t kColumns = 70;
  std::vector<double> weights = whole_numbers(int8, {kDepth, kColumns}, 1, -64, 64).numbers();
  for (const auto& [row, column, weight] :
       {std::tuple{0, 0, 127}, {6, 17, -128}, {200, 69, 65}, {94, 17, -65}}) {
    for (const int64_t k : {row, row + 1})
      weights[static_cast<size_t>(k * kColumns + column)] = weight;
  }
  Model m;
  const Name matrix = m.constant(Array::of(int8, {kDepth, kColumns}, weights));
  m.output(m.op("MatMulInteger", {m.input(filled(uint8, {13, kDepth}, 255)), matrix}));
  m.output(m.op("MatMulInteger", {m.input(bytes(int8, {7, kDepth}, 2)), matrix, "",
                                  m.constant(bytes(int8, {kColumns}, 3))}));
  expect_bits_of_reference(m);
}

TEST(IntegerConv, WinogradIsExactUpToTheLargestSums) {
  // With 56 channels of 255 the sums need all 26 bits that Winograd has, and with 58 more.
  for (const int64_t channels : {32, 56, 58, 70}) {
    SCOPED_TRACE(channels);
    Model m;
    const Sizes image{2, channels, 13, 10};
    const Sizes kernel{19, channels, 3, 3};
    const auto number = [&](ElementType type, double x) { return m.constant(filled(type, {}, x)); };
    const Attributes pads{{"pads", {1, 2, 0, 1}}};
    m.output(
        m.op("ConvInteger",
             {m.input(bytes(int8, image, 1)), m.constant(bytes(int8, kernel, 2)), number(int8, 7)},
             pads));
    m.output(m.op("ConvInteger",
                  {m.input(filled(uint8, image, 0)), m.constant(filled(uint8, kernel, 255)),
                   number(uint8, 255)},
                  pads));
    m.output(m.op("ConvInteger",
                  {m.input(bytes(uint8, {1, channels, 3, 2}, 3), Declared::rank),
                   m.constant(bytes(uint8, kernel, 4)), "", number(uint8, 200)},
                  pads));
    expect_bits_of_reference(m);
  }
}

TEST(IntegerProduct, CoversEveryTileAndRemainder) {
  const std::vector<Sizes> sizes{{1, 1, 1},   {2, 3, 5},    {3, 8, 17},   {4, 9, 33},
                                 {5, 31, 49}, {7, 64, 100}, {15, 65, 12}, {67, 130, 210}};
  uint32_t seed = 0;
  for (const Sizes& size : sizes) {
    SCOPED_TRACE(PrintToString(size));
    Model m;
    for (const ElementType a : kByteTypes) {
      const ElementType b = kByteTypes[(seed / 2 + seed / 8) % 2];
      const Name x = m.input(bytes(a, {size[0], size[1]}, ++seed));
      const Array weights = bytes(b, {size[1], size[2]}, ++seed);
      const Name zero_point = m.input(bytes(a, {}, seed));
      m.output(m.op("MatMulInteger", {x, m.constant(weights), zero_point}));
      m.output(m.op("MatMulInteger",
                    {x, m.constant(weights), zero_point, m.constant(bytes(b, {size[2]}, seed))}));
      m.output(
          m.op("MatMulInteger", {x, m.input(weights), zero_point, m.input(bytes(b, {}, seed))}));
    }
    expect_bits_of_reference(m);
  }
}

TEST(IntegerProduct, BroadcastsBatchesAndTakesNoDepth) {
  Model m;
  m.output(m.op("MatMulInteger",
                {m.input(bytes(uint8, {2, 1, 3, 5}, 1)), m.input(bytes(int8, {3, 5, 4}, 2))}));
  m.output(
      m.op("MatMulInteger", {m.input(bytes(uint8, {3, 0}, 1)), m.input(bytes(int8, {0, 4}, 2))}));
  m.output(
      m.op("MatMulInteger", {m.input(bytes(int8, {5}, 1)), m.constant(bytes(int8, {5, 4}, 2))}));
  expect_bits_of_reference(m);
}

struct ConvCase {
  Sizes input;
  Sizes weights;
  Sizes pads;
  Sizes strides;
  Sizes dilations;

  [[nodiscard]] Attributes attributes() const {
    Attributes all{{"group", input[1] / weights[1]}};
    if (!pads.empty()) all.emplace_back("pads", pads);
    if (!strides.empty()) all.emplace_back("strides", strides);
    if (!dilations.empty()) all.emplace_back("dilations", dilations);
    return all;
  }
};

/// The scales are no powers of two: the kernels round just as QLinearConv's plain form does.
TEST(IntegerConv, GivesTheBitsOfQLinearConv) {
  const std::vector<ConvCase> convs{
      {{1, 24, 5, 3}, {70, 24, 1, 1}},
      {{2, 3, 9, 8}, {8, 3, 3, 3}, {1, 1, 1, 1}, {2, 2}},
      {{1, 3, 7, 7}, {5, 3, 2, 3}},
      {{1, 19, 6, 7}, {9, 19, 3, 2}, {3, 0, 1, 4}, {1, 3}, {2, 3}},
      {{1, 17, 0, 2}, {7, 17, 2, 2}, {1, 0, 2, 0}},
      {{1, 12, 4, 4}, {6, 4, 3, 3}, {1, 1, 1, 1}},
      {{2, 20, 11}, {7, 20, 3}, {2, 0}},
      {{2, 70, 6, 9}, {70, 1, 3, 3}, {1, 1, 1, 1}},
      {{1, 17, 9, 8}, {17, 1, 3, 3}, {0, 1, 1, 0}, {2, 2}},
      {{1, 18, 7, 6}, {18, 1, 5, 5}, {2, 2, 2, 2}, {2, 1}},
      {{1, 3, 9, 9}, {3, 1, 2, 3}, {4, 0, 1, 2}, {3, 1}, {1, 2}},
      {{1, 5, 9, 5}, {5, 1, 3, 3}, {2, 2, 2, 2}, {}, {2, 1}},
      {{1, 2, 12, 12}, {2, 1, 12, 11}},
      {{1, 6, 13}, {6, 1, 4}, {3, 0}},
  };
  uint32_t seed = 0;
  for (const ConvCase& conv : convs) {
    SCOPED_TRACE(PrintToString(conv.input) + PrintToString(conv.weights));
    Model m;
    const Sizes channels{conv.weights[0]};
    for (const ElementType a : kByteTypes) {
      const ElementType b = kByteTypes[++seed / 2 % 2];
      const Name x = m.input(bytes(a, conv.input, seed));
      const Name zero = m.constant(bytes(a, {}, seed));
      const Name weights = m.constant(bytes(b, conv.weights, seed + 1));
      const Name zeros = m.constant(bytes(b, channels, seed));
      m.output(m.op("QLinearConv",
                    {x, m.scalar(0.03F), zero, weights, m.weights(channels, 0.001F, 0.003F), zeros,
                     m.scalar(0.07F), m.constant(filled(a, {}, lowest(a) + 101)),
                     m.constant(whole_numbers(int32, channels, seed, -9000, 9000))},
                    conv.attributes()));
      m.output(m.op("ConvInteger", {x, weights, zero, zeros}, conv.attributes()));
    }
    EXPECT_EQ(steps_of(m).find("QLinear"), std::string::npos);
    expect_bits_of_reference(m);
  }
}

// Such weights may get a kernel that takes four rows in one dot product.
TEST(IntegerConv, DepthwiseIsExactForWeightsThatFitSignedBytes) {
  const std::vector<ConvCase> convs{
      {{2, 70, 6, 9}, {70, 1, 3, 3}, {1, 1, 1, 1}},
      {{1, 27, 9, 29}, {27, 1, 3, 3}, {0, 1, 1, 0}, {2, 2}},
      {{1, 18, 7, 14}, {18, 1, 5, 5}, {2, 2, 2, 2}, {2, 1}},
      {{1, 8, 3, 3}, {8, 1, 9, 7}, {4, 3, 4, 3}},
      {{1, 3, 9, 9}, {3, 1, 2, 3}, {4, 0, 1, 2}, {3, 1}, {1, 2}},
      {{1, 5, 9, 17}, {5, 1, 4, 3}, {2, 2, 2, 2}, {}, {2, 2}},
      {{1, 5, 0, 4}, {5, 1, 2, 3}, {1, 1, 1, 1}},
      {{2, 48, 30, 30}, {48, 1, 3, 3}, {1, 1, 1, 1}},  // Enough for threads.
  };
  uint32_t seed = 0;
  for (const ConvCase& conv : convs) {
    SCOPED_TRACE(PrintToString(conv.input) + PrintToString(conv.weights));
    Model m;
    const Sizes channels{conv.weights[0]};
    for (const ElementType a : kByteTypes) {
      const ElementType b = kByteTypes[++seed / 2 % 2];
      m.output(m.op(
          "QLinearConv",
          {m.input(bytes(a, conv.input, seed)), m.scalar(0.03F), m.constant(bytes(a, {}, seed)),
           m.constant(bytes(b, conv.weights, seed + 1)), m.weights(channels, 0.001F, 0.003F),
           m.constant(filled(b, channels, lowest(b) + 128)), m.scalar(0.02F),
           m.constant(filled(a, {}, lowest(a) + 101)),
           m.constant(whole_numbers(int32, channels, seed, -9000, 9000))},
          conv.attributes()));
    }
    expect_bits_of_reference(m);
  }
}

TEST(Qdq, TakesTheResidualTheClampAndTheRoundingIntoTheProduct) {
  for (const ElementType type : kByteTypes) {
    for (const int group : {1, 70}) {
      Model m;
      const Name x = Coding{type, 0.125F, 99}.input(m, {1, 70, 4, 5});
      const Name bias = m.constant(whole_numbers(float32, {70}, 3, -3, 3));
      const Name conv = m.op("Conv", {x, small_weights(m, {70, 70 / group, 3, 3}, 0), bias},
                             {{"pads", {1, 1, 1, 1}}, {"group", group}});
      const Name clipped = m.op("Clip", {m.op("Add", {conv, x}), m.scalar(-3), m.scalar(20)});
      m.output(Coding{type, 0.25F, 31}.quantize(m, clipped));
      expect_steps_and_bits(m, "Transpose IntegerConv Transpose");
    }
  }
}

TEST(Qdq, WritesFloatsOrRoundsAfterAnyActivation) {
  Model m;
  const Name x = Coding{int8, 0.125F, 99}.input(m, {3, 37});
  const auto gemm = [&] {
    return m.op("Gemm", {x, small_weights(m, {21, 37}, 0)}, {{"transB", 1}});
  };
  const Name residual = m.input(whole_numbers(float32, {3, 21}, 3, -9, 9));
  m.output(m.op("Relu", {m.op("Add", {gemm(), residual})}));
  const Name leaky = m.op("LeakyRelu", {m.op("Add", {residual, gemm()})}, {{"alpha", 0.25F}});
  m.output(Coding{uint8, 0.3F, 77}.quantize(m, leaky));
  expect_steps_and_bits(m, "IntegerMatMul IntegerMatMul");
}

TEST(Qdq, KeepsADepthwiseBiasThatAFloatSumCouldNotHold) {
  Model m;
  const Name x = m.input(bytes(uint8, {1, 2, 3, 3}, 1));
  const Name zero = m.constant(filled(uint8, {}, 128));
  m.output(m.op("QLinearConv",
                {x, m.scalar(1), zero, m.constant(bytes(int8, {2, 1, 3, 3}, 2)), m.scalar(1),
                 m.constant(filled(int8, {}, 0)), m.scalar(0x1p24F), zero,
                 m.constant(Array::of(int32, {2}, {0x1p30, -0x1p29}))},
                {{"group", 2}}));
  EXPECT_EQ(run(m), std::vector{Array::of(uint8, {1, 2, 1, 1}, {128 + 64, 128 - 32})});
}

TEST(Qdq, AddsAndMultipliesInEightBits) {
  for (const char* op : {"Add", "Mul"}) {
    for (const Sizes& other : {Sizes{3, 83}, Sizes{83}, Sizes{3, 1}}) {
      Model m;
      const Name a = Coding{int8, 0.125F, 99}.input(m, {3, 83}, 1);
      const Name b = Coding{uint8, 0.0625F, 140}.input(m, other, 2);
      m.output(Coding{int8, 0.25F, 7}.quantize(m, m.op("Relu", {m.op(op, {b, a})})));
      expect_steps_and_bits(m, std::string("Quantized") + op);
    }
  }
}

TEST(Qdq, ScalesAndShiftsChannelsInEightBits) {
  for (const int64_t channels : {5, 70, 2100}) {
    Model m;
    const Name x = Coding{int8, 0.125F, 99}.input(m, {31, channels});
    const Name scaled = m.op("Mul", {x, m.constant(whole_numbers(float32, {channels}, 2, -3, 3))});
    const Name sum =
        m.op("Add", {m.constant(whole_numbers(float32, {channels}, 3, -9, 9)), scaled});
    m.output(Coding{uint8, 0.5F, 127}.quantize(m, sum));
    expect_steps_and_bits(m, "QuantizedAffine");
  }
}

TEST(Qdq, MakesOneTableOfElementwiseNodes) {
  for (const ElementType type : kByteTypes) {
    Model m;
    const Name x = Coding{type, 0.043F, 120}.input(m, {1001});
    const Coding gate{uint8, 0.004F, 0};
    const Name sigmoid = gate.dequantize(m, gate.quantize(m, m.op("Sigmoid", {x})));
    const Name y = m.op("Add", {m.op("Mul", {x, m.op("Sqrt", {sigmoid})}), m.scalar(0.2F)});
    m.output(Coding{int8, 0.02F, 11}.quantize(m, y));
    expect_steps_and_bits(m, "Lookup");
  }
}

TEST(Qdq, MakesNoTableOfTwoTensorsOrOfANewAxis) {
  Model m;
  const Coding coding{uint8, 0.5F, 128};
  const Name x = coding.input(m, {9}, 1);
  m.output(coding.quantize(m, m.op("Sub", {x, coding.input(m, {9}, 2)})));
  m.output(coding.quantize(m, m.op("Sub", {x, m.constant(filled(float32, {1, 1}, 2))})));
  expect_bits_of_reference(m);
}

TEST(Qdq, PoolsMovesAndJoinsBytes) {
  for (const ElementType type : kByteTypes) {
    Model m;
    const Coding coding{type, 0.125F, 99};
    const Coding coarse{type, 0.25F, 120};
    const Name x = coding.input(m, {2, 85, 4, 6});
    const Attributes window{{"kernel_shape", {2, 2}}, {"strides", {2, 2}}, {"pads", {1, 0, 1, 0}}};
    const Name most = m.op("MaxPool", {x}, window);
    const Name mean = coarse.dequantize(m, coarse.quantize(m, m.op("AveragePool", {x}, window)));
    const Name joined = coarse.quantize(m, m.op("Concat", {most, mean}, {{"axis", 1}}));
    m.output(coarse.quantize(m, m.op("Flatten", {coarse.dequantize(m, joined)})));
    const std::string steps = steps_of(m);
    EXPECT_EQ(steps.find("antizeLinear"), std::string::npos) << steps;
    expect_bits_of_reference(m);
  }
}

TEST(Quantize, RoundsTiesToEvenAndSaturates) {
  std::vector<float> numbers{NAN, INFINITY, -INFINITY, 1e30F, -1e30F, -0.F};
  for (int i = -600; i < 600; ++i) numbers.push_back(static_cast<float>(i) * 0.125F);
  for (const ElementType type : kByteTypes) {
    Model m;
    const Name x = m.input(Array::floats({std::ssize(numbers)}, numbers));
    m.output(Coding{type, 0.25F, 101}.quantize(m, x));
    const Coding odd{type, 0.3F, 128};
    m.output(odd.dequantize(m, odd.quantize(m, x)));
    expect_bits_of_reference(m);
  }
}

TEST(DynamicQuantization, OfATensorIsTwoSteps) {
  for (const float low : {-3.F, 1.F}) {
    Model m;
    const std::vector<Name> q =
        m.op("DynamicQuantizeLinear", {m.input(Array::random({2, 7, 75}, 1, low, 2))}, {}, 3);
    const Name sums = m.op("MatMulInteger", {q[0], m.constant(bytes(uint8, {75, 33}, 2)), q[2],
                                             m.constant(bytes(uint8, {33}, 3))});
    const Name scaled = m.op("Mul", {m.op("Cast", {sums}, {{"to", 1}}),
                                     m.op("Mul", {q[1], m.weights({33}, 0.01F, 0.02F)})});
    m.output(m.op("Add", {m.weights({33}), scaled}));
    expect_steps_and_bits(m, "DynamicQuantizeLinear IntegerMatMul");
  }
}

TEST(DynamicQuantization, OfEachRowIsFused) {
  Model m;
  const Name x = m.input({2, 7, 75}, Declared::rank);
  const Name largest = m.op("ReduceMax", {m.op("Abs", {x}), m.integers({-1})});
  const Name scale = m.op("Div", {m.op("Max", {largest, m.scalar(1e-20F)}), m.scalar(127)});
  const Name q = Coding{int8, 1, 128}.quantize(m, m.op("Div", {x, scale}));
  const Name sums = m.op("MatMulInteger", {q, m.constant(bytes(int8, {75, 33}, 2))});
  const Name scaled = m.op("Mul", {m.op("Cast", {sums}, {{"to", 1}}), scale});
  m.output(m.op("Add", {m.op("Mul", {scaled, m.weights({33}, 0.01F, 0.02F)}), m.weights({33})}));
  expect_steps_and_bits(m, "RowMagnitude Map QuantizeRows IntegerMatMul");
}

/// With 127 in every block, rounding the input to 8 bits changes nothing.
Array rows_of_exact_blocks(int64_t rows, int64_t depth) {
  std::vector<double> numbers = whole_numbers(float32, {rows, depth}, 1, -127, 127).numbers();
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (i % static_cast<size_t>(depth) % 16 == 0) numbers[i] = i % 3 == 0 ? -127 : 127;
  }
  return Array::of(float32, {rows, depth}, numbers);
}

TEST(BlockWeights, AreExactAtEachWidthAndLevel) {
  struct Size {
    int64_t rows, depth, columns, block;
  };
  for (const auto [rows, depth, columns, block] :
       {Size{1, 32, 1, 16}, {2, 75, 37, 32}, {9, 200, 70, 128}, {18, 64, 101, 64}}) {
    SCOPED_TRACE(depth);
    Model m;
    const int64_t blocks = (depth + block - 1) / block;
    const Name x = m.input(rows_of_exact_blocks(rows, depth));
    const Name scales = m.constant(whole_numbers(float32, {columns, blocks}, 3, -2, 2));
    const Name zeros = m.constant(whole_numbers(float32, {columns, blocks}, 4, 0, 15));
    for (const auto& [bits, level] : {std::pair{4, 0}, {4, 4}, {8, 4}}) {
      const Name weights = m.constant(bytes(uint8, {columns, blocks, block * bits / 8}, 2));
      const Attributes attributes{{"K", depth},
                                  {"N", columns},
                                  {"bits", bits},
                                  {"block_size", block},
                                  {"accuracy_level", level}};
      const Name bias = m.constant(whole_numbers(float32, {columns}, 5, -9, 9));
      m.output(m.op("com.microsoft.MatMulNBits", {x, weights, scales, {}, {}, bias}, attributes));
      m.output(m.op("com.microsoft.MatMulNBits", {x, weights, scales, zeros}, attributes));
    }
    expect_bits_of_reference(m);
  }
}

TEST(BlockWeights, DoNotOverflowAtTheExtremes) {
  Model m;
  m.output(m.op("com.microsoft.MatMulNBits",
                {m.input(filled(float32, {5, 256}, -127)),
                 m.constant(filled(uint8, {3, 1, 128}, 255)), m.constant(filled(float32, {3}, 1))},
                {{"K", 256}, {"N", 3}, {"bits", 4}, {"block_size", 256}, {"accuracy_level", 4}}));
  EXPECT_EQ(run(m), std::vector{filled(float32, {5, 3}, 256 * -127 * (15 - 8))});
  expect_bits_of_reference(m);
}

TEST(BlockWeights, StayFourBitsInMemory) {
  constexpr int64_t kSize = 256;
  Model m(21);
  const Name nibbles = m.op("Cast", {m.constant(whole_numbers(int8, {kSize, kSize}, 2, -8, 7))},
                            {{"to", static_cast<int>(int4)}});
  const Name scales = m.constant(whole_numbers(float32, {kSize / 64, kSize}, 3, 1, 2));
  const Name weights =
      m.op("DequantizeLinear", {nibbles, scales}, {{"axis", 0}, {"block_size", 64}});
  m.output(m.op("MatMul", {m.input(rows_of_exact_blocks(3, kSize)), weights}));
  expect_steps_and_bits(m, "com.microsoft.MatMulNBits");
  EXPECT_LT(load(m).memory().weight_bytes, kSize * kSize * 5 / 8);
}

}  // namespace
}  // namespace twinfer::test
