// Boxes from a detector's outputs.
#pragma once

#include <array>
#include <optional>

#include "media/image_input.h"

namespace twinfer::media {

enum class BoxFormat {
  yolo,       // Ultralytics's since version 8: a centre, a size and each class's score.
  yolov5,     // The same, with an objectness before the classes. Also versions 6 and 7.
  yolox,      // As yolov5, but relative to each cell of its grids.
  mediapipe,  // Offsets from the anchors of MediaPipe's detectors, and logits.
  // Plain boxes, named by the order of their numbers. Scores are beside them, or in another output.
  xyxy,
  yxyx,
  xywh,
  cxcywh,
};
inline constexpr std::array kBoxFormatNames{"yolo", "yolov5", "yolox", "mediapipe",
                                            "xyxy", "yxyx",   "xywh",  "cxcywh"};

/// What makes probabilities of a model's scores.
enum class ScoreFunction { none, sigmoid, softmax };
inline constexpr std::array kScoreFunctionNames{"none", "sigmoid", "softmax"};

struct DetectionOptions {
  BoxFormat format = BoxFormat::yolo;
  /// Without it, scores must lie from 0 to 1.
  std::optional<ScoreFunction> scores;
  /// The class that means "no object", or -1 for the last.
  std::optional<int> background;
  float min_score = 0.25F;
  /// Of two boxes of one class with a greater intersection over union, only the better stays.
  float max_overlap = 0.45F;
  size_t most_boxes = 300;
  /// The outputs are the boxes, the scores and the classes, in that order.
  bool has_ordered_outputs = false;
  size_t keypoint_values = 0;
  /// If there are labels, the model must score as many classes. A last background needs none.
  size_t label_count = 0;
};

struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
  float score = 0;
  size_t class_index = 0;
  /// From a model that segments: the weight of each prototype in this object's mask.
  std::vector<float> mask_weights;
};

struct Detections {
  std::vector<Box> boxes;  // The best first.
  /// The output [1, count, height, width] that the masks are made from, if there is one.
  const Array* prototypes = nullptr;
};

/// Boxes are in the photo's pixels. Without a placement, they stay in the model's units.
Detections detect(std::span<const Array> outputs, const std::optional<Placement>& placement,
                  const DetectionOptions& options);

/// The format, if the outputs have one row for each anchor that it has at this size.
std::optional<BoxFormat> evident_box_format(std::span<const Array> outputs, ImageSize input);

}  // namespace twinfer::media
