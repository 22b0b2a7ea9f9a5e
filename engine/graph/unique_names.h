#pragma once

#include <map>
#include <string>

namespace twinfer::engine {

/// Hands out names that differ from each other.
class UniqueNames {
 public:
  /// False if it is taken.
  bool reserve(const std::string& name) { return suffixes_.emplace(name, 0).second; }

  /// Gives `wanted`, with a number appended if that name is taken.
  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    while (!reserve(name)) name = wanted + '_' + std::to_string(++suffixes_[wanted]);
    return name;
  }

 private:
  std::map<std::string, size_t> suffixes_;  // The last that was tried, for each name taken.
};

}  // namespace twinfer::engine
