#include "engine/math/fourier_transform.h"

#include <bit>
#include <numbers>
#include <utility>

#include "engine/core/time_limit.h"
#include "engine/math/scalar_math.h"

namespace twinfer::engine {
namespace {

/// A factor p costs p products for each element. Above this, Bluestein's algorithm costs less.
constexpr uint64_t kLargestRadix = 97;

Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

/// The length itself if its factors are small, or else a power of two that fits the convolution.
uint64_t padded_length(uint64_t length) {
  uint64_t rest = length;
  for (uint64_t radix = 2; radix <= kLargestRadix; ++radix) {
    while (rest % radix == 0) rest /= radix;
  }
  return rest == 1 ? length : std::bit_ceil(2 * length - 1);
}

Tensor complex_list(Allocator& allocator, uint64_t count) {
  return {allocator, ElementType::float64, Shape{static_cast<int64_t>(count), 2}};
}

}  // namespace

Complex root_of_unity(uint64_t k, uint64_t n) {
  const double angle =
      static_cast<double>(4 * k % n) / static_cast<double>(n) * std::numbers::pi / 2;
  Complex root{math::cos(angle), -math::sin(angle)};
  for (uint64_t turns = 4 * k / n % 4; turns > 0; --turns) root = {root.imaginary, -root.real};
  return root;
}

FourierTransform::FourierTransform(int64_t length, Allocator& allocator)
    : length_(static_cast<size_t>(length)),
      signal_(complex_list(allocator, padded_length(static_cast<uint64_t>(length)))) {
  padded_ = signal_.size() / 2;
  spare_ = complex_list(allocator, padded_);
  roots_ = complex_list(allocator, padded_);
  for (size_t k = 0; k < padded_; ++k) roots_.as<Complex>()[k] = root_of_unity(k, padded_);
  if (padded_ == length_) return;

  chirp_ = complex_list(allocator, length_);
  auto* filter = signal_.as<Complex>();
  std::fill_n(filter, padded_, Complex{});
  const uint64_t period = 2 * uint64_t{length_};
  uint64_t square = 0;  // Of k, modulo the period.
  for (size_t k = 0; k < length_; ++k) {
    const Complex chirp = chirp_.as<Complex>()[k] = root_of_unity(square, period);
    filter[k] = filter[(padded_ - k) % padded_] = chirp.conjugate();
    square = (square + 2 * uint64_t{k} + 1) % period;
  }
  run_padded();
  chirp_spectrum_ = std::exchange(signal_, complex_list(allocator, padded_));
}

/// Stockham's form. Between passes, element `k * stride + r` is frequency k of the transform, of
/// length `done`, of the samples r, r + stride, r + 2 stride and so on.
void FourierTransform::run_padded() const {
  const auto* roots = roots_.as<Complex>();
  auto* from = signal_.as<Complex>();
  auto* to = spare_.as<Complex>();
  for (size_t done = 1, stride = padded_, radix = 2; stride > 1; done *= radix) {
    while (stride % radix != 0) ++radix;
    stride /= radix;
    count_work(padded_ * radix);
    for (size_t k = 0; k < done * radix; ++k) {
      const Complex* parts = from + k % done * radix * stride;
      for (size_t r = 0; r < stride; ++r) {
        Complex sum = parts[r];
        for (size_t part = 1, root = 0; part < radix; ++part) {
          root += k * stride;
          if (root >= padded_) root -= padded_;
          const Complex term = parts[part * stride + r] * roots[root];
          sum = {sum.real + term.real, sum.imaginary + term.imaginary};
        }
        to[k * stride + r] = sum;
      }
    }
    std::swap(from, to);
  }
  if (from != signal_.as<Complex>()) std::copy_n(from, padded_, to);
}

void FourierTransform::run() const {
  if (!chirp_) return run_padded();
  auto* x = signal_.as<Complex>();
  const auto* chirp = chirp_.as<Complex>();
  const auto* filter = chirp_spectrum_.as<Complex>();
  for (size_t k = 0; k < padded_; ++k) x[k] = k < length_ ? x[k] * chirp[k] : Complex{};
  run_padded();
  // Between two conjugations, the transform is its own inverse, but for the scale.
  for (size_t k = 0; k < padded_; ++k) x[k] = (x[k] * filter[k]).conjugate();
  run_padded();
  const Complex scale{1 / static_cast<double>(padded_)};
  for (size_t k = 0; k < length_; ++k) x[k] = x[k].conjugate() * scale * chirp[k];
}

}  // namespace twinfer::engine
