// Sizes lie on both sides of the kernels' edges: vectors of 4, 8 and 16 lanes, tiles of 3 to 6 rows
// and 8 to 64 columns, and blocks of 144 rows, 256 columns and 256 or 512 steps of depth.
#include <gtest/gtest.h>

#include <cmath>

#include "tests/engine/support/oracle.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

using ::testing::PrintToString;

/// Packed weights, with each step that can follow a sum.
void expect_dense(int64_t rows, int64_t depth, int64_t columns) {
  SCOPED_TRACE(PrintToString(Sizes{rows, depth, columns}));
  Model m;
  const Name x = m.input({rows, depth});
  const Name weights = m.weights({depth, columns});
  const auto sum = [&] {
    return m.op("Add",
                {m.op("Gemm", {x, weights, m.weights({columns})}), m.input({rows, columns})});
  };
  m.output(m.op("Clip", {sum(), m.scalar(-1), m.scalar(30)}));
  m.output(m.op("LeakyRelu", {sum()}, {{"alpha", 0.25F}}));
  expect_like_reference(m);
}

TEST(Dense, EveryHeightAndWidthOfATile) {
  for (int64_t rows = 1; rows <= 7; ++rows) {
    for (const int64_t columns : {3, 4, 8, 12, 16, 32, 48, 64}) expect_dense(rows, 5, columns);
  }
}

// A turn of the inner loop takes 4 or 8 steps, and may load for the next.
TEST(Dense, EveryRemainderOfTheDepth) {
  for (int64_t depth = 1; depth <= 21; ++depth) expect_dense(13, depth, 48);
}

TEST(Dense, ColumnsAroundVectorsPanelsAndBlocks) {
  for (const int64_t columns : {1, 5, 7, 9, 13, 15, 17, 31, 33, 63, 65, 81, 255, 256, 257, 515}) {
    expect_dense(7, 3, columns);
  }
}

TEST(Dense, RowsAroundTilesAndBlocks) {
  for (const int64_t rows : {0, 11, 12, 13, 143, 144, 145, 289}) expect_dense(rows, 3, 19);
}

TEST(Dense, DepthAroundBlocks) {
  for (const int64_t depth : {1, 2, 255, 256, 257, 511, 512, 513, 1025}) expect_dense(7, depth, 17);
}

TEST(Dense, LargeEnoughForThreads) {
  expect_dense(151, 65, 67);
  expect_dense(1, 601, 1003);
  expect_dense(2003, 101, 3);
}

TEST(Dense, InputsOfEveryRank) {
  for (const Sizes& shape : {Sizes{7}, {2, 3, 7}, {2, 1, 3, 7}, {2, 0, 7}}) {
    for (const Declared declared : {Declared::sizes, Declared::rank, Declared::nothing}) {
      SCOPED_TRACE(PrintToString(shape));
      Model m;
      m.output(m.op(
          "Add", {m.op("MatMul", {m.input(shape, declared), m.weights({7, 5})}), m.weights({5})}));
      expect_like_reference(m);
    }
  }
}

TEST(Dense, TransposesAndFactorsOfGemm) {
  for (const int flags : {0, 1, 2, 3}) {
    for (const Sizes& bias : {Sizes{}, {9}, {5, 1}, {5, 9}}) {
      SCOPED_TRACE(PrintToString(flags) + PrintToString(bias));
      Model m;
      const Name a = m.input(flags & 1 ? Sizes{7, 5} : Sizes{5, 7});
      const Sizes b = flags & 2 ? Sizes{9, 7} : Sizes{7, 9};
      const Attributes attributes{
          {"transA", flags & 1}, {"transB", flags >> 1}, {"alpha", -0.75F}, {"beta", 1.5F}};
      m.output(m.op("Gemm", {a, m.weights(b), m.weights(bias)}, attributes));
      m.output(m.op("Gemm", {a, m.input(b), m.input(bias)}, attributes));
      expect_like_reference(m);
    }
  }
}

