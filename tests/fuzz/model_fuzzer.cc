// The reader of ONNX files, and all that takes a model without running it.
#include "engine/api/experimental/inspection.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/model_mutation.h"

using namespace twinfer::test;  // NOLINT(google-build-using-namespace)

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  return mutate_in_place(data, size, capacity, seed, 2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const twinfer::Runtime& runtime = fuzzing_runtime();
  const auto model = bytes_of(text_of(data, size));
  const twinfer::SessionOptions options = options_for(seed_of(size));
  if (!succeeds([&] { twinfer::experimental::outline_bytes(runtime, model); })) return 0;
  succeeds([&] { return runtime.check_bytes(model, options); });
  succeeds([&] { return runtime.prepare_bytes(model, options); });
  return 0;
}
