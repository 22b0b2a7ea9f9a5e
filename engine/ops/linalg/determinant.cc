// Det, and onnxruntime's Inverse.
#include <cmath>

#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

void determinant_shape(const Inference& node) {
  require_rank_at_least(node, 0, 2);
  Dims shape = node.shape(0);
  unify(shape[shape.size() - 2], shape.back(), "the rows and the columns");
  shape.resize(shape.size() - 2);
  node.set_shape(shape);
}

/// Gaussian elimination with partial pivoting, in place.
double determinant_of(double* matrix, size_t size) {
  const auto row = [&](size_t index) { return matrix + index * size; };
  double product = 1;
  for (size_t k = 0; k < size; ++k) {
    count_work(size * size);
    size_t pivot = k;
    for (size_t i = k + 1; i < size; ++i) {
      if (std::fabs(row(i)[k]) > std::fabs(row(pivot)[k]) || std::isnan(row(i)[k])) pivot = i;
    }
    if (row(pivot)[k] == 0) return 0;
    if (pivot != k) {
      std::swap_ranges(row(k), row(k + 1), row(pivot));
      product = -product;
    }
    product *= row(k)[k];
    for (size_t i = k + 1; i < size; ++i) {
      const double factor = row(i)[k] / row(k)[k];
      for (size_t j = k + 1; j < size; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
  return product;
}

void determinant(const Invocation& call) {
  const Tensor matrices = call.widened(0);
  const auto size = static_cast<size_t>(matrices.shape().back());
  for (size_t i = 0, count = call.output().size(); i < count; ++i) {
    const double result = determinant_of(matrices.as<double>() + i * size * size, size);
    write_elements(&result, 1, call.output(), i);
  }
}

void inverse_shape(const Inference& node) {
  determinant_shape(node);
  same_shape(node);
}

/// Gauss-Jordan elimination with partial pivoting, of a matrix that has the identity to its right.
void eliminate(double* matrix, size_t size) {
  const auto row = [&](size_t index) { return matrix + index * 2 * size; };
  for (size_t k = 0; k < size; ++k) {
    count_work(size * size);
    size_t pivot = k;
    for (size_t i = k + 1; i < size; ++i) {
      if (std::fabs(row(i)[k]) > std::fabs(row(pivot)[k])) pivot = i;
    }
    if (pivot != k) std::swap_ranges(row(k), row(k + 1), row(pivot));
    const double divisor = row(k)[k];
    for (size_t j = k; j < 2 * size; ++j) row(k)[j] /= divisor;
    for (size_t i = 0; i < size; ++i) {
      const double factor = row(i)[k];
      for (size_t j = k; j < 2 * size && i != k; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
}

void invert(const Invocation& call) {
  const int64_t side = call.output().shape.back();
  const auto size = static_cast<size_t>(side);
  for (size_t first = 0; first < call.output().size(); first += size * size) {
    const Tensor both = zeros(call.allocator, ElementType::float64, Shape{side, 2 * side});
    const auto row = [&](size_t index) { return both.as<double>() + index * 2 * size; };
    for (size_t i = 0; i < size; ++i) {
      read_elements(call.inputs[0], static_cast<ptrdiff_t>(first + i * size), 1, size, row(i));
      row(i)[size + i] = 1;
    }
    eliminate(row(0), size);
    for (size_t i = 0; i < size; ++i)
      write_elements(row(i) + size, size, call.output(), first + i * size);
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Det", 1, 1, all_floating, determinant_shape, determinant},
    {"com.microsoft.Inverse", 1, 1, all_floating, inverse_shape, invert},
});

}  // namespace

std::span<const Operator> determinant_operators() { return kOperators; }

}  // namespace twinfer::engine
