// Text for a terminal.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "media/wording.h"

namespace twinfer::cli {

using media::counted;
using media::declared_shape;
using media::in_quotes;
using media::lower_case;
using media::printable;
using media::quoted_list;
using media::reject_options;
using media::shape_text;

/// A bar that is `share` of `width` characters long.
std::string bar(double share, size_t width);

struct Column {
  std::string heading;
  bool right_aligned = false;
};

using Row = std::vector<std::string>;

/// Aligned lines of printable cells. A row may leave out its last cells.
std::string table(const std::vector<Column>& columns, std::vector<Row> rows);

/// To standard output, at once.
void print(const std::string& text);
/// One line on standard error.
void warn(const std::string& text);

}  // namespace twinfer::cli
