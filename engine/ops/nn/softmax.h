#pragma once

#include "engine/ops/lines.h"

namespace twinfer::engine {

/// The first axis that a Softmax sums over. Before opset 13 it sums over all later ones too.
size_t softmax_axis(const Node& node, size_t rank);
AxisSplit softmax_split(const Node& node, ShapeView shape);

void softmax_in_place(double* elements, const Lines& lines);
void log_softmax_in_place(double* elements, const Lines& lines);

}  // namespace twinfer::engine
