#include "engine/graph/dim.h"

#include <gtest/gtest.h>

#include <random>

namespace twinfer::engine {
namespace {

class DimTest : public ::testing::Test {
 protected:
  const Dim a = Dim::symbol(1);
  const Dim b = Dim::symbol(2);
  const Dim unknown = Dim::unknown();
};

TEST_F(DimTest, ProvesWhatAlgebraDoes) {
  const Dim kEqual[][2] = {
      {a + b, b + a},
      {a * b * a, a * a * b},
      {(a + 1) * (b - 2), a * b - a * 2 + b - 2},
      {(a + b) * (a - b), a * a - b * b},
      {a - a + 3, 3},
      {a * 0, 0},
      {floor_div(a * b * 12, b * 4), a * 3},
      {floor_div(a * 4 + 8, 4), a + 2},
      {floor_div(Dim(7), 2), 3},
      {floor_div(Dim(-7), 2), -4},
      {product(Dims{a, 3, b}), b * a * 3},
      {product(Dims{}), 1},
  };
  for (size_t i = 0; i < std::size(kEqual); ++i) {
    EXPECT_TRUE(always_equal(kEqual[i][0], kEqual[i][1])) << "case " << i;
    EXPECT_EQ(kEqual[i][0].is_constant(), kEqual[i][1].is_constant()) << "case " << i;
  }
}

TEST_F(DimTest, ProvesNothingThatARunCouldRefute) {
  const Dim kOpen[][2] = {{a, b}, {a, 1}, {a * a, a}, {a * 2, a}, {unknown, unknown}, {unknown, 0}};
  for (size_t i = 0; i < std::size(kOpen); ++i) {
    EXPECT_FALSE(always_equal(kOpen[i][0], kOpen[i][1])) << "case " << i;
    EXPECT_FALSE(never_equal(kOpen[i][0], kOpen[i][1])) << "case " << i;
  }
  EXPECT_TRUE(never_equal(2, 3));
  EXPECT_TRUE((a * b + 1).is_never_negative());
  for (const Dim& dim : {a - 1, a - b, Dim(-1), unknown}) EXPECT_FALSE(dim.is_never_negative());
}

TEST_F(DimTest, BecomesUnknownRatherThanWrong) {
  const Dim kUnknown[] = {
      unknown + 1,          Dim(INT64_MAX) + 1,
      Dim(INT64_MIN) * -1,  Dim(-1) * INT64_MIN,
      Dim(0) - INT64_MIN,   Dim(int64_t{1} << 32) * (int64_t{1} << 31),
      a * INT64_MAX + a,    a * INT64_MAX * 2,
      floor_div(a, 2),      floor_div(a + 1, a),
      floor_div(a, b),      floor_div(a, 0),
      floor_div(Dim(4), 0), floor_div(Dim(INT64_MIN), -1),
  };
  for (size_t i = 0; i < std::size(kUnknown); ++i) {
    EXPECT_TRUE(kUnknown[i].is_unknown()) << "case " << i;
  }
}

TEST_F(DimTest, EqualExpressionsHaveEqualValues) {
  struct Expression {
    Dim dim;
    int64_t value;  // Where a is 7 and b is 11.
  };
  std::vector<Expression> known{{a, 7}, {b, 11}, {1, 1}, {2, 2}, {3, 3}};
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a test repeats.
  size_t proofs = 0;
  while (known.size() < 400) {
    const Expression x = known[random() % known.size()];
    const Expression y = known[random() % 5];
    const Expression choices[] = {
        {x.dim + y.dim, x.value + y.value},
        {x.dim - y.dim, x.value - y.value},
        {x.dim * y.dim, x.value * y.value},
        {floor_div(x.dim, y.dim), (x.value - (x.value % y.value + y.value) % y.value) / y.value}};
    const Expression& made = choices[random() % std::size(choices)];
    if (made.dim.is_unknown()) continue;
    for (const Expression& other : known) {
      if (!always_equal(made.dim, other.dim)) continue;
      ASSERT_EQ(made.value, other.value);
      ++proofs;
    }
    known.push_back(made);
  }
  EXPECT_GT(proofs, 100U);
}

TEST_F(DimTest, ShowsWhatIsNotConstantAsAQuestionMark) {
  EXPECT_EQ(to_text({a, 3, unknown}), "[?,3,?]");
  EXPECT_EQ(to_text({}), "[]");
}

}  // namespace
}  // namespace twinfer::engine
