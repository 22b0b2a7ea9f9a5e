// StringSplit, and onnxruntime's Tokenizer: each string becomes a row of its pieces.
#include <utility>

#include "engine/core/strings.h"
#include "engine/ops/catalog.h"
#include "engine/ops/text/regex.h"
#include "engine/ops/text/string_table.h"
#include "engine/ops/text/unicode.h"

namespace twinfer::engine {
namespace {

using PieceVisitor = FunctionRef<void(std::string_view)>;

void pieces_shape(const Inference& node) {
  Dims shape = node.shape(0);
  node.set_shape(shape, 1);
  shape.push_back(Dim::unknown());
  node.set_shape(shape);
}

/// Sets output 0 to the rows, padded to one length, and any output 1 to their own lengths.
void produce_rows(const Production& call, std::string_view padding,
                  FunctionRef<void(std::string_view text, PieceVisitor)> split) {
  const Strings texts(call.input(0));
  CountedBytes counted(call.allocator, (texts.size() + 1) * sizeof(size_t));
  std::vector<std::string_view> pieces;
  std::vector<size_t> starts(texts.size() + 1);
  size_t longest = 0;
  for (size_t i = 0; i < texts.size(); ++i) {
    split(texts[i], [&](std::string_view piece) {
      // A vector that doubles holds its old elements and its new room at once.
      counted.add(3 * sizeof(std::string_view));
      pieces.push_back(piece);
    });
    starts[i + 1] = pieces.size();
    longest = std::max(longest, starts[i + 1] - starts[i]);
  }
  Shape shape = call.input(0).shape;
  if (call.outputs.size() > 1) {
    auto* const counts = call.create_output(1, shape).as<int64_t>();
    for (size_t i = 0; i < texts.size(); ++i)
      counts[i] = static_cast<int64_t>(starts[i + 1] - starts[i]);
  }
  shape.push_back(static_cast<int64_t>(longest));
  call.outputs[0] = make_strings(call.allocator, shape, [&](size_t i) {
    const size_t piece = starts[i / longest] + i % longest;
    return piece < starts[i / longest + 1] ? pieces[piece] : padding;
  });
}

void split_type(const Inference& node) {
  all_strings(node);
  if (node.outputs.size() > 1) node.outputs[1].type = ElementType::int64;
}

void split_strings(const Production& call) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  const std::string_view delimiter = call.attributes.text("delimiter", "");
  const int64_t most = call.attributes.integer("maxsplit", -1);
  produce_rows(call, "", [&](std::string_view rest, PieceVisitor add) {
    for (int64_t splits = 0;; ++splits) {
      if (delimiter.empty())
        rest.remove_prefix(std::min(rest.find_first_not_of(kSpaces), rest.size()));
      if (rest.empty() && (delimiter.empty() || splits == 0)) return;
      const size_t end = delimiter.empty() ? rest.find_first_of(kSpaces) : rest.find(delimiter);
      if (splits == most || end == std::string_view::npos) return add(rest);
      add(rest.substr(0, end));
      rest.remove_prefix(end + delimiter.size());
    }
  });
}

class Tokenizer {
 public:
  explicit Tokenizer(const Attributes& attributes)
      : shortest_(attributes.integer("mincharnum", 1)), finds_tokens_(attributes.has("tokenexp")) {
    constexpr size_t kMostSeparators = 256;
    const std::span<const std::string> separators = attributes.texts("separators");
    if (finds_tokens_ == !separators.empty()) reject({"it needs either tokenexp or separators"});
    if (separators.size() > kMostSeparators)
      fail(ErrorCode::limit_exceeded, {"it may have at most ", kMostSeparators, " separators"});
    if (finds_tokens_) {
      patterns_.emplace_back(attributes.text("tokenexp", ""));
    } else if (separators.size() == 1 && separators[0].empty()) {
      finds_tokens_ = true;
      patterns_.emplace_back("(?s).");
    } else {
      for (const std::string& separator : separators) patterns_.emplace_back(separator);
    }
  }

  void split(std::string_view text, PieceVisitor add) {
    finds_tokens_ ? find_tokens(text, add) : separate(text, 0, add);
  }

 private:
  [[nodiscard]] bool is_long_enough(std::string_view piece) const {
    return !piece.empty() && std::cmp_greater_equal(count_code_points(piece), shortest_);
  }

  void find_tokens(std::string_view text, PieceVisitor add) {
    for (size_t at = 0; const auto match = patterns_[0].search(text, at);) {
      const std::string_view token = text.substr(match->begin, match->end - match->begin);
      if (match->begin == text.size()) return;
      at = match->end;
      is_long_enough(token) ? add(token)
                            : static_cast<void>(next_code_point(text, at = match->begin));
    }
  }

  /// Each separator divides what those before it have left.
  void separate(std::string_view text, size_t separator, PieceVisitor add) {
    if (!is_long_enough(text)) return;
    if (separator == patterns_.size()) return add(text);
    for (size_t at = 0; at < text.size();) {
      const auto match =
          patterns_[separator].search(text, at).value_or(Regex::Match{text.size(), text.size()});
      separate(text.substr(at, match.begin - at), separator + 1, add);
      at = match.end;
      if (match.begin == match.end && at < text.size()) next_code_point(text, at);
    }
  }

  int64_t shortest_;
  bool finds_tokens_;
  std::vector<Regex> patterns_;
};

void tokenizer_type(const Inference& node) {
  all_strings(node);
  const Tokenizer checked(node.attributes);
}

void tokenize(const Production& call) {
  Tokenizer tokenizer(call.attributes);
  const bool marks = call.attributes.flag("mark");
  produce_rows(call, call.attributes.text("pad_value", ""),
               [&](std::string_view text, PieceVisitor add) {
                 if (marks) add("\x02");
                 tokenizer.split(text, add);
                 if (marks) add("\x03");
               });
}

constexpr uint16_t kRare = Operator::kRareValues;

constexpr std::array kOperators{
    producing({{"StringSplit", "delimiter maxsplit"},
               1,
               1,
               split_type,
               pieces_shape,
               nullptr,
               kRare,
               0,
               2},
              split_strings),
    producing({{"com.microsoft.Tokenizer", "mark mincharnum pad_value separators tokenexp"},
               1,
               1,
               tokenizer_type,
               pieces_shape,
               nullptr,
               kRare},
              tokenize),
};

}  // namespace

std::span<const Operator> tokenizer_operators() { return kOperators; }

}  // namespace twinfer::engine
