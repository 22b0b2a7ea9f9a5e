#include "native/io/formats/npy_header.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

struct TypeCode {
  ElementType type;
  std::string_view code;
};

constexpr TypeCode kTypeCodes[] = {
    {ElementType::boolean, "b1"},
    {ElementType::int8, "i1"},
    {ElementType::int16, "i2"},
    {ElementType::int32, "i4"},
    {ElementType::int64, "i8"},
    {ElementType::uint8, "u1"},
    {ElementType::uint16, "u2"},
    {ElementType::uint32, "u4"},
    {ElementType::uint64, "u8"},
    {ElementType::float16, "f2"},
    {ElementType::float32, "f4"},
    {ElementType::float64, "f8"},
    // NumPy has no bfloat16, and saves that of ml_dtypes as two opaque bytes.
    {ElementType::bfloat16, "V2"},
};

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : length_(text.size()), rest_(text) {}

  NpyHeader parse() {
    std::set<std::string_view> missing = {"descr", "fortran_order", "shape"};
    expect("{");
    while (!accept("}")) {
      const std::string_view key = read_string();
      if (missing.erase(key) == 0) reject("has an unknown or repeated key " + in_quotes(key));
      expect(":");
      if (key == "descr") read_type();
      if (key == "fortran_order") header_.fortran_order = read_bool();
      if (key == "shape") read_shape();
      if (!next_is("}")) expect(",");
    }
    skip_spaces();
    if (!rest_.empty()) reject_for_want_of("nothing more");
    if (!missing.empty()) reject("has no " + in_quotes(*missing.begin()));
    return header_;
  }

 private:
  [[noreturn]] static void reject(const std::string& cause) {
    throw Error(ErrorCode::invalid_input, "the .npy header " + cause);
  }

  [[noreturn]] void reject_for_want_of(const std::string& wanted) const {
    reject("should have " + wanted + " at character " + std::to_string(length_ - rest_.size() + 1));
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool next_is(std::string_view token) {
    skip_spaces();
    return rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    if (!next_is(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) reject_for_want_of(in_quotes(token));
  }

  std::string_view read_string() {
    const bool opens = next_is("'") || next_is("\"");
    const size_t end = opens ? rest_.find(rest_.front(), 1) : std::string_view::npos;
    if (end == std::string_view::npos) reject_for_want_of("a string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool read_bool() {
    if (accept("True")) return true;
    if (accept("False")) return false;
    reject_for_want_of("True or False");
  }

  void read_type() {
    if (next_is("[")) throw Error(ErrorCode::unsupported, "structured arrays are not supported");
    const std::string_view description = read_string();
    const std::string_view code =
        description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* const found = std::ranges::find(kTypeCodes, code, &TypeCode::code);
    if (found == std::end(kTypeCodes)) {
      throw Error(ErrorCode::unsupported, "NumPy type " + in_quotes(description) +
                                              " is not supported; save bools, integers or floats");
    }
    header_.type = found->type;
    header_.big_endian = description.starts_with('>');
  }

  void read_shape() {
    expect("(");
    while (!accept(")")) {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc{} || size < 0) reject_for_want_of("a size from 0 to 2^63-1");
      rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
      header_.shape.push_back(size);
      accept("L");  // Python 2 marked long integers.
      if (!next_is(")")) expect(",");
    }
  }

  size_t length_;
  std::string_view rest_;
  NpyHeader header_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view text) { return HeaderParser(text).parse(); }

std::string format_npy_header(ElementType type, std::span<const std::int64_t> shape) {
  const auto* const found = std::ranges::find(kTypeCodes, type, &TypeCode::type);
  if (found == std::end(kTypeCodes)) {
    throw Error(ErrorCode::unsupported, ".npy has no type for " + std::string(name_of(type)));
  }
  std::string text = "{'descr': '";
  text += byte_size(type, 1) == 1 ? '|' : '<';
  text += found->code;
  text += "', 'fortran_order': False, 'shape': (";
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis > 0) text += ", ";
    text += std::to_string(shape[axis]);
  }
  if (shape.size() == 1) text += ',';
  return text + "), }";
}

}  // namespace twinfer::cli
