#pragma once

#include <nlohmann/json.hpp>

#include "native/io/file.h"
#include "native/io/formats/text_file.h"

namespace twinfer::cli {

/// A file's bytes, in any encoding that decode_text takes.
inline nlohmann::json parse_json(const std::string& bytes) try {
  return nlohmann::json::parse(decode_text(bytes));
} catch (const nlohmann::json::exception& error) {
  // It begins with the library's own code for the error, and may quote much of the file.
  constexpr size_t kLongestCause = 200;
  const std::string cause = error.what();
  reject_contents("it is not valid JSON:" + cause.substr(cause.find(']') + 1, kLongestCause));
}

}  // namespace twinfer::cli
