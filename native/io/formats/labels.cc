#include "native/io/formats/labels.h"

#include <charconv>

#include "native/io/formats/json_file.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

using Json = nlohmann::json;

constexpr size_t kLargestFile = size_t{64} << 20;

std::vector<std::string> labels_in_lines(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  std::vector<std::string> labels;
  for (size_t start = text.find_first_not_of(kSpaces); start != std::string_view::npos;) {
    const size_t end = text.find_first_of("\r\n", start);
    const std::string_view line = text.substr(start, end - start);
    labels.emplace_back(line.substr(0, line.find_last_not_of(kSpaces) + 1));
    start = text.find_first_not_of(kSpaces, end);
  }
  return labels;
}

std::vector<std::string> labels_in_json(const Json& file) {
  const Json& classes = file.contains("id2label") ? file["id2label"] : file;
  std::vector<std::string> labels(classes.size());
  for (size_t i = 0; i < labels.size(); ++i) {
    const auto found = classes.is_array() ? classes.begin() + static_cast<ptrdiff_t>(i)
                                          : classes.find(std::to_string(i));
    if (found == classes.end()) reject_contents("it has no label for class " + std::to_string(i));
    // ImageNet's index has pairs of an identifier and a name.
    const Json& label = found->is_array() && !found->empty() ? found->back() : *found;
    if (!label.is_string())
      reject_contents("the label of class " + std::to_string(i) + " is not a string");
    labels[i] = label;
  }
  return labels;
}

std::vector<std::string> tokens_in_lines(std::string_view text) {
  std::vector<std::string> tokens;
  // Empty lines at the end are no tokens.
  for (text = text.substr(0, text.find_last_not_of("\r\n") + 1); !text.empty();) {
    const std::string_view line = text.substr(0, text.find('\n'));
    tokens.emplace_back(line.substr(0, line.find_last_not_of('\r') + 1));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  // Kaldi's and sherpa's tables have each token's number after it, in any order.
  std::vector<std::string> numbered(tokens.size());
  for (const std::string& line : tokens) {
    const size_t gap = line.find_last_of(" \t");
    if (gap == std::string::npos) return tokens;
    size_t number = 0;
    const char* const end = line.data() + line.size();
    const auto [stop, error] = std::from_chars(line.data() + gap + 1, end, number);
    if (error != std::errc{} || stop != end || number >= tokens.size()) return tokens;
    numbered[number] = gap == 0 ? " " : line.substr(0, gap);
  }
  return numbered;
}

std::vector<std::string> tokens_in_json(const Json& file) {
  if (!file.is_object() || !std::ranges::all_of(file, &Json::is_number_unsigned))
    return labels_in_json(file);
  std::vector<std::string> tokens(file.size());
  for (const auto& item : file.items()) {
    const auto number = item.value().get<size_t>();
    if (number >= tokens.size())
      reject_contents("its tokens' numbers leave a gap before " + std::to_string(number));
    tokens[number] = item.key();
  }
  return tokens;
}

}  // namespace

std::vector<std::string> read_vocabulary(const std::string& path) try {
  const std::string bytes = File::open(path).read_rest(kLargestFile);
  std::vector<std::string> tokens = extension_of(path) == ".json"
                                        ? tokens_in_json(parse_json(bytes))
                                        : tokens_in_lines(decode_text(bytes));
  if (tokens.empty()) reject_contents("it has no token");
  return tokens;
} catch (const Error& error) {
  throw Error(error.code(), "cannot read the vocabulary " + in_quotes(path) + ": " + error.what());
}

std::vector<std::string> read_labels(const std::string& path) try {
  const std::string bytes = File::open(path).read_rest(kLargestFile);
  std::vector<std::string> labels = extension_of(path) == ".json"
                                        ? labels_in_json(parse_json(bytes))
                                        : labels_in_lines(decode_text(bytes));
  if (labels.empty()) reject_contents("it has none");
  return labels;
} catch (const Error& error) {
  throw Error(error.code(), "cannot read labels from " + in_quotes(path) + ": " + error.what());
}

}  // namespace twinfer::cli
