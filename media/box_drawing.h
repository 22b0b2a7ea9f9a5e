#pragma once

#include "media/detection.h"

namespace twinfer::media {

/// The photo in RGB, with each box's mask if the model gives masks.
Image draw_masks(const Image& photo, const Detections& detections, const Placement& placement);

/// The same, with each box and its label and score. A label that
/// is missing, or is not ASCII, is drawn as its class's number.
Image draw_boxes(const Image& photo, const Detections& detections, const Placement& placement,
                 std::span<const std::string> labels);

}  // namespace twinfer::media