TEST(Dense, TiedWeightsKeepTheirOwnScalesAndOrders) {
  Model m;
  const Name x = m.input({3, 9});
  const Name weights = m.weights({9, 9});
  for (const int transposed : {0, 1}) {
    for (const float alpha : {1.F, 2.F, 3.F}) {
      m.output(m.op("Gemm", {x, weights}, {{"transB", transposed}, {"alpha", alpha}}));
    }
  }
  expect_like_reference(m);
}

TEST(Dense, ResidualsThatBroadcastAtRunTime) {
  const Sizes kCases[][2] = {{{2, 5, 7}, {2, 5, 19}}, {{2, 5, 7}, {1, 5, 19}},
                             {{2, 5, 7}, {2, 1, 1}},  {{1, 5, 7}, {3, 5, 19}},
                             {{2, 1, 7}, {1, 5, 19}}, {{1, 5, 7}, {0, 5, 19}}};
  for (const auto& [input, residual] : kCases) {
    for (const char* last : {"Identity", "Relu", "Tanh"}) {
      SCOPED_TRACE(PrintToString(input) + PrintToString(residual) + last);
      Model m;
      const Name product = m.op("MatMul", {m.input(input, Declared::rank), m.weights({7, 19})});
      m.output(m.op(last, {m.op("Add", {m.input(residual, Declared::rank), product})}));
      expect_like_reference(m);
      if (residual[0] > 0) {
        EXPECT_EQ(steps_of(m), "FusedMatMul");
      }
    }
  }
}

TEST(MatMul, OfTwoComputedTensors) {
  const Sizes kCases[][2] = {
      {{7, 5}, {5, 17}},
      {{13, 513}, {513, 65}},
      {{145, 3}, {3, 257}},
      {{33}, {33, 9}},
      {{9, 33}, {33}},
      {{2, 3, 4, 5}, {5}},
      {{5}, {2, 5, 3}},
      {{2, 1, 7, 5}, {3, 5, 9}},
      {{0, 7, 5}, {5, 3}},
      {{3, 0}, {0, 17}},
      {{2, 3, 0}, {2, 0, 16}},
      {{7, 31, 45}, {7, 45, 63}},  // Threads share out the batch,
      {{2, 97, 81}, {2, 81, 79}},  // or each matrix.
  };
  for (const auto& [a, b] : kCases) {
    SCOPED_TRACE(PrintToString(a) + PrintToString(b));
    Model m;
    m.output(m.op("MatMul", {m.input(a), m.input(b)}));
    expect_like_reference(m);
  }
}

TEST(Recurrent, OddSizesInBothDirections) {
  for (const auto& [op, gates] : {std::pair{"RNN", 1}, {"GRU", 3}, {"LSTM", 4}}) {
    for (const int64_t batch : {1, 7}) {
      for (const int64_t hidden : {3, 16, 19}) {
        SCOPED_TRACE(op + PrintToString(Sizes{batch, hidden}));
        Model m;
        const auto outputs =
            m.op(op,
                 {m.input({4, batch, 5}), m.weights({2, gates * hidden, 5}),
                  m.weights({2, gates * hidden, hidden}, -0.3F, 0.3F),
                  m.weights({2, 2 * gates * hidden}), "", m.input({2, batch, hidden})},
                 {{"hidden_size", hidden}, {"direction", "bidirectional"}}, 2);
        for (const Name output : outputs) m.output(output);
        expect_like_reference(m);
      }
    }
  }
}

/// `keys` has its depth before its length.
Name attend(Model& m, Name queries, Name keys, Name values, Name mask) {
  Name scores = m.op("Mul", {m.op("MatMul", {queries, keys}), m.scalar(0.7F)});
  if (!mask.empty()) scores = m.op("Add", {scores, mask});
  return m.op("MatMul", {m.op("Softmax", {scores}), values});
}

