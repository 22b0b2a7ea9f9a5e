#pragma once

#include "engine/api/twinfer.h"

namespace twinfer::cli {

struct CalibrateReport {
  std::string file;
  size_t bytes = 0;
  Profile profile;
};

struct QuantizeReport {
  std::string file;
  QuantizationReport quantization;
};

}  // namespace twinfer::cli
