// SVMClassifier and SVMRegressor, which hold libsvm's models.
#include <cmath>

#include "engine/core/time_limit.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/ml/scores.h"

namespace twinfer::engine {
namespace {

class Kernel {
 public:
  /// Without support vectors, the coefficients stand for them in a plain product.
  Kernel(const Attributes& attributes, size_t support_count)
      : vectors_(attributes.reals(support_count > 0 ? "support_vectors" : "coefficients")),
        kind_(static_cast<Kind>(
            attributes.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"}))) {
    if (support_count == 0) kind_ = Kind::linear;
    const std::span<const float> given = attributes.reals("kernel_params");
    if (!given.empty() && given.size() != 3) reject({"kernel_params must have 3 numbers"});
    std::ranges::copy(given, parameters_.begin());
  }

  /// Throws unless there are so many vectors, each as long as a row of the input.
  void require_fit(const Inference& node, size_t count) const {
    if (vectors_.empty() || vectors_.size() % count != 0)
      reject({"its ", vectors_.size(), " numbers do not make ", count, " vectors"});
    if (node.inputs[0]->shape)
      unify(node.shape(0).back(), static_cast<int64_t>(vectors_.size() / count), "the features");
  }

  double operator()(std::span<const double> x, size_t vector) const {
    const auto [gamma, offset, degree] = parameters_;
    const float* const y = &vectors_[vector * x.size()];
    count_work(x.size());
    double sum = 0;
    if (kind_ == Kind::radial) {
      for (size_t i = 0; i < x.size(); ++i) sum += (x[i] - y[i]) * (x[i] - y[i]);
      return math::exp(-gamma * sum);
    }
    for (size_t i = 0; i < x.size(); ++i) sum += x[i] * y[i];
    if (kind_ == Kind::linear) return sum;
    return kind_ == Kind::sigmoid ? math::tanh(gamma * sum + offset)
                                  : math::pow(gamma * sum + offset, degree);
  }

  [[nodiscard]] size_t work() const { return vectors_.size(); }

 private:
  enum class Kind { linear, polynomial, radial, sigmoid };

  std::span<const float> vectors_;
  Kind kind_;
  std::array<double, 3> parameters_{};
};

/// Calls `visit` with each row of the input, as a parallel task.
void for_rows(const Invocation& call, const Kernel& kernel,
              FunctionRef<void(size_t row, std::span<const double> features)> visit) {
  const Tensor input = call.widened(0);
  const auto length = static_cast<size_t>(input.shape().back());
  call.for_ranges(input.size() / length, kernel.work(), [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row)
      visit(row, {input.as<double>() + row * length, length});
  });
}

void require_count(const Attributes& attributes, const char* name, uint64_t count) {
  if (attributes.reals(name).size() != count) reject({name, " must have ", count, " numbers"});
}

size_t supports_of(const Attributes& attributes) {
  const int64_t count = attributes.integer("n_supports", 0);
  if (count != 0) require_count(attributes, "coefficients", static_cast<uint64_t>(count));
  return static_cast<size_t>(count);
}

void regressor_shape(const Inference& node) {
  node.set_shape({rows_of(node), 1});
  const size_t supports = supports_of(node.attributes);
  Kernel(node.attributes, supports).require_fit(node, std::max<size_t>(supports, 1));
  require_count(node.attributes, "rho", 1);
  post_transform_of(node.attributes);
}

void regress(const Invocation& call) {
  const size_t supports = supports_of(call.attributes);
  const Kernel kernel(call.attributes, supports);
  const std::span<const float> coefficients = call.attributes.reals("coefficients");
  const double bias = call.attributes.reals("rho")[0];
  const bool gives_sign = call.attributes.flag("one_class");
  const PostTransform transform = post_transform_of(call.attributes);
  for_rows(call, kernel, [&](size_t row, std::span<const double> x) {
    double score = bias + (supports == 0 ? kernel(x, 0) : 0);
    for (size_t i = 0; i < supports; ++i) score += coefficients[i] * kernel(x, i);
    if (gives_sign) score = score > 0 ? 1 : -1;
    transform_scores(transform, {&score, 1});
    call.output().as<float>()[row] = static_cast<float>(score);
  });
}

/// With support vectors, it decides between each pair of classes. Otherwise it scores each class.
struct Classifier {
  explicit Classifier(const Attributes& attributes)
      : vectors_per_class(attributes.integers("vectors_per_class")),
        classes(std::max(attributes.integers("classlabels_ints").size(),
                         attributes.texts("classlabels_strings").size())),
        coefficients(attributes.reals("coefficients")),
        biases(attributes.reals("rho")),
        slopes(attributes.reals("prob_a")),
        offsets(attributes.reals("prob_b")) {
    if (classes < 2 || classes > UINT16_MAX) reject({"it cannot have ", classes, " classes"});
    for (const int64_t count : vectors_per_class) {
      if (count < 0 || count > std::ssize(coefficients) - static_cast<int64_t>(supports))
        reject({"vectors_per_class does not fit the coefficients"});
      supports += static_cast<size_t>(count);
    }
    decisions = supports > 0 ? classes * (classes - 1) / 2 : classes;
    require_count(attributes, "rho", supports > 0 || biases.size() != 1 ? decisions : 1);
    if (supports == 0) return;
    if (vectors_per_class.size() != classes)
      reject({"vectors_per_class must have a count for each class"});
    require_count(attributes, "coefficients", uint64_t{supports} * (classes - 1));
    if (!slopes.empty()) require_count(attributes, "prob_a", decisions);
    require_count(attributes, "prob_b", slopes.size());
  }

