// Inputs for commands that need a run, but not a meaningful answer.
#pragma once

#include "native/io/input_files.h"

namespace twinfer::cli {

/// What one --shape says.
struct ShapeChoice {
  /// Of an input, or of a dimension. Absent for the only input that is made up.
  std::optional<std::string> name;
  std::vector<std::int64_t> sizes;
};

/// A tensor for each of `inputs`, the same on every machine: floats from 0 to 1, or else ones.
Feeds make_up_inputs(const Runtime& runtime, const std::vector<TensorDescription>& inputs,
                     const std::vector<ShapeChoice>& choices);

/// Zeros for each of `inputs`, which a stream feeds back. A free dimension is 1, or 0 for a cache.
Feeds zero_states(const Runtime& runtime, const std::vector<TensorDescription>& inputs,
                  const std::vector<ShapeChoice>& choices);

/// Such as "image float32 [1,3,224,224], mask bool [1]". A long list is cut short.
std::string describe_feeds(const Feeds& feeds);

}  // namespace twinfer::cli
