// Reads and writes C structs that begin with their size, for callers built with a later header too.
#pragma once

#include <algorithm>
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

/// No struct has grown yet. Once one does, its first size is the least, and reads must pad it.
template <class Struct>
size_t checked_size(const Struct* given, std::string_view name) {
  const size_t size = not_null(given, name)->struct_size;
  if (size < sizeof(Struct) || size > kLargestStruct || size % alignof(Struct) != 0) {
    refuse_argument(std::string(name) + " has a struct_size of " + std::to_string(size) + ", not " +
                    std::to_string(sizeof(Struct)));
  }
  return size;
}

/// Members that this release does not know must have their default, which is zero.
template <class Struct>
const Struct& read_struct(const Struct* given, std::string_view name) {
  const std::span bytes(reinterpret_cast<const char*>(given), checked_size(given, name));
  if (std::ranges::any_of(bytes.subspan(sizeof(Struct)), [](char byte) { return byte != 0; })) {
    throw Refusal{TWINFER_UNSUPPORTED, std::string(name) + " sets a member of a later release"};
  }
  return *given;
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
