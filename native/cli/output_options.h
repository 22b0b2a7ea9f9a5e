// What `run` makes of a model's outputs, and how it cuts a stream into runs.
#pragma once

#include "media/detection.h"
#include "media/picture.h"
#include "native/io/formats/raw_frame.h"

namespace twinfer::cli {

struct OutputOptions {
  /// The outputs to read. Empty for all.
  std::vector<std::string> from;
  /// An output of no more elements prints them.
  int most_values = 64;
  std::optional<std::string> labels;
  std::optional<int> top;

  bool detects = false;
  media::DetectionOptions detection;

  std::optional<std::string> vocabulary;
  std::optional<int> blank;

  std::optional<media::PictureKind> picture_kind;
  std::optional<media::Range> range;
  // The files to write. For a folder of inputs, each is a folder.
  std::optional<std::string> folder;
  std::optional<std::string> png;
  std::optional<std::string> overlay;
  std::optional<std::string> wav;
};

struct StreamOptions {
  std::optional<int> window;  // In samples.
  int context = 0;
  std::optional<media::ImageSize> frame;
  std::optional<RawFormat> raw;
  std::vector<std::string> feed_back;  // Each is OUTPUT=INPUT.

  [[nodiscard]] bool is_given() const { return window || frame; }
};

}  // namespace twinfer::cli
