#include "engine/core/element_type.h"

#include <array>

#include "engine/core/element_traits.h"
#include "engine/core/message.h"
#include "engine/core/rare_types.h"

namespace twinfer {
namespace {

struct Row {
  std::string_view name;
  size_t bits;  // Zero for the types that twinfer lacks.
};

// Indexed by ONNX's number.
constexpr auto kTypes = std::to_array<Row>({
    {"undefined", 0},      {"float32", 32},     {"uint8", 8},          {"int8", 8},
    {"uint16", 16},        {"int16", 16},       {"int32", 32},         {"int64", 64},
    {"string", 32},        {"bool", 8},         {"float16", 16},       {"float64", 64},
    {"uint32", 32},        {"uint64", 64},      {"complex64", 0},      {"complex128", 0},
    {"bfloat16", 16},      {"float8e4m3fn", 8}, {"float8e4m3fnuz", 8}, {"float8e5m2", 8},
    {"float8e5m2fnuz", 8}, {"uint4", 4},        {"int4", 4},           {"float4e2m1", 4},
    {"float8e8m0", 8},     {"uint2", 2},        {"int2", 2},           {"float6e2m3", 0},
    {"float6e3m2", 0},
});

const Row& row_of(ElementType type) {
  const auto number = static_cast<size_t>(type);
  return kTypes[number < kTypes.size() ? number : 0];
}

}  // namespace

std::string_view name_of(ElementType type) { return row_of(type).name; }

std::optional<ElementType> element_type_named(std::string_view name) {
  for (size_t number = 0; number < kTypes.size(); ++number) {
    if (kTypes[number].bits > 0 && kTypes[number].name == name) {
      return static_cast<ElementType>(number);
    }
  }
  return std::nullopt;
}

size_t byte_size(ElementType type, size_t count) {
  const size_t bits = row_of(type).bits;
  return count / 8 * bits + (count % 8 * bits + 7) / 8;
}

ElementType engine::element_type_numbered(int64_t number) {
  if (number <= 0) reject({"the element type is missing"});
  if (number >= std::ssize(kTypes)) decline({"ONNX element type ", number, " is not supported"});
  const auto type = static_cast<ElementType>(number);
  if (width_of(type) == 0 || (is_rare(type) && !has_rare_types()))
    decline({type, " tensors are not supported"});
  return type;
}

}  // namespace twinfer
