#include "native/cli/output_files.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>
#include <set>

#include "native/io/formats/npy.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestStem = 200;  // File systems allow 255 bytes, and suffixes need some.

// The model chooses the name, so it must not leave the folder, hide the file or look like a flag.
std::string safe_stem(const std::string& name) {
  std::string stem = name.empty() ? "_" : name.substr(0, kLongestStem);
  for (size_t i = 0; i < stem.size(); ++i) {
    const bool is_inner_mark = i > 0 && (stem[i] == '.' || stem[i] == '-');
    if (!std::isalnum(static_cast<unsigned char>(stem[i])) && !is_inner_mark) stem[i] = '_';
  }
  return stem;
}

// Stems that differ even where the file system ignores case.
std::vector<std::string> distinct_stems(const std::vector<std::string>& names) {
  std::set<std::string> taken;
  const auto take = [&](const std::string& stem) { return taken.insert(lower_case(stem)).second; };

  // Names that are safe as they stand have the first choice.
  std::vector<std::string> stems(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    if (safe_stem(names[i]) == names[i] && take(names[i])) stems[i] = names[i];
  }
  std::map<std::string, size_t> clashes;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!stems[i].empty()) continue;
    const std::string stem = safe_stem(names[i]);
    stems[i] = stem;
    while (!take(stems[i])) stems[i] = stem + '-' + std::to_string(++clashes[lower_case(stem)] + 1);
  }
  return stems;
}

}  // namespace

void create_folder(const std::string& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw Error(ErrorCode::io,
                "cannot create the folder " + in_quotes(folder) + ": " + error.message());
  }
}

void OutputFiles::add(const std::string& path, std::string_view bytes) {
  files_.emplace_back(path).write([&](File& file) { file.write(std::as_bytes(std::span(bytes))); });
}

void OutputFiles::add_tensors(const std::string& folder, const Bindings& bindings,
                              std::vector<OutputSummary>& outputs) {
  create_folder(folder);
  std::vector<std::string> names(outputs.size());
  std::ranges::transform(outputs, names.begin(), &OutputSummary::name);
  const std::vector<std::string> stems = distinct_stems(names);
  for (size_t i = 0; i < names.size(); ++i) {
    const fs::path path = fs::path(folder) / (stems[i] + ".npy");
    files_.emplace_back(path).write([&](File& file) { write_npy(bindings.get(names[i]), file); });
    outputs[i].file = path;
  }
}

void OutputFiles::publish() {
  for (StagedFile& file : files_) file.publish();
}

}  // namespace twinfer::cli
