#include "media/model_hints.h"

#include <algorithm>
#include <charconv>

#include "media/resampler.h"
#include "media/wording.h"

namespace twinfer::media {
namespace {

/// Removes the next whole number from `text`, and all before it. 0 if there is none.
int take_number(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
  int number = 0;
  const char* const start = text.data();
  text.remove_prefix(
      static_cast<size_t>(std::from_chars(start, start + text.size(), number).ptr - start));
  return number;
}

/// Of a Python dictionary whose keys count from 0.
std::vector<std::string> strings_in_dictionary(std::string_view text) {
  std::vector<std::string> strings;
  while (text.find(':') != std::string_view::npos) {
    if (take_number(text) != std::ssize(strings)) return {};
    const size_t start = text.find_first_of("'\"", text.find(':'));
    if (start == std::string_view::npos) return {};
    std::string& string = strings.emplace_back();
    size_t at = start + 1;
    for (; at < text.size() && text[at] != text[start]; ++at) {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      string += text[at];
    }
    text.remove_prefix(std::min(at + 1, text.size()));
  }
  return strings;
}

}  // namespace

ModelHints hints_in(const std::vector<std::pair<std::string, std::string>>& properties) {
  ModelHints hints;
  for (const auto& [name, value] : properties) {
    std::string key = lower_case(name);
    std::erase(key, '_');
    std::string_view rest = value;
    if (key == "samplerate" || key == "samplingrate") {
      const int rate = take_number(rest);
      const bool is_alone = rest.find_first_not_of(".0 \r\n") == std::string_view::npos;
      if (is_alone && rate >= kLeastSampleRate && rate <= kMostSampleRate) hints.sample_rate = rate;
    } else if (key == "names") {
      hints.labels = strings_in_dictionary(rest);
    } else if (key == "kptshape") {
      const auto points = static_cast<size_t>(take_number(rest));
      hints.keypoint_values = points * static_cast<size_t>(take_number(rest));
    }
  }
  return hints;
}

}  // namespace twinfer::media
