// The readers of tensors, photos, recordings, labels and vocabularies.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "engine/api/experimental/conformance.h"
#include "native/io/formats/labels.h"
#include "native/io/formats/tensor_file.h"
#include "tests/fuzz/exercise.h"

using namespace twinfer;        // NOLINT(google-build-using-namespace)
using namespace twinfer::test;  // NOLINT(google-build-using-namespace)

namespace {

/// Gives the path of a file in memory that holds these bytes.
std::string stored(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) < 0) std::abort();
  return "/proc/self/fd/" + std::to_string(file);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const std::string path = stored(bytes);
  succeeds([&] { cli::read_vocabulary(path); });
  succeeds([&] { cli::read_labels(path); });
  succeeds([&] { experimental::load_tensor_file(fuzzing_runtime(), path); });
  succeeds([&] {
    constexpr std::array kTypes{ElementType::float32, ElementType::int64, ElementType::uint8,
                                ElementType::float16, ElementType::boolean};
    const TensorDescription wanted{"x", kTypes[size % kTypes.size()],
                                   std::vector<Dimension>(size / 8 % 5)};
    cli::MediaOptions options;
    options.size = {8, 8};
    options.sample_rate = media::kLeastSampleRate;
    const cli::TensorFile file = cli::open_tensor_file(fuzzing_runtime(), path, options);
    for (size_t i = 0; i < (file.names ? file.names->size() : 1); ++i) file.read(i, wanted);
  });
  return 0;
}
