// What the fuzzers of models share: the mutator, beside the one that libFuzzer has.
#pragma once

#include <algorithm>
#include <cstdint>

#include "tests/fuzz/mutator.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

namespace twinfer::test {

inline std::string_view text_of(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// The file's length chooses the options and inputs, so that most changes keep them.
inline uint32_t seed_of(size_t size) { return static_cast<uint32_t>(size); }

/// One time in `bytes_one_in`, and for a file that does not parse, it changes plain bytes.
inline size_t mutate_in_place(uint8_t* data, size_t size, size_t capacity, unsigned seed,
                              unsigned bytes_one_in) {
  static std::string donor;
  const std::string model(text_of(data, size));
  const auto changed = seed % bytes_one_in == 0 ? std::nullopt : mutated(model, donor, seed);
  if (seed % 7 == 0) donor = model;
  if (!changed || changed->size() > capacity) return LLVMFuzzerMutate(data, size, capacity);
  std::ranges::copy(*changed, data);
  return changed->size();
}

}  // namespace twinfer::test
