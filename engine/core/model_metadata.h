// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace twinfer {

/// What a model's file says of itself. The strings are its bytes, which should be UTF-8.
struct ModelMetadata {
  std::string producer_name;
  std::string producer_version;
  std::string domain;
  std::string graph_name;
  std::string description;
  std::int64_t version = 0;
  /// Keys and values of the author's choosing, such as an alphabet, in the file's order.
  std::vector<std::pair<std::string, std::string>> properties;
};

}  // namespace twinfer
