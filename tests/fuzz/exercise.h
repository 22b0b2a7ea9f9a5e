// What a fuzzer does with a model. Any Error is a right answer; a crash or a hang is a finding.
#pragma once

#include "engine/api/twinfer.h"

namespace twinfer::test {

const Runtime& fuzzing_runtime();

/// Limits that keep each model to a moment, and other options that the seed chooses.
SessionOptions options_for(uint32_t seed);

/// Small tensors that fit these inputs, with the awkward values among them.
Sample sample_for(const std::vector<TensorDescription>& inputs, uint32_t seed);

enum class Reach { refused, loaded, ran };

/// Loads the model, and runs it on two samples.
Reach load_and_run(std::span<const std::byte> model, uint32_t seed);

/// Calls `work`, and tells whether it ended without an Error.
template <class Work>
bool succeeds(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace twinfer::test
