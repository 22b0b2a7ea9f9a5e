#include "native/cli/progress.h"

#include <unistd.h>

#include <cstdio>

#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

using namespace std::chrono_literals;

constexpr size_t kBarWidth = 24;
constexpr const char* kEraseLine = "\r\033[K";

}  // namespace

Progress::Progress(Shown shown)
    : draws_(shown != Shown::nowhere && isatty(STDERR_FILENO) != 0),
      logs_(shown == Shown::everywhere && !draws_) {}

Progress::~Progress() {
  if (draws_ && !stage_.empty()) std::fputs(kEraseLine, stderr);
}

void Progress::update(std::string_view stage, size_t done, size_t total) {
  if (total == 0) return;
  if (stage != stage_) {
    stage_ = stage;
    tenths_ = 0;
    next_drawing_ = stage_start_ = Clock::now();
  }
  if (draws_ && Clock::now() >= next_drawing_) draw(done, total);
  if (logs_ && 10 * done / total != tenths_) {
    tenths_ = 10 * done / total;
    std::fprintf(stderr, "%s %zu/%zu\n", stage_.c_str(), done, total);
  }
}

void Progress::draw(size_t done, size_t total) {
  const Clock::time_point now = Clock::now();
  next_drawing_ = now + 100ms;  // A serial console is slow.
  const double share = static_cast<double>(done) / static_cast<double>(total);
  std::string line = stage_ + " " + std::to_string(done) + "/" + std::to_string(total);
  if (const std::chrono::duration<double> spent = now - stage_start_; spent > 1s && done > 0)
    line += ", " + std::to_string(static_cast<long>(spent.count() * (1 / share - 1))) + " s left";
  // The track is drawn first, and the bar over it.
  std::string track;
  for (size_t i = 0; i < kBarWidth; ++i) track += "·";
  std::fprintf(stderr, "%s%s %s\r%s", kEraseLine, track.c_str(), line.c_str(),
               bar(share, kBarWidth).c_str());
}

}  // namespace twinfer::cli
