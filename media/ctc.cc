#include "media/ctc.h"

#include <algorithm>
#include <array>

#include "media/wording.h"

namespace twinfer::media {
namespace {

constexpr auto kBlankNames = std::to_array<std::string_view>(
    {"<blank>", "<blk>", "[blank]", "<pad>", "[pad]", "blank", "<eps>", ""});
constexpr auto kSilentNames = std::to_array<std::string_view>({"<s>", "</s>", "<sos/eos>"});
/// SentencePiece's start of a word.
constexpr std::string_view kWordMark = "▁";

/// The last axis or else, as a convolution leaves it, the one before.
std::optional<size_t> class_axis(const Array& output, size_t tokens) {
  const size_t rank = output.shape.size();
  if (!is_floating(output.type) || rank < 2 || rank > 3) return std::nullopt;
  for (const size_t axis : {rank - 1, rank - 2}) {
    const auto size = static_cast<size_t>(output.shape[axis]);
    if (size >= tokens && size <= tokens + 2) return axis;
  }
  return std::nullopt;
}

std::optional<size_t> named_blank(const std::vector<std::string>& vocabulary) {
  for (const std::string_view name : kBlankNames) {
    const auto found = std::ranges::find(vocabulary, name, lower_case);
    if (found != vocabulary.end()) return static_cast<size_t>(found - vocabulary.begin());
  }
  return std::nullopt;
}

/// Leaves in `vocabulary` the text of each class.
void complete(std::vector<std::string>& vocabulary, size_t classes, std::optional<int> given) {
  const size_t missing = classes - vocabulary.size();
  std::optional<size_t> blank = missing == 0   ? named_blank(vocabulary)
                                : missing == 2 ? std::optional<size_t>(0)
                                               : std::nullopt;
  if (given) blank = *given < 0 ? classes - 1 : static_cast<size_t>(*given);
  if (blank.value_or(classes) >= classes) {
    reject_options("say which of the " + std::to_string(classes) +
                   " classes is the blank, with --blank first, last or a number");
  }
  if (missing == 2) vocabulary.emplace_back(" ");
  // wav2vec 2.0 parts words with a bar. In an alphabet that lacks its blank, a bar is a bar.
  const bool has_bar_for_space = missing == 0 && std::ranges::count(vocabulary, " ") == 0;
  if (missing > 0) vocabulary.emplace(vocabulary.begin() + static_cast<ptrdiff_t>(*blank));
  vocabulary[*blank].clear();
  for (std::string& token : vocabulary) {
    if (std::ranges::count(kSilentNames, token) > 0) token.clear();
    if (token == "<space>" || (token == "|" && has_bar_for_space)) token = " ";
    if (token.starts_with(kWordMark)) token.replace(0, kWordMark.size(), " ");
  }
}

}  // namespace

bool fits_vocabulary(const Array& output, size_t tokens) {
  return class_axis(output, tokens).has_value();
}

std::vector<std::string> decode_ctc(const Array& output, std::vector<std::string> vocabulary,
                                    std::optional<int> blank) {
  const std::optional<size_t> axis = class_axis(output, vocabulary.size());
  if (!axis || vocabulary.empty()) {
    reject_contents(output.title() + " has no score for each of the " +
                    counted(vocabulary.size(), "token"));
  }
  const size_t rank = output.shape.size();
  const bool has_classes_last = *axis == rank - 1;
  const auto classes = static_cast<size_t>(output.shape[*axis]);
  auto steps = static_cast<size_t>(output.shape[has_classes_last ? rank - 2 : rank - 1]);
  size_t rows = rank == 3 ? static_cast<size_t>(output.shape[0]) : 1;
  // PyTorch's own order is [time, batch, classes].
  if (has_classes_last && steps == 1) std::swap(rows, steps);
  if (output.values.empty()) return {""};
  complete(vocabulary, classes, blank);

  std::vector<std::string> texts(rows);
  for (size_t row = 0; row < rows; ++row) {
    const auto score = [&](size_t step, size_t index) {
      return output.values[row * steps * classes +
                           (has_classes_last ? step * classes + index : index * steps + step)];
    };
    std::string& text = texts[row];
    size_t previous = classes;
    for (size_t step = 0; step < steps; ++step) {
      size_t best = 0;
      for (size_t index = 1; index < classes; ++index) {
        if (score(step, index) > score(step, best)) best = index;
      }
      if (best != previous) text += vocabulary[best];
      previous = best;
    }
    text.erase(text.find_last_not_of(' ') + 1).erase(0, text.find_first_not_of(' '));
  }
  return texts;
}

}  // namespace twinfer::media
