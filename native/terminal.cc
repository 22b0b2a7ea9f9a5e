#include "native/terminal.h"

#include <algorithm>
#include <bit>

namespace twinfer::cli {
namespace {

// One long name should not push every other row off the screen.
constexpr size_t kWidestPadding = 60;

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

bool is_control(char32_t code) {
  const bool reorders_or_breaks_line =
      (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || reorders_or_breaks_line;
}

// The length of the character that `text` begins with, or zero if it is not safe to print.
size_t printable_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  const auto length = static_cast<size_t>(std::countl_one(first));
  if (length == 0) return is_control(first) ? 0 : 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;

  char32_t code = first & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return 0;
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  constexpr char32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  const bool is_valid = code >= kLeastOfLength[length] && code <= 0x10FFFF && !is_surrogate;
  return is_valid && !is_control(code) ? length : 0;
}

size_t character_count(const std::string& text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, is_continuation));
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length > 0) {
      result += text.substr(0, length);
    } else {
      const auto byte = static_cast<unsigned char>(text.front());
      result += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string in_quotes(std::string_view text) { return '"' + printable(text) + '"'; }

std::string shape_text(std::span<const std::int64_t> shape) {
  std::string text = "[";
  for (const std::int64_t size : shape) {
    if (text.size() > 1) text += ',';
    text += std::to_string(size);
  }
  return text + ']';
}

std::string table(const std::vector<Column>& columns, std::vector<Row> rows) {
  Row headings;
  for (const Column& column : columns) headings.push_back(column.heading);
  rows.insert(rows.begin(), headings);

  std::vector<size_t> widths(columns.size());
  for (Row& row : rows) {
    for (size_t i = 0; i < columns.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::clamp(character_count(row[i]), widths[i], kWidestPadding);
    }
  }

  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const size_t padding = widths[i] - std::min(widths[i], character_count(row[i]));
      const bool is_last = i + 1 == columns.size();
      if (columns[i].right_aligned) text.append(padding, ' ');
      text += row[i];
      if (!columns[i].right_aligned && !is_last) text.append(padding, ' ');
      text += is_last ? "\n" : "  ";
    }
  }
  return text;
}

}  // namespace twinfer::cli
