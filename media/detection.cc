#include "media/detection.h"

#include <algorithm>
#include <cmath>

#include "media/box_tables.h"
#include "media/wording.h"

namespace twinfer::media {
namespace {

void make_probabilities(BoxTable& table, std::optional<ScoreFunction> function) {
  if (!function) {
    // A quantized model's scores may be a step out.
    const Range range = range_of(table.scores);
    if (range.low >= -0.02F && range.high <= 1.02F) return;
    reject_options(
        "the scores of the boxes do not lie from 0 to 1; check --boxes, or give "
        "--scores sigmoid, softmax or none");
  }
  if (function == ScoreFunction::sigmoid) {
    std::ranges::transform(table.scores, table.scores.begin(), sigmoid);
    std::ranges::transform(table.objectness, table.objectness.begin(), sigmoid);
  }
  if (function != ScoreFunction::softmax) return;
  for (size_t box = 0; box < table.corners.size(); ++box) {
    const std::span row =
        std::span(table.scores).subspan(box * table.scores_per_box, table.scores_per_box);
    const double most = range_of(row).high;
    double total = 0;
    for (const float logit : row) total += std::exp(logit - most);
    for (float& score : row) score = static_cast<float>(std::exp(score - most) / total);
  }
}

/// Scores that add up to 1 for every box have a class for "no object", which would always win.
void require_known_background(const BoxTable& table) {
  if (table.scores_per_box < 2 || !table.objectness.empty() || table.corners.empty()) return;
  for (size_t box = 0; box < table.corners.size(); ++box) {
    float total = 0;
    for (size_t i = 0; i < table.scores_per_box; ++i)
      total += table.scores[box * table.scores_per_box + i];
    if (!(std::abs(total - 1) < 0.02F)) return;
  }
  reject_options(
      "each box's scores add up to 1, so one class means \"no object\"; say which, with "
      "--background first, last or a number");
}

void require_label_for_each_class(const BoxTable& table, const DetectionOptions& options) {
  const size_t labels = options.label_count;
  if (labels == 0 || !table.classes.empty() || table.corners.empty() ||
      table.scores_per_box == labels)
    return;
  if (options.background == -1 && table.scores_per_box == labels + 1) return;
  reject_contents(std::string("read as --boxes ") +
                  kBoxFormatNames[static_cast<size_t>(options.format)] + ", each box has " +
                  counted(table.scores_per_box, "score") + ", which does not suit " +
                  counted(labels, "label"));
}

/// Each box that scores enough, with its best class, in the input's pixels.
std::vector<Box> likely_boxes(const BoxTable& table, ImageSize input,
                              const DetectionOptions& options) {
  // Boxes may stick out of the image, but no detector's all lie within two pixels of a corner.
  const bool are_shares =
      input.area() > 0 && std::ranges::all_of(table.corners, [](const auto& box) {
        return !(std::min(box[2], box[3]) > 2);
      });
  const float across = are_shares ? static_cast<float>(input.width) : 1;
  const float down = are_shares ? static_cast<float>(input.height) : 1;
  std::optional<size_t> background;
  if (options.background)
    background = *options.background < 0 ? table.scores_per_box - 1
                                         : static_cast<size_t>(*options.background);

  std::vector<Box> boxes;
  for (size_t row = 0; row < table.corners.size(); ++row) {
    const auto [left, top, right, bottom] = table.corners[row];
    Box box{left * across, top * down, right * across, bottom * down, -INFINITY};
    for (size_t i = 0; i < table.scores_per_box; ++i) {
      const float named = table.classes.empty() ? static_cast<float>(i) : table.classes[row];
      const float score = table.scores[row * table.scores_per_box + i] *
                          (table.objectness.empty() ? 1 : table.objectness[row]);
      // A class of -1 fills the rows that a model does not use.
      if (!(named >= 0 && named < 0x1p24F && score > box.score)) continue;
      if (static_cast<size_t>(named) == background) continue;
      box.score = score;
      box.class_index = static_cast<size_t>(named);
    }
    if (!(box.score >= options.min_score && right > left && bottom > top)) continue;
    if (!table.mask_weights.empty()) box.mask_weights = table.mask_weights[row];
    boxes.push_back(std::move(box));
  }
  return boxes;
}

float area_of(float left, float top, float right, float bottom) {
  return std::max(right - left, 0.0F) * std::max(bottom - top, 0.0F);
}

float intersection_over_union(const Box& a, const Box& b) {
  const float shared = area_of(std::max(a.left, b.left), std::max(a.top, b.top),
                               std::min(a.right, b.right), std::min(a.bottom, b.bottom));
  return shared / (area_of(a.left, a.top, a.right, a.bottom) +
                   area_of(b.left, b.top, b.right, b.bottom) - shared);
}

/// False if none of it is on the photo.
bool move_to_photo(Box& box, const Placement& placement) {
  const auto within = [](double at, std::int64_t size) {
    return static_cast<float>(std::clamp(at, 0.0, static_cast<double>(size)));
  };
  box.left = within(placement.photo_x(box.left), placement.photo.width);
  box.right = within(placement.photo_x(box.right), placement.photo.width);
  box.top = within(placement.photo_y(box.top), placement.photo.height);
  box.bottom = within(placement.photo_y(box.bottom), placement.photo.height);
  return box.right > box.left && box.bottom > box.top;
}

}  // namespace

Detections detect(std::span<const Array> outputs, const std::optional<Placement>& placement,
                  const DetectionOptions& options) {
  const ImageSize input = placement ? placement->input : ImageSize();
  BoxTable table = read_box_table(outputs, input, options);
  require_label_for_each_class(table, options);
  make_probabilities(table, options.scores ? options.scores : table.function);
  if (!options.background && options.format >= BoxFormat::xyxy) require_known_background(table);
  std::vector<Box> likely = likely_boxes(table, input, options);
  std::ranges::stable_sort(likely, std::greater{}, &Box::score);

  Detections found{.prototypes = table.prototypes};
  std::vector<const Box*> kept;
  for (const Box& box : likely) {
    if (found.boxes.size() == options.most_boxes) break;
    const auto suppresses = [&](const Box* better) {
      return better->class_index == box.class_index &&
             intersection_over_union(*better, box) > options.max_overlap;
    };
    Box placed = box;
    if ((placement && !move_to_photo(placed, *placement)) || std::ranges::any_of(kept, suppresses))
      continue;
    kept.push_back(&box);
    found.boxes.push_back(std::move(placed));
  }
  return found;
}

}  // namespace twinfer::media
