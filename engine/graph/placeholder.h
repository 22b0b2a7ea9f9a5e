#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/tensor.h"
#include "engine/core/value_kind.h"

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

  Tensor initial;  // Of an initializer.
  // As in TensorInfo.
  ValueKind kind = ValueKind::tensor;
  bool is_optional = false;
  ElementType key_type = ElementType::int64;

  /// Throws if a tensor has another type or shape. `role` is "input" or "output".
  void check(const TensorView& tensor, const char* role) const;
};

/// A graph's placeholders, in the file's order. An index runs through the three lists in turn.
struct Signature {
  std::vector<Placeholder> inputs;
  std::vector<Placeholder> initializers;  // Those that the file lists as inputs too.
  std::vector<Placeholder> outputs;

  [[nodiscard]] size_t first_output() const { return inputs.size() + initializers.size(); }
  [[nodiscard]] size_t size() const { return first_output() + outputs.size(); }
  [[nodiscard]] const Placeholder& operator[](size_t index) const;
  /// Such as `input "x"`.
  [[nodiscard]] std::string describe(size_t index) const;

  /// The first of that name from `first` on.
  [[nodiscard]] std::optional<size_t> find(std::string_view name, size_t first = 0) const;
  /// These throw, with the names that there are.
  [[nodiscard]] size_t index_of(std::string_view name) const;
  [[nodiscard]] size_t index_of_output(std::string_view name) const;
};

}  // namespace twinfer::engine