  [[nodiscard]] bool gives_probabilities() const { return supports > 0 && !slopes.empty(); }
  [[nodiscard]] size_t columns() const {
    return gives_probabilities() || classes == 2 ? classes : decisions;
  }
  /// Where `first` is the lesser.
  [[nodiscard]] size_t pair_of(size_t first, size_t second) const {
    return first * (2 * classes - first - 1) / 2 + second - first - 1;
  }

  void decide(const Kernel& kernel, std::span<const double> x, double* scores) const {
    for (size_t i = 0; i < decisions; ++i)
      scores[i] = biases[i % biases.size()] + (supports == 0 ? kernel(x, i) : 0);
    for (size_t own = 0, vector = 0; vector < supports; ++own) {
      for (int64_t i = 0; i < vectors_per_class[own]; ++i, ++vector) {
        const double similarity = kernel(x, vector);
        for (size_t row = 0; row + 1 < classes; ++row) {
          scores[row < own ? pair_of(row, own) : pair_of(own, row + 1)] +=
              coefficients[row * supports + vector] * similarity;
        }
      }
    }
  }

  /// Each pair's winner gets a vote.
  void count_votes(const double* scores, std::span<double> votes) const {
    std::ranges::fill(votes, 0);
    for (size_t a = 0; a < classes; ++a) {
      for (size_t b = a + 1; b < classes; ++b) ++votes[*scores++ > 0 ? a : b];
    }
  }

  /// Platt's probability for each pair, coupled by the second method of Wu, Lin and Weng, which
  /// minimises p'Qp. It stops where libsvm does. `space` has room for Q and for Qp.
  void couple(const double* scores, std::span<double> p, double* space) const {
    double* const qp = space + classes * classes;
    const auto q = [&](size_t a, size_t b) -> double& { return space[a * classes + b]; };
    std::fill(space, qp, 0);
    for (size_t a = 0, pair = 0; a < classes; ++a) {
      for (size_t b = a + 1; b < classes; ++b, ++pair) {
        const double wins = std::clamp(
            1 / (1 + math::exp(scores[pair] * slopes[pair] + offsets[pair])), 1e-7, 1 - 1e-7);
        q(a, a) += (1 - wins) * (1 - wins);
        q(b, b) += wins * wins;
        q(a, b) = q(b, a) = -wins * (1 - wins);
      }
    }
    std::ranges::fill(p, 1 / static_cast<double>(classes));
    for (size_t round = 0; round < std::max<size_t>(100, classes); ++round) {
      count_work(classes * classes);
      double pqp = 0;
      for (size_t a = 0; a < classes; ++a) {
        qp[a] = 0;
        for (size_t b = 0; b < classes; ++b) qp[a] += q(a, b) * p[b];
        pqp += p[a] * qp[a];
      }
      const auto is_off = [&](double x) {
        return std::fabs(x - pqp) >= 0.005 / static_cast<double>(classes);
      };
      if (std::none_of(qp, qp + classes, is_off)) return;
      for (size_t a = 0; a < classes; ++a) {
        const double step = (pqp - qp[a]) / q(a, a);
        p[a] += step;
        pqp = (pqp + step * (step * q(a, a) + 2 * qp[a])) / ((1 + step) * (1 + step));
        for (size_t b = 0; b < classes; ++b) {
          qp[b] = (qp[b] + step * q(a, b)) / (1 + step);
          p[b] /= 1 + step;
        }
      }
    }
  }

