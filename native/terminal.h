// Text for a terminal. Names come from strangers' files, so none is printed as it is.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace twinfer::cli {

/// `text` on one line, with \xNN for each byte of a control character or of invalid UTF-8.
std::string printable(std::string_view text);

std::string in_quotes(std::string_view text);

/// Such as "[1,3,224,224]".
std::string shape_text(std::span<const std::int64_t> shape);

struct Column {
  std::string heading;
  bool right_aligned = false;
};

using Row = std::vector<std::string>;

/// Aligned lines of printable cells. Each row has one cell for each column.
std::string table(const std::vector<Column>& columns, std::vector<Row> rows);

}  // namespace twinfer::cli
