#include "native/cli/top_classes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "native/io/elements.h"

namespace twinfer::cli {
namespace {

std::vector<RankedClass> rank_row(std::span<const double> scores,
                                  const std::vector<std::string>& labels, size_t top) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto best_first = [&](size_t i) {
    return std::tuple(std::isnan(scores[i]), std::isnan(scores[i]) ? 0 : -scores[i], i);
  };
  top = std::min(top, order.size());
  std::ranges::partial_sort(order, order.begin() + static_cast<ptrdiff_t>(top), {}, best_first);

  const bool are_logits = std::ranges::any_of(scores, [](double x) { return x < 0 || x > 1; });
  const auto weight = [&](double score) { return std::exp(score - scores[order[0]]); };
  double total = 0;
  for (const double score : scores) total += weight(score);

  std::vector<RankedClass> classes;
  for (const size_t index : std::span(order).first(top)) {
    classes.push_back({index, labels.empty() ? std::nullopt : std::optional(labels[index]),
                       scores[index], are_logits ? weight(scores[index]) / total : scores[index]});
  }
  return classes;
}

}  // namespace

size_t class_count(const Tensor& scores) {
  std::int64_t count = 1;
  for (const std::int64_t size : scores.shape()) count = size == 1 ? count : size;
  return static_cast<size_t>(count);
}

Ranking rank_classes(const Runtime& runtime, const Tensor& scores,
                     const std::vector<std::string>& labels, size_t top) {
  Tensor wide = experimental::cast(runtime, scores, ElementType::float64);
  const size_t classes = class_count(scores);
  Ranking ranking;
  for (std::span<double> rest = elements_of<double>(wide); !rest.empty();
       rest = rest.subspan(classes))
    ranking.push_back(rank_row(rest.first(classes), labels, top));
  return ranking;
}

}  // namespace twinfer::cli
