#include "engine/quantize/rewrite/compensated_rounding.h"

#include <cmath>
#include <numeric>

namespace twinfer::engine::quant {
namespace {

/// So many rows are worked on in plain loops. What the rest do to them is one product.
constexpr size_t kBand = 32;

/// The share by which the diagonal grows. Few rows show correlations that are only chance.
double damping_for(size_t depth, uint64_t rows) {
  return 0.01 + 0.25 * static_cast<double>(depth) / static_cast<double>(rows);
}

void add_multiple(float* to, const float* from, float factor, size_t count) {
  for (size_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

}  // namespace

std::optional<ErrorFeedback> ErrorFeedback::of(const Hessian& hessian, MatrixKernels& kernels) {
  const auto depth = static_cast<size_t>(hessian.sums.shape()[0]);
  const float* sums = hessian.sums.as<float>();
  if (!std::all_of(sums, sums + depth * depth, [](float x) { return std::isfinite(x); }))
    return std::nullopt;
  const auto energy = [&](size_t column) { return sums[column * depth + column]; };
  ErrorFeedback feedback;
  std::vector<size_t>& order = feedback.order_;
  order.resize(depth);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, energy);

  // Each channel is damped by its own energy. By the mean, one massive channel would drown the
  // rest.
  const double damping = damping_for(depth, hessian.rows);
  const double least = 0.01 * energy(order[depth / 2]) + 1e-9 * energy(order.back());
  feedback.factor_ = float_matrix(kernels.allocator(), depth, depth);
  for (size_t i = 0; i < depth; ++i) {
    float* row = feedback.factor_.as<float>() + i * depth;
    for (size_t j = 0; j < depth; ++j) row[j] = j < i ? 0 : sums[order[i] * depth + order[j]];
    row[i] = static_cast<float>(row[i] * (1 + damping) + least);
  }
  return feedback.factor(kernels) ? std::optional(feedback) : std::nullopt;
}

/// Cholesky's method, in place.
bool ErrorFeedback::factor(MatrixKernels& kernels) {
  const size_t depth = order_.size();
  const auto row = [&](size_t i) { return factor_.as<float>() + i * depth; };
  for (size_t first = 0; first < depth; first += kBand) {
    const size_t band = std::min(kBand, depth - first);
    Tensor known;
    if (first > 0) {
      const Tensor above = float_matrix(kernels.allocator(), band, first);
      for (size_t i = 0; i < band * first; ++i)
        above.as<float>()[i] = row(i % first)[first + i / first];
      known = kernels.product(above, rows_of(factor_, 0, first));
    }
    for (size_t i = first; i < first + band; ++i) {
      float* rest = row(i) + i;
      if (known) add_multiple(rest, known.as<float>() + (i - first) * depth + i, -1, depth - i);
      for (size_t k = first; k < i; ++k) add_multiple(rest, row(k) + i, -row(k)[i], depth - i);
      if (!std::isnormal(rest[0]) || rest[0] < 0) return false;
      const float shrink = 1 / std::sqrt(rest[0]);
      for (size_t j = 0; j < depth - i; ++j) rest[j] *= shrink;
    }
  }
  return true;
}

void ErrorFeedback::round(std::span<const float> weights, std::span<const BlockGrid> grids,
                          size_t block_size, float top_level, uint8_t* levels,
                          MatrixKernels& kernels) const {
  const size_t depth = order_.size();
  const size_t rows = weights.size() / depth;
  const size_t blocks = grids.size() / rows;
  // For each column in order, what rounding has taken from it in each row.
  const Tensor errors = float_matrix(kernels.allocator(), depth, rows);
  const float* const factor = factor_.as<float>();
  for (size_t end = depth; end > 0;) {
    const size_t band = std::min(kBand, end);
    const size_t first = end - band;
    const Tensor later = float_matrix(kernels.allocator(), band, depth - end);
    for (size_t k = first; k < end; ++k)
      std::copy_n(factor + k * depth + end, depth - end,
                  later.as<float>() + (k - first) * (depth - end));
    const Tensor owed = end == depth ? zeros(kernels.allocator(), ElementType::float32,
                                             Shape{static_cast<int64_t>(band * rows)})
                                     : kernels.product(later, rows_of(errors, end, depth - end));
    float* const all_owed = owed.as<float>();
    float* const all_errors = errors.as<float>();
    kernels.for_ranges(rows, [&](size_t begin, size_t stop) {
      for (size_t k = end; k-- > first;) {
        float* debts = all_owed + (k - first) * rows;
        for (size_t j = k + 1; j < end; ++j)
          add_multiple(debts + begin, all_errors + j * rows + begin, factor[k * depth + j],
                       stop - begin);
        const size_t column = order_[k];
        const size_t block = column / block_size;
        const float shrink = 1 / factor[k * depth + k];
        for (size_t row = begin; row < stop; ++row) {
          const BlockGrid grid = grids[row * blocks + block];
          const float weight = weights[row * depth + column];
          const float wanted = weight + debts[row] * shrink;
          const float level = grid.level_of(std::isfinite(wanted) ? wanted : weight, top_level);
          levels[row * depth + column] = static_cast<uint8_t>(level);
          all_errors[k * rows + row] = weight - grid.weight_at(level);
        }
      }
    });
    end = first;
  }
}

}  // namespace twinfer::engine::quant
