#pragma once

#include <gtest/gtest.h>

#include "tests/engine/support/running.h"

/// Expects a statement to throw an error whose code and message contain `text`.
#define EXPECT_ERROR(statement, text)             \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, text, \
                      ::twinfer::test::error_of([&] { static_cast<void>(statement); }))

namespace twinfer::test {

inline Tensor floats(Sizes shape, const std::vector<float>& numbers) {
  return Array::floats(std::move(shape), numbers).to_tensor(shared_runtime());
}

inline std::vector<double> numbers(const Tensor& tensor) {
  return Array::copy_of(tensor).numbers();
}

using Numbers = std::vector<double>;

}  // namespace twinfer::test
