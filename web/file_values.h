// How the engine reads a file that JavaScript has opened: a WasmFile of src/wasm_module.ts.
#pragma once

#include "engine/api/experimental/streaming.h"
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

inline std::vector<std::byte> contents_of(const ExternalFile& file) {
  std::vector<std::byte> bytes;
  if (file.size > bytes.max_size()) throw std::bad_alloc();
  bytes.resize(static_cast<size_t>(file.size));
  file.read(0, bytes);
  return bytes;
}

/// Gives a WasmFiles to experimental::load_streaming, or to a function like it.
template <class Load>
auto load_with(Load load, const Runtime& runtime, const val& files, SessionOptions options) {
  const ExternalFile model = file_of(files["model"]);
  for (const val& file : files["external"]) options.external_files.push_back(file_of(file));
  const val beside = files["openBeside"];
  experimental::OpenExternal open_beside;
  if (!beside.isUndefined())
    open_beside = [&](const std::string& location) { return file_of(ask(beside, location)); };
  return load(runtime, model.size, model.read, options, open_beside);
}

}  // namespace twinfer::web
