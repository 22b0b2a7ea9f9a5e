// Text for a terminal. Names come from strangers' files, so none is printed as it is.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/api/twinfer.h"

namespace twinfer::cli {

/// `text` on one line, with \xNN for each byte of a control character or of invalid UTF-8.
std::string printable(std::string_view text);

std::string in_quotes(std::string_view text);

/// Such as `"a", "b"`. A long list is cut short.
std::string quoted_list(std::span<const std::string> names);

/// Of ASCII letters.
std::string lower_case(std::string text);

/// Such as "1 thread" or "2 threads".
std::string counted(size_t count, const std::string& noun);

/// Such as "[1,3,224,224]".
std::string shape_text(std::span<const std::int64_t> shape);

/// Such as "[batch,3,?]", or "any" if no rank is declared.
std::string declared_shape(const TensorDescription& tensor);

/// A bar that is `share` of `width` characters long.
std::string bar(double share, size_t width);

struct Column {
  std::string heading;
  bool right_aligned = false;
};

using Row = std::vector<std::string>;

/// Aligned lines of printable cells. A row may leave out its last cells.
std::string table(const std::vector<Column>& columns, std::vector<Row> rows);

}  // namespace twinfer::cli
