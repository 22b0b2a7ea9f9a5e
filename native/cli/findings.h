// What one run gave.
#pragma once

#include <variant>

#include "media/detection.h"
#include "native/cli/top_classes.h"

namespace twinfer::cli {

/// A float is held as the shortest decimal that stands for it.
using Printed = std::variant<bool, std::int64_t, std::uint64_t, double, std::string>;

struct OutputSummary {
  std::string name;
  ElementType type;
  std::vector<std::int64_t> shape;
  std::string fingerprint;
  std::optional<std::vector<Printed>> values;
  std::optional<std::string> file;
  std::optional<Ranking> top;
  std::optional<std::vector<std::string>> text;  // For each row.
};

struct LabelledBox {
  media::Box box;
  std::optional<std::string> label;
};

struct Findings {
  std::vector<OutputSummary> outputs;
  std::optional<std::vector<LabelledBox>> boxes;
  /// The pictures and sounds that were written.
  std::vector<std::string> files;
};

/// Empty unless it holds numbers.
std::optional<std::vector<Printed>> values_in(const Runtime& runtime, const Tensor& tensor);

}  // namespace twinfer::cli
