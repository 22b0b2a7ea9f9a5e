#include "engine/core/element_type.h"

#include <array>

#include "engine/core/element_traits.h"
#include "engine/core/message.h"

namespace twinfer {
namespace {

struct Row {
  std::string_view name;
  size_t width;  // In whole bytes. Zero for the types that twinfer lacks.
};

// Indexed by ONNX's number.
constexpr auto kTypes = std::to_array<Row>({
    {"undefined", 0},      {"float32", 4},      {"uint8", 1},          {"int8", 1},
    {"uint16", 2},         {"int16", 2},        {"int32", 4},          {"int64", 8},
    {"string", 0},         {"bool", 1},         {"float16", 2},        {"float64", 8},
    {"uint32", 4},         {"uint64", 8},       {"complex64", 0},      {"complex128", 0},
    {"bfloat16", 2},       {"float8e4m3fn", 0}, {"float8e4m3fnuz", 0}, {"float8e5m2", 0},
    {"float8e5m2fnuz", 0}, {"uint4", 1},        {"int4", 1},           {"float4e2m1", 0},
    {"float8e8m0", 0},     {"uint2", 0},        {"int2", 0},
});

const Row& row_of(ElementType type) {
  const auto number = static_cast<size_t>(type);
  return kTypes[number < kTypes.size() ? number : 0];
}

}  // namespace

std::string_view name_of(ElementType type) { return row_of(type).name; }

std::optional<ElementType> element_type_named(std::string_view name) {
  for (size_t number = 0; number < kTypes.size(); ++number) {
    if (kTypes[number].width > 0 && kTypes[number].name == name) {
      return static_cast<ElementType>(number);
    }
  }
  return std::nullopt;
}

size_t byte_size(ElementType type, size_t count) {
  return engine::is_packed(type) ? count / 2 + count % 2 : row_of(type).width * count;
}

ElementType engine::element_type_numbered(int64_t number) {
  if (number <= 0) reject({"the element type is missing"});
  if (number >= std::ssize(kTypes)) decline({"ONNX element type ", number, " is not supported"});
  const auto type = static_cast<ElementType>(number);
  if (width_of(type) == 0) decline({type, " tensors are not supported"});
  return type;
}

}  // namespace twinfer
