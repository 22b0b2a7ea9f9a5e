#include "native/io/media_options.h"

#include "native/io/terminal.h"

namespace twinfer::cli {

void MediaOptions::require_use(const std::set<Medium>& given) const {
  const auto forbid = [](bool is_given, const std::string& option, const char* kinds) {
    if (is_given) reject_options(option + " applies to " + kinds + ", and no input is one");
  };
  if (!given.contains(Medium::recording))
    forbid(sample_rate.has_value(), "--sample-rate", "a recording");
  if (given.contains(Medium::image)) return;
  forbid(size.has_value(), "--resize", "an image");
  forbid(crop.has_value(), "--crop", "an image");
  forbid(letterbox, "--letterbox", "an image");
  forbid(pad.has_value(), "--pad", "an image");
  forbid(multiple.has_value(), "--multiple", "an image");
  forbid(bgr, "--bgr", "an image");
  if (given.contains(Medium::recording)) return;
  const media::Normalization plain;
  forbid(normalization.scale != plain.scale, "--scale", "an image or a recording");
  forbid(normalization.mean != plain.mean, "--mean", "an image or a recording");
  forbid(normalization.deviation != plain.deviation, "--std", "an image or a recording");
}

}  // namespace twinfer::cli
