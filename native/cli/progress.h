#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace twinfer::cli {

/// Progress on standard error. A terminal gets a bar, which is erased at the end. A log gets a line
/// for each tenth of a stage.
class Progress {
 public:
  enum class Shown { nowhere, on_terminal, everywhere };

  explicit Progress(Shown shown);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(std::string_view stage, size_t done, size_t total);

 private:
  using Clock = std::chrono::steady_clock;

  void draw(size_t done, size_t total);

  bool draws_;
  bool logs_;
  std::string stage_;
  size_t tenths_ = 0;
  Clock::time_point stage_start_;
  Clock::time_point next_drawing_;
};

}  // namespace twinfer::cli