TEST(Attention, OddSizesAndBroadcastBatches) {
  const Sizes kCases[][3] = {
      {{1, 1}, {1, 1}, {1, 1}},
      {{5, 3}, {3, 7}, {7, 9}},
      {{2, 47, 5}, {2, 5, 15}, {2, 15, 17}},
      {{2, 48, 8}, {2, 8, 16}, {2, 16, 16}},
      {{49, 3}, {3, 65}, {65, 5}},
      {{1, 9}, {9, 515}, {515, 7}},
      {{3, 515}, {515, 5}, {5, 65}},
      {{2, 3, 5, 4}, {2, 1, 4, 7}, {2, 1, 7, 6}},
      {{1, 1, 5, 4}, {2, 1, 4, 7}, {1, 3, 7, 6}},
      {{0, 5, 4}, {0, 4, 7}, {0, 7, 6}},
      {{2, 5, 0}, {2, 0, 7}, {2, 7, 6}},
      {{2, 5, 4}, {2, 4, 0}, {2, 0, 6}},
      {{1, 101, 9}, {1, 9, 93}, {1, 93, 35}},  // Threads share out the queries,
      {{5, 53, 9}, {5, 9, 37}, {5, 37, 33}},   // or the heads.
  };
  for (const auto& [queries, keys, values] : kCases) {
    SCOPED_TRACE(PrintToString(queries) + PrintToString(keys) + PrintToString(values));
    Model m;
    m.output(attend(m, m.input(queries), m.input(keys), m.input(values), {}));
    expect_like_reference(m);
  }
}

TEST(Attention, MasksThatBroadcast) {
  const Sizes kMasks[] = {{},           {19},          {5, 1},       {5, 19},
                          {3, 1, 19},   {2, 1, 1, 19}, {2, 1, 5, 1}, {2, 1, 5, 19},
                          {1, 3, 1, 1}, {2, 3, 5, 19}};
  for (const Sizes& mask : kMasks) {
    for (const Declared declared : {Declared::sizes, Declared::rank}) {
      SCOPED_TRACE(PrintToString(mask));
      Model m;
      m.output(attend(m, m.input({2, 3, 5, 4}, declared), m.input({2, 3, 4, 19}, declared),
                      m.input({2, 3, 19, 6}, declared), m.input(mask, declared)));
      expect_like_reference(m);
      EXPECT_EQ(steps_of(m), "FusedAttention");
    }
  }
}

TEST(Attention, AMaskThatIsLargerThanTheScores) {
  for (const Sizes& keys : {Sizes{1, 4, 19}, {1, 4, 1}}) {
    Model m;
    m.output(
        attend(m, m.input({1, 1, 4}), m.input(keys), m.input({1, 19, 6}), m.input({2, 5, 19})));
    expect_like_reference(m);
  }
}

TEST(Attention, KeysThatAreMaskedOut) {
  for (const float hidden : {-INFINITY, -3.4028235e38F}) {
    Model m;
    const Array mask = Array::floats({3, 3}, {0, hidden, hidden,  //
                                              hidden, 0, 0,       //
                                              hidden, hidden, hidden});
    m.output(attend(m, m.input({3, 4}), m.input({4, 3}), m.input({3, 5}), m.input(mask)));
    expect_like_reference(m);
  }
}

TEST(Attention, ReadsAndWritesThroughTransposes) {
  Model m;
  const auto heads = [&](Name x, const Sizes& order) {
    return m.op("Transpose", {x}, {{"perm", order}});
  };
  const Name result = attend(m, heads(m.input({2, 7, 3, 5}), {0, 2, 1, 3}),
                             heads(m.input({2, 19, 3, 5}), {0, 2, 3, 1}),
                             heads(m.input({9, 19, 3, 2}), {3, 2, 1, 0}), {});
  m.output(heads(result, {2, 0, 1, 3}));
  expect_like_reference(m);
  EXPECT_EQ(steps_of(m), "FusedAttention");
}

}  // namespace
}  // namespace twinfer::test
