// Loads and runs prepared models, which skip the passes, and may hold the engine's own operators.
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/model_mutation.h"

using namespace twinfer::test;  // NOLINT(google-build-using-namespace)

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  return mutate_in_place(data, size, capacity, seed, 4);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  load_and_run(bytes_of(text_of(data, size)), seed_of(size));
  return 0;
}
