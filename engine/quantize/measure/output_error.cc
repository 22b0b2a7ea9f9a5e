#include "engine/quantize/measure/output_error.h"

#include <cmath>

#include "engine/math/scalar_math.h"
#include "engine/ops/rules.h"
#include "engine/quantize/measure/spectrogram.h"

namespace twinfer::engine::quant {
namespace {

/// Numbers that stray further from their row's mean are coordinates or the like, and no logits.
constexpr double kWidestLogits = 20;
/// A smaller probability adds nothing to a divergence, and counts as this much in another's.
constexpr double kLeastProbability = 1e-9;

constexpr int64_t kShortestSound = 2048;

using Row = std::span<const float>;

size_t best_of(Row row) { return static_cast<size_t>(std::ranges::max_element(row) - row.begin()); }

double divergence_of_probabilities(Row expected, Row actual) {
  double sum = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (expected[i] > kLeastProbability)
      sum += expected[i] * math::log(expected[i] / std::max<double>(actual[i], kLeastProbability));
  }
  return sum;
}

/// The logarithm of what a softmax divides by.
double log_of_total(Row logits, Row probabilities) {
  const size_t best = best_of(logits);
  return logits[best] - math::log(probabilities[best]);
}

}  // namespace

double noise_at(double snr_db) {
  return std::isinf(snr_db) ? (snr_db > 0 ? 0 : HUGE_VAL) : math::pow(10, -snr_db / 10);
}

void OutputError::add(const Tensor& expected, const Tensor& actual, MatrixKernels& kernels) {
  const Shape& shape = expected.shape();
  if (point_->may_be_sound && shape == actual.shape() && expected.size() > 0 && !shape.empty() &&
      shape.back() >= kShortestSound) {
    return parts_[0].add(spectrogram_of(expected, kernels).view(),
                         spectrogram_of(actual, kernels).view());
  }
  add_parts(expected, actual);
  if (!is_floating(expected.type())) return add_labels(expected.view(), actual.view());
  if (!point_->scores || shape != actual.shape() || shape.empty() || shape.back() < 2 ||
      expected.size() == 0)
    return;
  const size_t classes = point_->scores->classes;
  if (classes != 0 && classes != static_cast<size_t>(shape.back())) return;
  const auto as_rows = [&](const Tensor& tensor) {
    const Tensor floats = tensor.type() == ElementType::float32
                              ? tensor
                              : converted(kernels.allocator(), tensor.view(), ElementType::float32);
    return floats.reshaped(Shape{static_cast<int64_t>(tensor.size()) / shape.back(), shape.back()});
  };
  add_scores(as_rows(expected), as_rows(actual), kernels);
}

void OutputError::add_parts(const Tensor& expected, const Tensor& actual) {
  const std::vector<size_t>& sizes = point_->parts;
  if (sizes.empty() || expected.shape() != actual.shape())
    return parts_[0].add(expected.view(), actual.view());
  const AxisSplit split(expected.shape(), point_->axis, point_->axis + 1);
  size_t first = 0;
  for (size_t outer = 0; outer < split.outer; ++outer) {
    for (size_t part = 0; part < sizes.size(); ++part) {
      parts_[part].add(expected.view(), actual.view(), first, sizes[part] * split.inner);
      first += sizes[part] * split.inner;
    }
  }
}

void OutputError::add_labels(const TensorView& expected, const TensorView& actual) {
  has_labels_ = true;
  answers_ += std::max(expected.size(), actual.size());
  for (size_t i = 0, count = std::min(expected.size(), actual.size()); i < count; ++i)
    agreements_ += element_at<int64_t>(expected, i) == element_at<int64_t>(actual, i) ? 1 : 0;
}

void OutputError::add_scores(const Tensor& expected, const Tensor& actual, MatrixKernels& kernels) {
  const bool are_logits = !point_->scores->are_probabilities;
  const Tensor wanted_shares = are_logits ? kernels.softmax(expected) : expected;
  const Tensor given_shares = are_logits ? kernels.softmax(actual) : actual;
  const auto classes = static_cast<size_t>(expected.shape()[1]);
  for (size_t first = 0; first < expected.size(); first += classes) {
    const auto row_of = [&](const Tensor& tensor) {
      return Row(tensor.as<float>() + first, classes);
    };
    const Row wanted = row_of(expected);
    const Row given = row_of(actual);
    const Row shares = row_of(wanted_shares);
    // The float model has no answer here.
    if (std::isnan(shares[0])) continue;
    ++answers_;
    agreements_ += best_of(wanted) == best_of(given) ? 1 : 0;
    if (!are_logits) {
      divergence_ += divergence_of_probabilities(wanted, given);
      continue;
    }
    double count = 0;
    double sum = 0;
    double drift = 0;
    double expected_drift = 0;
    SignalToNoise squares;
    for (size_t i = 0; i < classes; ++i) {
      const double error = double{given[i]} - wanted[i];
      if (!std::isfinite(error)) continue;
      ++count;
      sum += wanted[i];
      drift += error;
      expected_drift += shares[i] * error;
      squares.signal += double{wanted[i]} * wanted[i];
      squares.noise += error * error;
    }
    if (count == 0) continue;
    logits_ += classes;
    centered_.signal += std::max(squares.signal - sum * sum / count, 0.0);
    centered_.noise += std::max(squares.noise - drift * drift / count, 0.0);
    divergence_ +=
        log_of_total(given, row_of(given_shares)) - log_of_total(wanted, shares) - expected_drift;
  }
}

bool OutputError::has_scores() const {
  return !has_labels_ && answers_ > 0 && std::isfinite(divergence_) &&
         centered_.signal <= kWidestLogits * kWidestLogits * static_cast<double>(logits_);
}

double OutputError::snr_db() const {
  double worst = HUGE_VAL;
  for (const SignalToNoise& part : parts_) worst = std::min(worst, part.decibels());
  return worst;
}

double OutputError::loss(const Tolerance& tolerance) const {
  const QuantizationReport::Output figures = report();
  if (has_labels_) return (1 - figures.top1_agreement.value_or(1)) / tolerance.wrong_labels;
  if (!has_scores() || figures.snr_db == -HUGE_VAL)
    return noise_at(figures.snr_db) / noise_at(tolerance.snr_db);
  // The last product may give an embedding, whose softmax means nothing. So both must hold.
  return std::max(*figures.kl_divergence / tolerance.kl_divergence,
                  noise_at(centered_.decibels()) / noise_at(tolerance.snr_db));
}

QuantizationReport::Output OutputError::report() const {
  QuantizationReport::Output output{point_->name, snr_db()};
  const auto answers = static_cast<double>(answers_);
  if (has_scores() || (has_labels_ && answers_ > 0))
    output.top1_agreement = static_cast<double>(agreements_) / answers;
  if (has_scores()) output.kl_divergence = std::max(divergence_ / answers, 0.0);
  return output;
}

}  // namespace twinfer::engine::quant
