#include "native/io/terminal.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cmath>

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

std::string quoted_list(std::span<const std::string> names) {
  constexpr size_t kMostListed = 8;
  std::string text;
  for (const std::string& name : names.first(std::min(names.size(), kMostListed)))
    text += (text.empty() ? "" : ", ") + in_quotes(name);
  if (names.size() > kMostListed)
    text += " and " + std::to_string(names.size() - kMostListed) + " more";
  return names.empty() ? "none" : text;
}

std::string lower_case(std::string text) {
  for (char& letter : text)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

std::string counted(size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string shape_text(std::span<const std::int64_t> shape) {
  std::string text = "[";
  for (const std::int64_t size : shape) {
    if (text.size() > 1) text += ',';
    text += std::to_string(size);
  }
  return text + ']';
}

std::string declared_shape(const TensorDescription& tensor) {
  if (!tensor.shape) return "any";
  std::string text = "[";
  for (const auto& [size, name] : *tensor.shape) {
    if (text.size() > 1) text += ',';
    text += size ? std::to_string(*size) : name.empty() ? "?" : name;
  }
  return text + ']';
}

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
      widths[i] = std::clamp(character_count(row[i]), widths[i], kWidestPadding);
    }
  }

  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const size_t padding = widths[i] - std::min(widths[i], character_count(row[i]));
      if (columns[i].right_aligned) text.append(padding, ' ');
      text += row[i];
      text.append(columns[i].right_aligned ? 2 : padding + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace twinfer::cli
