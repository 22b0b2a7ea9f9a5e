// NonMaxSuppression. It works in float32, in which its threshold is given.
#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

enum Input : size_t { kBoxes, kScores, kMostBoxes, kOverlapThreshold, kScoreThreshold };

struct Interval {
  float low;
  float high;

  [[nodiscard]] float length() const { return high - low; }
  [[nodiscard]] float shared_with(const Interval& other) const {
    return std::max(std::min(high, other.high) - std::max(low, other.low), 0.F);
  }
};

struct Box {
  /// From two opposite corners, or else from a centre and a size.
  Box(const float* numbers, bool is_centered) {
    for (size_t i = 0; i < sides.size(); ++i) {
      const float a = numbers[i];
      const float b = numbers[i + 2];
      sides[i] =
          is_centered ? Interval{a - b / 2, a + b / 2} : Interval{std::min(a, b), std::max(a, b)};
    }
  }

  [[nodiscard]] float area() const { return sides[0].length() * sides[1].length(); }
  /// Intersection over union. For two empty boxes it is NaN, which exceeds no threshold.
  [[nodiscard]] float overlap(const Box& other) const {
    const float shared =
        sides[0].shared_with(other.sides[0]) * sides[1].shared_with(other.sides[1]);
    return shared / (area() + other.area() - shared);
  }

  std::array<Interval, 2> sides{};
};

void suppression_type(const Inference& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.has(i) && !(i == kMostBoxes ? is_index(node.type(i)) : is_floating(node.type(i)))) {
      reject({"input ", i, " must be ", i == kMostBoxes ? "int64" : "floating point", ", not ",
              node.type(i)});
    }
  }
  node.outputs[0].type = ElementType::int64;
}

void suppression_shape(const Inference& node) {
  const Dims any(3, Dim::unknown());
  require_shape(node, kBoxes, {any[0], any[1], 4}, "the tensor of boxes");
  const Dims boxes = node.inputs[kBoxes]->shape.value_or(any);
  require_shape(node, kScores, {boxes[0], any[1], boxes[1]}, "the tensor of scores");
  for (const size_t i : {kMostBoxes, kOverlapThreshold, kScoreThreshold}) {
    // An empty tensor stands for one that is left out.
    if (node.has(i) && node.inputs[i]->shape && !product(node.shape(i)).is(0))
      require_scalar(node, i, "a limit or threshold");
  }
  node.set_shape({Dim::unknown(), 3});
}

class Selector {
 public:
  explicit Selector(const Production& call)
      : is_centered_(call.attributes.flag("center_point_box")),
        most_(is_given(call.input(kMostBoxes)) ? element_at<int64_t>(call.input(kMostBoxes), 0)
                                               : 0),
        most_overlap_(threshold(call.input(kOverlapThreshold)).value_or(0)),
        least_score_(threshold(call.input(kScoreThreshold))) {
    if (!(most_overlap_ >= 0 && most_overlap_ <= 1)) reject({"iou_threshold must be from 0 to 1"});
  }

  /// Visits the boxes of one class that survive, from the best down. Of equals, the first is best.
  void select(const float* boxes, std::span<const float> scores,
              FunctionRef<void(size_t)> visit) const {
    std::vector<size_t> waiting;
    for (size_t i = 0; i < scores.size(); ++i) {
      if (least_score_ ? scores[i] > *least_score_ : scores[i] == scores[i]) waiting.push_back(i);
    }
    const auto is_worse = [&](size_t a, size_t b) {
      return scores[a] == scores[b] ? a > b : scores[a] < scores[b];
    };
    count_work(scores.size());
    std::ranges::make_heap(waiting, is_worse);
    std::vector<Box> kept;
    for (; !waiting.empty() && std::ssize(kept) < most_; waiting.pop_back()) {
      count_work(kept.size());
      std::ranges::pop_heap(waiting, is_worse);
      const Box box(boxes + 4 * waiting.back(), is_centered_);
      const auto hides = [&](const Box& better) { return better.overlap(box) > most_overlap_; };
      if (std::ranges::any_of(kept, hides)) continue;
      kept.push_back(box);
      visit(waiting.back());
    }
  }

 private:
  static bool is_given(const TensorView& input) { return input && input.size() > 0; }
  static std::optional<float> threshold(const TensorView& input) {
    if (!is_given(input)) return std::nullopt;
    return static_cast<float>(element_at<double>(input, 0));
  }

  bool is_centered_;
  int64_t most_;
  float most_overlap_;
  std::optional<float> least_score_;
};

void suppress(const Production& call) {
  const Selector selector(call);
  const Tensor boxes = converted(call.allocator, call.input(kBoxes), ElementType::float32);
  const Tensor scores = converted(call.allocator, call.input(kScores), ElementType::float32);
  const int64_t classes = scores.shape()[1];
  const auto count = static_cast<size_t>(scores.shape()[2]);

  // Each list may be twice as large as what it holds.
  CountedBytes counted(call.allocator);
  counted.add(count * sizeof(size_t) * 2);
  std::vector<int64_t> selected;
  for (size_t first = 0; first < scores.size(); first += count) {
    const auto row = static_cast<int64_t>(first / count);
    const float* image = boxes.as<float>() + static_cast<size_t>(row / classes) * count * 4;
    selector.select(image, {scores.as<float>() + first, count}, [&](size_t box) {
      counted.add(2 * (sizeof(Box) + 3 * sizeof(int64_t)));
      for (const int64_t index : {row / classes, row % classes, static_cast<int64_t>(box)}) {
        selected.push_back(index);
      }
    });
  }
  std::ranges::copy(selected,
                    call.create_output(0, Shape{std::ssize(selected) / 3, 3}).as<int64_t>());
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"NonMaxSuppression", "center_point_box"},
     2,
     5,
     suppression_type,
     suppression_shape,
     nullptr,
     Operator::kAnyRank,
     0,
     1,
     {},
     suppress},
});

}  // namespace

std::span<const Operator> non_max_suppression_operators() { return kOperators; }

}  // namespace twinfer::engine
