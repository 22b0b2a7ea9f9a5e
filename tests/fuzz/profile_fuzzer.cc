// The reader of profiles, and the quantizer with what it has read.
#include <cstdlib>

#include "tests/fuzz/exercise.h"

using namespace twinfer;        // NOLINT(google-build-using-namespace)
using namespace twinfer::test;  // NOLINT(google-build-using-namespace)

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Quantizer quantizer =
      Quantizer::from_file(fuzzing_runtime(), "examples/digits/digits.onnx", {.threads = 1});
  std::optional<Profile> profile;
  if (!succeeds([&] { profile = Profile::parse({reinterpret_cast<const char*>(data), size}); })) {
    return 0;
  }
  const std::string text = profile->text();
  if (Profile::parse(text).text() != text) std::abort();
  succeeds([&] {
    return quantizer.quantize({.mode = static_cast<QuantizationMode>(size % 4),
                               .schema = static_cast<QuantizationSchema>(size / 4 % 4),
                               .calibration = static_cast<CalibrationMethod>(size / 16 % 3),
                               .profiles = {*profile}});
  });
  return 0;
}
