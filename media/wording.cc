#include "media/wording.h"

#include <algorithm>
#include <bit>
#include <cctype>

namespace twinfer::media {
namespace {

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

size_t character_count(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, is_continuation));
}

void reject_contents(const std::string& cause) { throw Error(ErrorCode::invalid_input, cause); }

void reject_options(const std::string& cause) { throw Error(ErrorCode::invalid_argument, cause); }

}  // namespace twinfer::media
