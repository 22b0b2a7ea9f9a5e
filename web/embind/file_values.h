// How the engine reads a file that JavaScript has opened: a WasmFile of src/wasm/wasm_module.ts.
#pragma once

#include "engine/api/experimental/streaming.h"
#include "web/embind/values.h"

namespace twinfer::web {

/// Calls JavaScript, which gives a string to say what went wrong.
template <class... Arguments>
val ask(const val& function, const Arguments&... arguments) {
  val answer = function(arguments...);
  if (answer.isString()) throw Error(ErrorCode::io, answer.as<std::string>());
  return answer;
}

inline experimental::ByteSource source_of(const val& file) {
  experimental::ByteSource source{
      static_cast<uint64_t>(file["size"].as<double>()),
      [read = file["read"]](uint64_t offset, std::span<std::byte> into) {
        ask(read, number(offset), view_of(into));
      }};
  if (const val open = file["openBeside"]; !open.isUndefined())
    source.open_beside = [open](const std::string& location) {
      return source_of(ask(open, location));
    };
  return source;
}

inline std::vector<std::byte> contents_of(const experimental::ByteSource& file) {
  std::vector<std::byte> bytes;
  if (file.size > bytes.max_size()) throw std::bad_alloc();
  bytes.resize(static_cast<size_t>(file.size));
  file.read(0, bytes);
  return bytes;
}

/// Gives a WasmFiles to experimental::load_streaming, or to a function like it.
template <class Load>
auto load_with(Load load, const Runtime& runtime, const val& files, SessionOptions options) {
  for (const val& file : files["external"]) {
    const experimental::ByteSource source = source_of(file);
    options.external_files.push_back(
        {file["location"].as<std::string>(), source.size, source.read});
  }
  return load(runtime, source_of(files["model"]), options);
}

}  // namespace twinfer::web
