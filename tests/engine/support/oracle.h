// Holds the cpu backend to the reference backend.
#pragma once

#include "tests/engine/support/model.h"

namespace twinfer::test {

/// The largest difference, over the largest finite magnitude expected. It is infinite if types,
/// shapes, infinities or NaNs differ.
double relative_error(const Array& actual, const Array& expected);

/// Expects every instruction set, in each arithmetic, to be within a relative_error of `tolerance`
/// from the reference. Within one arithmetic, instruction sets and thread counts must give the
/// same bits. Returns the largest error.
double expect_like_reference(const Model& model, double tolerance = 1e-5);

/// Expects these very bits from the reference, and from every instruction set and arithmetic.
void expect_everywhere(const Model& model, const std::vector<Array>& expected);

/// Expects the reference's very bits, also from the sets that differ only in their integer
/// products.
void expect_bits_of_reference(const Model& model);

}  // namespace twinfer::test
