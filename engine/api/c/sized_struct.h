// Reads and writes C structs that begin with their size, for callers built with another header too.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "engine/api/c/status.h"

namespace twinfer::c_api {

[[noreturn]] inline void refuse_argument(const std::string& message) {
  throw Refusal{TWINFER_INVALID_ARGUMENT, message};
}

template <class T>
T* not_null(T* pointer, std::string_view name) {
  if (!pointer) refuse_argument(std::string(name) + " is null");
  return pointer;
}

/// Far above any struct's size, and far below most values that were never set.
constexpr size_t kLargestStruct = 4096;

/// A struct's size in the release that first had it. One that has grown may only be read.
template <class Struct>
inline constexpr size_t kFirstSize = sizeof(Struct);
template <>
inline constexpr size_t kFirstSize<twinfer_graph_options> =
    offsetof(twinfer_graph_options, memory_limit);

template <class Struct>
size_t checked_size(const Struct* given, std::string_view name) {
  const size_t size = not_null(given, name)->struct_size;
  if (size < kFirstSize<Struct> || size > kLargestStruct || size % alignof(Struct) != 0) {
    refuse_argument(std::string(name) + " has a struct_size of " + std::to_string(size) + ", not " +
                    std::to_string(sizeof(Struct)));
  }
  return size;
}

/// Members that only one side knows must have their default, which is zero.
template <class Struct>
Struct read_struct(const Struct* given, std::string_view name) {
  const std::span bytes(reinterpret_cast<const char*>(given), checked_size(given, name));
  const size_t known = std::min(bytes.size(), sizeof(Struct));
  if (std::ranges::any_of(bytes.subspan(known), [](char byte) { return byte != 0; })) {
    throw Refusal{TWINFER_UNSUPPORTED, std::string(name) + " sets a member of a later release"};
  }
  Struct copy{};
  std::memcpy(&copy, given, known);
  return copy;
}

/// An array's stride is the size of its first element.
template <class Struct>
std::vector<Struct> read_structs(const Struct* first, size_t count, std::string_view name) {
  std::vector<Struct> structs;
  const size_t stride = count > 0 ? checked_size(first, name) : 0;
  for (size_t i = 0; i < count; ++i) {
    const auto* element =
        reinterpret_cast<const Struct*>(reinterpret_cast<const char*>(first) + i * stride);
    if (element->struct_size != stride) {
      refuse_argument(std::string(name) + "[" + std::to_string(i) +
                      "] has another struct_size than the first");
    }
    structs.push_back(read_struct(element, name));
  }
  return structs;
}

/// Zeroes all but the size, so that members of a later release have their default.
template <class Struct>
Struct& clear_struct(Struct* given, std::string_view name) {
  const size_t size = checked_size(given, name);
  std::memset(given, 0, size);
  given->struct_size = size;
  return *given;
}

}  // namespace twinfer::c_api
