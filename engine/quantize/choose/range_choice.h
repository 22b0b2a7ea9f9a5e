#pragma once

#include "engine/quantize/choose/grid.h"
#include "engine/quantize/profile/statistics.h"

namespace twinfer::engine::quant {

/// The part of a value's range that its grid should cover. What lies outside is clipped.
Range choose_range(const Histogram& histogram, CalibrationMethod method, QuantizationSchema schema);

}  // namespace twinfer::engine::quant