  std::span<const int64_t> vectors_per_class;
  size_t classes;
  std::span<const float> coefficients;
  std::span<const float> biases;
  std::span<const float> slopes;
  std::span<const float> offsets;
  size_t supports = 0;
  size_t decisions;
};

void classifier_shape(const Inference& node) {
  const Classifier model(node.attributes);
  node.set_shape({rows_of(node)});
  node.set_shape({rows_of(node), static_cast<int64_t>(model.columns())}, 1);
  Kernel(node.attributes, model.supports)
      .require_fit(node, model.supports > 0 ? model.supports : model.classes);
  post_transform_of(node.attributes);
}

void classify(const Invocation& call) {
  const Classifier model(call.attributes);
  const std::span<const int64_t> labels = integer_labels(call.attributes);
  const Kernel kernel(call.attributes, model.supports);
  const auto doubles = [&](size_t rows, size_t columns) {
    return Tensor(call.allocator, ElementType::float64,
                  Shape{static_cast<int64_t>(rows), static_cast<int64_t>(columns)});
  };
  const Tensor decisions = doubles(call.output().size(), model.decisions);
  for_rows(call, kernel, [&](size_t row, std::span<const double> x) {
    model.decide(kernel, x, decisions.as<double>() + row * model.decisions);
  });

  const PostTransform transform = post_transform_of(call.attributes);
  const Tensor space = doubles(model.gives_probabilities() ? model.classes + 2 : 1, model.classes);
  const std::span by_class(space.as<double>(), model.classes);
  for (size_t row = 0; row < call.output().size(); ++row) {
    std::span scores(decisions.as<double>() + row * model.decisions, model.decisions);
    if (model.supports > 0) model.count_votes(scores.data(), by_class);
    const std::span<double> merits = model.supports > 0 ? by_class : scores;
    call.output().as<int64_t>()[row] =
        labels[static_cast<size_t>(std::ranges::max_element(merits) - merits.begin())];
    if (call.outputs.size() == 1) continue;
    if (model.gives_probabilities()) {
      model.couple(scores.data(), by_class, by_class.data() + model.classes);
      scores = by_class;
    } else if (model.decisions == 1) {
      by_class[0] = -(by_class[1] = scores[0]);
      scores = by_class;
    }
    transform_scores(transform, scores);
    write_elements(scores.data(), scores.size(), call.outputs[1], row * scores.size());
  }
}

constexpr uint16_t kTraits = Operator::kAnyRank | Operator::kTuned;

constexpr auto kOperators = std::to_array<Operator>({
    with_expansion({{"ai.onnx.ml.SVMClassifier",
                     "classlabels_ints classlabels_strings coefficients kernel_params kernel_type "
                     "post_transform prob_a prob_b rho support_vectors vectors_per_class"},
                    1,
                    1,
                    gives_labels_and_floats,
                    classifier_shape,
                    classify,
                    kTraits | Operator::kRareValues,
                    0,
                    2},
                   expand_string_labels),
    {{"ai.onnx.ml.SVMRegressor",
      "coefficients kernel_params kernel_type n_supports one_class post_transform rho "
      "support_vectors"},
     1,
     1,
     gives_floats,
     regressor_shape,
     regress,
     kTraits},
});

}  // namespace

std::span<const Operator> svm_operators() { return kOperators; }

}  // namespace twinfer::engine
