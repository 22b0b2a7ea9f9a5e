#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/tensor.h"

namespace twinfer::engine {

/// A named input or output, as the file declares it.
struct Placeholder {
  struct Dimension {
    std::optional<int64_t> size;
    std::string name;
  };

  std::string name;
  ElementType type = ElementType::float32;
  std::optional<std::vector<Dimension>> shape;

  /// `tensor` as this input takes it. Throws if it has another type or shape.
  [[nodiscard]] Tensor admit(const Tensor& tensor) const;
};

/// A graph's inputs and outputs, in the file's order.
struct Signature {
  std::vector<Placeholder> inputs;
  std::vector<Placeholder> outputs;

  /// These throw, with the names that there are.
  [[nodiscard]] size_t input_index(std::string_view name) const;
  [[nodiscard]] size_t output_index(std::string_view name) const;
};

}  // namespace twinfer::engine
