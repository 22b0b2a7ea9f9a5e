// How the engine reads a file that JavaScript has opened: a WasmFile of src/wasm_module.ts.
#pragma once

#include "web/values.h"

namespace twinfer::web {

/// Calls JavaScript, which gives a string to say what went wrong.
template <class... Arguments>
val ask(const val& function, const Arguments&... arguments) {
  val answer = function(arguments...);
  if (answer.isString()) throw Error(ErrorCode::io, answer.as<std::string>());
  return answer;
}

inline ExternalFile file_of(const val& file) {
  return {file["location"].as<std::string>(), static_cast<uint64_t>(file["size"].as<double>()),
          [read = file["read"]](uint64_t offset, std::span<std::byte> into) {
            ask(read, number(offset), view_of(into));
          }};
}

}  // namespace twinfer::web
