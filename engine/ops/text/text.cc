// StringConcat, StringNormalizer and RegexFullMatch.
#include <set>

#include "engine/core/strings.h"
#include "engine/ops/catalog.h"
#include "engine/ops/text/regex.h"
#include "engine/ops/text/string_table.h"
#include "engine/ops/text/unicode.h"

namespace twinfer::engine {
namespace {

void concatenate(const Production& call) {
  const Shape shape = ShapeView(
      *constants_of(broadcast(to_dims(call.input(0).shape), to_dims(call.input(1).shape))));
  const std::array strings{Strings(call.input(0)), Strings(call.input(1))};
  const std::array strides{broadcast_strides(call.input(0).shape, shape.size()),
                           broadcast_strides(call.input(1).shape, shape.size())};
  const auto part = [&](size_t input, size_t index) {
    size_t offset = 0;
    for (size_t axis = shape.size(); axis-- > 0; index /= static_cast<size_t>(shape[axis]))
      offset +=
          index % static_cast<size_t>(shape[axis]) * static_cast<size_t>(strides[input][axis]);
    return strings[input][offset];
  };
  std::string joined;
  call.outputs[0] = make_strings(call.allocator, shape, [&](size_t i) -> std::string_view {
    return joined.assign(part(0, i)).append(part(1, i));
  });
}

/// Null for no change.
auto case_map_of(const Attributes& attributes) {
  constexpr std::array<char32_t (*)(char32_t), 3> kMaps{nullptr, to_lower, to_upper};
  return kMaps[attributes.choice("case_change_action", {"NONE", "LOWER", "UPPER"})];
}

void normalizer_shape(const Inference& node) {
  case_map_of(node.attributes);
  Dims shape = node.shape(0);
  const bool drops = !node.attributes.texts("stopwords").empty();
  if (shape.empty() || shape.size() > 2 || (drops && shape.size() == 2 && never_equal(shape[0], 1)))
    reject({"its input must be a list or one row, not ", to_text(shape)});
  if (drops || !shape.back().is_constant()) shape.back() = Dim::unknown();
  node.set_shape(shape);
}

void normalize(const Production& call) {
  const bool minds_case = call.attributes.flag("is_case_sensitive");
  const auto comparable = [&](std::string_view word) {
    return minds_case ? std::string(word) : with_case(word, to_lower);
  };
  std::set<std::string> stopwords;
  for (const std::string& word : call.attributes.texts("stopwords"))
    stopwords.insert(comparable(word));

  const Strings words(call.input(0));
  const CountedBytes counted(call.allocator, 2 * words.size() * sizeof(std::string_view));
  std::vector<std::string_view> kept;
  for (size_t i = 0; i < words.size(); ++i) {
    if (stopwords.empty() || !stopwords.contains(comparable(words[i]))) kept.push_back(words[i]);
  }
  Shape shape = call.input(0).shape;
  if (!stopwords.empty()) {
    if (kept.empty()) kept.emplace_back();
    shape.back() = std::ssize(kept);
  }
  const auto map = case_map_of(call.attributes);
  std::string changed;
  call.outputs[0] = make_strings(call.allocator, shape, [&](size_t i) -> std::string_view {
    if (!map) return kept[i];
    return changed = with_case(kept[i], map);
  });
}

void match_type(const Inference& node) {
  all_strings(node);
  const Regex checked(node.attributes.text("pattern", ""));
  node.outputs[0].type = ElementType::boolean;
}

void match(const Invocation& call) {
  Regex regex(call.attributes.text("pattern", ""));
  const Strings strings(call.inputs[0]);
  for (size_t i = 0; i < strings.size(); ++i)
    call.output().as<uint8_t>()[i] = regex.matches_whole(strings[i]) ? 1 : 0;
}

constexpr uint16_t kRare = Operator::kRareValues;

constexpr auto kOperators = std::to_array<Operator>({
    producing({"StringConcat", 2, 2, all_strings, broadcast_shape, nullptr, kRare}, concatenate),
    producing({{"StringNormalizer", "case_change_action is_case_sensitive locale stopwords"},
               1,
               1,
               all_strings,
               normalizer_shape,
               nullptr,
               kRare},
              normalize),
    {{"RegexFullMatch", "pattern"}, 1, 1, match_type, same_shape, match, kRare},
});

}  // namespace

std::span<const Operator> text_operators() { return kOperators; }

}  // namespace twinfer::engine
