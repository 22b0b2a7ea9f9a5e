// How results and failures become JavaScript values.
//
// No exception may cross in either direction: one that unwinds out of wasm loses its message and
// leaves the stack pointer where it was. So each function returns its result or a failure.
#pragma once

#include <emscripten/val.h>

#include <new>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "engine/api/twinfer.h"

namespace twinfer::web {

using emscripten::val;

// Embind reads a std::string as UTF-8, but a C string as Latin-1.
inline val text(std::string_view utf8) { return val(std::string(utf8)); }

// Embind would make a BigInt of a 64-bit integer.
template <class Integer>
val number(Integer value) {
  return val(static_cast<double>(value));
}

// Valid until the next call into the module, which may grow its memory.
inline val view_of(std::span<std::byte> bytes) {
  return val(emscripten::typed_memory_view(bytes.size(), reinterpret_cast<uint8_t*>(bytes.data())));
}

template <class Items, class Convert>
val array_of(const Items& items, Convert convert) {
  val array = val::array();
  unsigned index = 0;
  for (const auto& item : items) array.set(index++, convert(item));
  return array;
}

inline val object_of(std::initializer_list<std::pair<const char*, val>> fields) {
  val object = val::object();
  for (const auto& [key, value] : fields) object.set(key, value);
  return object;
}

// Nothing is copied inside wasm, which may just have run out of memory. A code's name is a literal.
inline val failure(ErrorCode code, const char* message) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  const val name = val::u8string(name_of(code).data());
  return object_of({{"failure", name}, {"message", val::u8string(message)}});
}

template <class Call>
val guarded(Call call) {
  try {
    if constexpr (std::is_void_v<decltype(call())>) {
      call();
      return val::undefined();
    } else {
      return call();
    }
  } catch (const Error& error) {
    return failure(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return failure(ErrorCode::out_of_memory, "out of memory");
  } catch (const std::length_error&) {
    return failure(ErrorCode::out_of_memory, "out of memory");
  }
}

}  // namespace twinfer::web
