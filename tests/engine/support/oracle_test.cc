#include "tests/engine/support/oracle.h"

#include <gtest/gtest.h>

#include <cmath>

namespace twinfer::test {
namespace {

TEST(Oracle, MeasuresErrorAgainstTheLargestFiniteElement) {
  const Array expected = Array::floats({4}, {1, -8, INFINITY, NAN});
  EXPECT_EQ(relative_error(expected, expected), 0);
  EXPECT_EQ(relative_error(Array::floats({4}, {3, -8, INFINITY, NAN}), expected), 0.25);
  for (const Array& wrong :
       {Array::floats({4}, {NAN, -8, INFINITY, NAN}), Array::floats({4}, {1, -8, -INFINITY, NAN}),
        Array::floats({4}, {1, -8, INFINITY, 0}), Array::floats({2, 2}, {1, -8, INFINITY, NAN})}) {
    EXPECT_EQ(relative_error(wrong, expected), INFINITY) << wrong;
  }
}

TEST(Oracle, RunsWhatTheBuilderDescribes) {
  Model model;
  const Name x = model.input(Array::floats({1, 2}, {1, 2}), Declared::rank);
  const Name weights = model.constant(Array::floats({2, 2}, {3, 4, 5, 6}));
  model.output(model.op("Gemm", {x, weights}, {{"transB", 1}, {"alpha", 0.5F}}));
  model.output(model.op("Shape", {model.op("Transpose", {x}, {{"perm", {1, 0}}})}));
  expect_everywhere(model, {Array::floats({1, 2}, {5.5F, 8.5F}), Array::integers({2, 1})});
}

}  // namespace
}  // namespace twinfer::test
