#include "native/io/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>

namespace twinfer::cli {
namespace {

// One long name should not push every other row off the screen.
constexpr size_t kWidestPadding = 60;

}  // namespace

std::string bar(double share, size_t width) {
  constexpr std::array kEighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const double filled = share > 0 ? std::min(share, 1.0) : 0;  // NaN fills none.
  const auto eighths = static_cast<size_t>(std::round(filled * static_cast<double>(width * 8)));
  std::string text;
  for (size_t i = 0; i < eighths / 8; ++i) text += "█";
  return text + kEighths[eighths % 8];
}

std::string table(const std::vector<Column>& columns, std::vector<Row> rows) {
  Row headings;
  for (const Column& column : columns) headings.push_back(column.heading);
  rows.insert(rows.begin(), headings);

  std::vector<size_t> widths(columns.size());
  for (Row& row : rows) {
    row.resize(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::clamp(media::character_count(row[i]), widths[i], kWidestPadding);
    }
  }

  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const size_t padding = widths[i] - std::min(widths[i], media::character_count(row[i]));
      if (columns[i].right_aligned) text.append(padding, ' ');
      text += row[i];
      text.append(columns[i].right_aligned ? 2 : padding + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF) {
    throw Error(ErrorCode::io,
                std::string("cannot write to standard output: ") + std::strerror(errno));
  }
}

void warn(const std::string& text) {
  // A progress bar may be on the line.
  std::fprintf(stderr, "%stwinfer: warning: %s\n", isatty(STDERR_FILENO) ? "\r\x1b[K" : "",
               printable(text).c_str());
}

}  // namespace twinfer::cli
