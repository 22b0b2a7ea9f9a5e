#include "media/box_tables.h"

#include <algorithm>
#include <cmath>

#include "media/wording.h"

namespace twinfer::media {
namespace {

using Corners = std::array<float, 4>;

/// An output of one image, as a row for each box.
struct Rows {
  const Array* array = nullptr;
  size_t count = 0;
  size_t width = 0;
  bool is_transposed = false;

  [[nodiscard]] float at(size_t row, size_t column) const {
    return array->values[is_transposed ? column * count + row : row * width + column];
  }
  [[nodiscard]] Corners first_four(size_t row) const {
    return {at(row, 0), at(row, 1), at(row, 2), at(row, 3)};
  }
  [[nodiscard]] Rows transposed() const { return {array, width, count, !is_transposed}; }
  void append(size_t row, size_t first, size_t columns, std::vector<float>& to) const {
    for (size_t column = first; column < first + columns; ++column) to.push_back(at(row, column));
  }
};

/// Empty unless it is a matrix, in a batch of one.
std::optional<Rows> rows_of(const Array& array) {
  const std::vector<std::int64_t>& shape = array.shape;
  if (shape.size() < 2 || shape.size() > 3 || (shape.size() == 3 && shape[0] != 1))
    return std::nullopt;
  return Rows{&array, static_cast<size_t>(shape[shape.size() - 2]), array.last_size()};
}

Corners corners_of(Corners numbers, BoxFormat order) {
  const auto [a, b, c, d] = numbers;
  if (order == BoxFormat::xyxy) return numbers;
  if (order == BoxFormat::yxyx) return {b, a, d, c};
  if (order == BoxFormat::xywh) return {a, b, a + c, b + d};
  return {a - c / 2, b - d / 2, a + c / 2, b + d / 2};
}

[[noreturn]] void reject_outputs(std::span<const Array> outputs, const DetectionOptions& options,
                                 const std::string& wanted) {
  reject_options(std::string("--boxes ") + kBoxFormatNames[static_cast<size_t>(options.format)] +
                 " needs " + wanted + ", but the outputs are " + list_of(outputs));
}

// YOLO

constexpr std::array<std::int64_t, 3> kYoloStrides{8, 16, 32};

ImageSize grid_of(ImageSize input, std::int64_t stride) {
  return {(input.width + stride - 1) / stride, (input.height + stride - 1) / stride};
}

size_t yolo_cell_count(ImageSize input) {
  size_t cells = 0;
  for (const std::int64_t stride : kYoloStrides) cells += grid_of(input, stride).area();
  return cells;
}

/// A model that suppresses overlaps itself gives corners, a score and a class.
bool holds_finished_boxes(const Rows& rows, size_t columns) {
  if (rows.width != columns) return false;
  for (size_t row = 0; row < rows.count; ++row) {
    if (rows.at(row, 5) != std::floor(rows.at(row, 5))) return false;
  }
  return true;
}

void decode_yolox_grids(BoxTable& table, const Rows& rows, ImageSize input) {
  size_t row = 0;
  for (const std::int64_t stride : kYoloStrides) {
    const ImageSize grid = grid_of(input, stride);
    const auto step = static_cast<float>(stride);
    for (std::int64_t y = 0; y < grid.height; ++y) {
      for (std::int64_t x = 0; x < grid.width; ++x, ++row) {
        const auto [across, down, width, height] = rows.first_four(row);
        table.corners[row] = corners_of(
            {(static_cast<float>(x) + across) * step, (static_cast<float>(y) + down) * step,
             std::exp(width) * step, std::exp(height) * step},
            BoxFormat::cxcywh);
      }
    }
  }
}

BoxTable read_yolo(std::span<const Array> outputs, ImageSize input,
                   const DetectionOptions& options) {
  BoxTable table;
  std::optional<Rows> rows;
  for (const Array& output : outputs) {
    if (!rows) rows = rows_of(output);
    if (output.shape.size() == 4 && output.shape[0] == 1 && outputs.size() == 2 &&
        !output.values.empty())
      table.prototypes = &output;
  }
  if (!rows) reject_outputs(outputs, options, "an output [1,numbers,boxes] or [1,boxes,numbers]");
  const size_t weights = table.prototypes ? static_cast<size_t>(table.prototypes->shape[1]) : 0;
  const size_t extras = weights + options.keypoint_values;
  const size_t cells = yolo_cell_count(input);
  const auto is_anchor_count = [&](size_t count) { return count == cells || count == 3 * cells; };
  const bool is_finished = options.format == BoxFormat::yolo && !is_anchor_count(rows->count) &&
                           holds_finished_boxes(*rows, 6 + extras);
  if (!is_finished && !is_anchor_count(rows->count) &&
      (is_anchor_count(rows->width) || rows->width > rows->count))
    rows = rows->transposed();

  const size_t first_score = options.format == BoxFormat::yolo ? 4 : 5;
  if (rows->width <= first_score + extras)
    reject_outputs(outputs, options, "a score after each box");
  if (options.format == BoxFormat::yolox && rows->count != cells)
    reject_outputs(outputs, options, std::to_string(cells) + " boxes for an input of this size");
  table.scores_per_box = is_finished ? 1 : rows->width - first_score - extras;
  for (size_t row = 0; row < rows->count; ++row) {
    table.corners.push_back(
        corners_of(rows->first_four(row), is_finished ? BoxFormat::xyxy : BoxFormat::cxcywh));
    rows->append(row, first_score, table.scores_per_box, table.scores);
    if (first_score == 5) table.objectness.push_back(rows->at(row, 4));
    if (is_finished) table.classes.push_back(rows->at(row, 5));
    if (weights > 0)
      rows->append(row, rows->width - weights, weights, table.mask_weights.emplace_back());
  }
  if (options.format == BoxFormat::yolox) decode_yolox_grids(table, *rows, input);
  return table;
}

// MediaPipe

struct AnchorGrid {
  size_t side = 0;
  size_t anchors_per_cell = 0;
};

/// Two anchors in each cell of a grid and six in each of one half as fine, or one in a single grid.
std::vector<AnchorGrid> mediapipe_grids(size_t anchors) {
  for (size_t side = 2; side * side <= anchors; side += 2) {
    if (side * side == anchors) return {{side, 1}};
    if (7 * side * side == 2 * anchors) return {{side, 2}, {side / 2, 6}};
  }
  return {};
}

/// Some exports have a pair of outputs for each grid. Both lists have the finest first.
struct MediapipeOutputs {
  explicit MediapipeOutputs(std::span<const Array> outputs) {
    for (const Array& output : outputs) {
      if (const std::optional<Rows> rows = rows_of(output))
        (rows->width == 1 ? logits : offsets).push_back(*rows);
    }
    std::ranges::stable_sort(logits, std::greater{}, &Rows::count);
    std::ranges::stable_sort(offsets, std::greater{}, &Rows::count);
    const auto are_pair = [](const Rows& a, const Rows& b) {
      return a.count == b.count && b.width >= 4;
    };
    size_t anchors = 0;
    for (const Rows& rows : logits) anchors += rows.count;
    if (std::ranges::equal(logits, offsets, are_pair)) grids = mediapipe_grids(anchors);
  }

