// Loads a model and runs it, and quantizes some of those that run.
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/model_mutation.h"

using namespace twinfer::test;  // NOLINT(google-build-using-namespace)

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  return mutate_in_place(data, size, capacity, seed, 8);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto model = bytes_of(text_of(data, size));
  const uint32_t seed = seed_of(size);
  if (load_and_run(model, seed) != Reach::ran || seed % 8 != 0) return 0;
  succeeds([&] {
    const twinfer::SessionOptions options = options_for(seed);
    auto quantizer = twinfer::Quantizer::from_bytes(fuzzing_runtime(), model, options);
    quantizer.add_sample(sample_for(quantizer.inputs(), seed));
    return quantizer.quantize({.mode = static_cast<twinfer::QuantizationMode>(seed / 8 % 4)});
  });
  return 0;
}
