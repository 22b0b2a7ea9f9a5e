#pragma once

#include <functional>
#include <string_view>

namespace twinfer::engine::quant {

/// As in QuantizeOptions. It may be null.
using Progress = std::function<void(std::string_view stage, size_t done, size_t total)>;

/// One stage of the work. The default one tells nobody.
struct Stage {
  void tell(size_t done, size_t total) const {
    if (progress && *progress) (*progress)(name, done, total);
  }

  const Progress* progress = nullptr;
  std::string_view name;
};

}  // namespace twinfer::engine::quant