  std::vector<Rows> logits;
  std::vector<Rows> offsets;
  std::vector<AnchorGrid> grids;  // Empty if the outputs are of another kind.
};

BoxTable read_mediapipe(std::span<const Array> outputs, ImageSize input,
                        const DetectionOptions& options) {
  const MediapipeOutputs found(outputs);
  if (found.grids.empty() || input.area() == 0)
    reject_outputs(outputs, options, "an image, and a logit and a box for each of its anchors");
  BoxTable table{.function = ScoreFunction::sigmoid};
  for (const Rows& rows : found.logits)
    table.scores.insert(table.scores.end(), rows.array->values.begin(), rows.array->values.end());
  for (const Rows& rows : found.offsets) {
    for (size_t row = 0; row < rows.count; ++row) table.corners.push_back(rows.first_four(row));
  }
  auto box = table.corners.begin();
  for (const auto& [side, anchors_per_cell] : found.grids) {
    const auto centre = [cells = side](size_t cell, std::int64_t pixels) {
      return (static_cast<float>(cell) + 0.5F) * static_cast<float>(pixels) /
             static_cast<float>(cells);
    };
    for (size_t anchor = 0; anchor < side * side * anchors_per_cell; ++anchor, ++box) {
      const size_t cell = anchor / anchors_per_cell;
      (*box)[0] += centre(cell % side, input.width);
      (*box)[1] += centre(cell / side, input.height);
      *box = corners_of(*box, BoxFormat::cxcywh);
    }
  }
  return table;
}

// Plain boxes

/// Those of `array`, if it has one row, or one column, for each box.
std::optional<Rows> rows_for_boxes(const Array& array, size_t boxes) {
  if (array.values.size() == boxes) return Rows{&array, boxes, 1};
  const std::optional<Rows> rows = rows_of(array);
  if (rows && rows->count == boxes) return rows;
  return rows && rows->width == boxes ? std::optional(rows->transposed()) : std::nullopt;
}

bool names_classes(const Rows& rows) {
  const std::string name = lower_case(rows.array->name);
  const auto is_whole = [](float value) { return value == std::floor(value); };
  return rows.width == 1 &&
         (!is_floating(rows.array->type) ||
          ((name.find("class") != std::string::npos || name.find("label") != std::string::npos) &&
           std::ranges::all_of(rows.array->values, is_whole)));
}

/// Those with four numbers in a row, or else with a score and perhaps a class after them.
std::vector<Rows> possible_boxes(std::span<const Array> outputs) {
  std::vector<Rows> found;
  for (const size_t width : {size_t{4}, size_t{5}, size_t{6}}) {
    for (const Array& output : outputs) {
      const std::optional<Rows> rows = rows_of(output);
      if (rows && rows->width == width) found.push_back(*rows);
    }
    if (!found.empty()) break;
  }
  return found;
}

BoxTable read_plain(std::span<const Array> outputs, const DetectionOptions& options) {
  const auto ask = [&] {
    reject_outputs(
        outputs, options,
        "one output of boxes and one of scores, which --from BOXES,SCORES[,CLASSES] can name");
  };
  const bool is_ordered = options.has_ordered_outputs;
  const std::vector<Rows> candidates = possible_boxes(is_ordered ? outputs.first(1) : outputs);
  if (candidates.size() != 1) ask();
  const Rows& boxes = candidates[0];
  BoxTable table;
  if (boxes.count == 0) return table;

  std::vector<Rows> scores;
  std::vector<Rows> classes;
  for (const Array& output : outputs) {
    const std::optional<Rows> rows = rows_for_boxes(output, boxes.count);
    // TensorFlow's count of boxes looks like their scores when there is one.
    if (&output == boxes.array || !rows || (!is_ordered && output.name.starts_with("num")))
      continue;
    const bool is_classes = is_ordered ? boxes.width > 4 || !scores.empty() : names_classes(*rows);
    (is_classes ? classes : scores).push_back(*rows);
  }
  if (classes.size() > 1 || (boxes.width == 4 && (scores.size() != 1 || scores[0].width == 0)))
    ask();
  if (boxes.width == 4) table.scores_per_box = scores[0].width;
  for (size_t row = 0; row < boxes.count; ++row) {
    table.corners.push_back(corners_of(boxes.first_four(row), options.format));
    if (boxes.width == 4) {
      scores[0].append(row, 0, table.scores_per_box, table.scores);
    } else {
      table.scores.push_back(boxes.at(row, 4));
    }
    if (boxes.width == 6) {
      table.classes.push_back(boxes.at(row, 5));
    } else if (!classes.empty() && classes[0].width == 1) {
      table.classes.push_back(classes[0].at(row, 0));
    }
  }
  return table;
}

}  // namespace

BoxTable read_box_table(std::span<const Array> outputs, ImageSize input,
                        const DetectionOptions& options) {
  if (options.format == BoxFormat::mediapipe) return read_mediapipe(outputs, input, options);
  if (options.format >= BoxFormat::xyxy) return read_plain(outputs, options);
  return read_yolo(outputs, input, options);
}

std::optional<BoxFormat> evident_box_format(std::span<const Array> outputs, ImageSize input) {
  const size_t cells = yolo_cell_count(input);
  for (const Array& output : outputs) {
    const std::optional<Rows> rows = rows_of(output);
    if (rows && rows->width == cells && rows->count > 4) return BoxFormat::yolo;
    if (rows && rows->count == 3 * cells && rows->width > 5) return BoxFormat::yolov5;
  }
  if (!MediapipeOutputs(outputs).grids.empty()) return BoxFormat::mediapipe;
  return std::nullopt;
}

}  // namespace twinfer::media
