#include "engine/ops/text/regex.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "engine/core/message.h"
#include "engine/core/time_limit.h"
#include "engine/ops/text/unicode.h"

namespace twinfer::engine {
namespace {

constexpr size_t kMostSteps = 100'000;
constexpr size_t kMostGroupNesting = 100;
constexpr int kMostRepeats = 1000;
constexpr char32_t kLastCodePoint = 0x10ffff;

/// Each pair of letters is a range, and they are in order.
struct NamedClass {
  std::string_view name;
  std::string_view ranges;
};

using namespace std::string_view_literals;
constexpr auto kClasses = std::to_array<NamedClass>({
    {"d", "09"},
    {"s", "\t\n\f\r  "},
    {"w", "09AZ__az"},
    {"alnum", "09AZaz"},
    {"alpha", "AZaz"},
    {"ascii", "\0\x7f"sv},
    {"blank", "\t\t  "},
    {"cntrl", "\0\x1f\x7f\x7f"sv},
    {"digit", "09"},
    {"graph", "!~"},
    {"lower", "az"},
    {"print", " ~"},
    {"punct", "!/:@[`{~"},
    {"space", "\t\r  "},
    {"upper", "AZ"},
    {"word", "09AZ__az"},
    {"xdigit", "09AFaf"},
});

bool is_word_letter(char32_t c) {
  return (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_';
}

}  // namespace

class Regex::Parser {
 public:
  using Steps = std::vector<Step>;

  Parser(std::string_view pattern, std::vector<LetterSet>& sets) : pattern_(pattern), sets_(sets) {}

  Steps parse() {
    if (pattern_.size() > kMostSteps) fail_size();
    Steps steps = alternatives(0);
    if (!rest().empty()) fault("has an unmatched )");
    return steps;
  }

 private:
  struct Flags {
    bool ignores_case = false;
    bool has_lines = false;
    bool dot_takes_newline = false;
  };

  [[noreturn]] void fault(const char* what) const {
    reject({"pattern ", Quoted{pattern_}, " ", what});
  }
  [[noreturn]] static void fail_size() {
    fail(ErrorCode::limit_exceeded, {"a pattern may have at most ", kMostSteps,
                                     " steps, in groups ", kMostGroupNesting, " deep"});
  }

  [[nodiscard]] std::string_view rest() const { return pattern_.substr(at_); }
  bool skip(std::string_view text) {
    const bool is_next = rest().starts_with(text);
    if (is_next) at_ += text.size();
    return is_next;
  }
  char32_t next() {
    if (rest().empty()) fault("ends too soon");
    return next_code_point(pattern_, at_);
  }
  /// Negative if there is none.
  int number(int base, size_t most_digits) {
    const std::string_view digits = rest().substr(0, most_digits);
    unsigned value = 0;
    const char* const first = std::to_address(digits.begin());
    const auto [end, error] = std::from_chars(first, first + digits.size(), value, base);
    at_ += static_cast<size_t>(end - first);
    return error == std::errc() ? static_cast<int>(value) : -1;
  }

  static int32_t length(const Steps& steps) { return static_cast<int32_t>(steps.size()); }
  static void append(Steps& to, const Steps& more) {
    count_work(more.size());
    if (to.size() + more.size() > kMostSteps) fail_size();
    to.insert(to.end(), more.begin(), more.end());
  }

  Steps alternatives(size_t depth) {
    if (depth > kMostGroupNesting) fail_size();
    Steps steps;
    std::vector<size_t> exits;
    Steps choice = sequence(depth);
    for (; skip("|"); choice = sequence(depth)) {
      append(steps, {{Step::Kind::fork, length(choice) + 2}});
      append(steps, choice);
      exits.push_back(steps.size());
      append(steps, {{Step::Kind::jump, 0}});
    }
    append(steps, choice);
    for (const size_t exit : exits) steps[exit].operand = static_cast<int32_t>(steps.size() - exit);
    return steps;
  }

  Steps sequence(size_t depth) {
    Steps steps;
    while (!rest().empty() && rest()[0] != '|' && rest()[0] != ')')
      append(steps, repeated(atom(depth)));
    return steps;
  }

  /// The least and most repeats, if a quantifier is next. The most is negative for any number.
  std::optional<std::pair<int, int>> quantifier() {
    if (skip("*")) return {{0, -1}};
    if (skip("+")) return {{1, -1}};
    if (skip("?")) return {{0, 1}};
    const size_t start = at_;
    const int least = skip("{") ? number(10, 8) : -1;
    const int most = least >= 0 && skip(",") ? number(10, 8) : least;
    if (least < 0 || !skip("}")) {
      at_ = start;
      return std::nullopt;
    }
    if (std::max(least, most) > kMostRepeats || (most >= 0 && most < least))
      fault("has a wrong count of repeats");
    return {{least, most}};
  }

  Steps repeated(const Steps& once) {
    const auto counts = quantifier();
    if (!counts) return once;
    skip("?");  // The longest match is the same, greedy or not.
    const auto [least, most] = *counts;
    Steps steps;
    for (int i = 0; i < std::max({least, most, most < 0 ? 1 : 0}); ++i) {
      if (i >= least) append(steps, {{Step::Kind::fork, length(once) + 1}});
      append(steps, once);
    }
    if (most < 0) append(steps, {{Step::Kind::fork, -length(once)}});
    return steps;
  }

  static Steps place(Place wanted) { return {{Step::Kind::place, static_cast<int32_t>(wanted)}}; }

  Steps atom(size_t depth) {
    if (quantifier()) fault("repeats nothing");
    if (skip("(")) return group(depth);
    if (skip("^")) return place(flags_.has_lines ? Place::line_start : Place::text_start);
    if (skip("$")) return place(flags_.has_lines ? Place::line_end : Place::text_end);
    if (skip("\\A")) return place(Place::text_start);
    if (skip("\\z")) return place(Place::text_end);
    if (skip("\\b")) return place(Place::word_edge);
    if (skip("\\B")) return place(Place::no_word_edge);
    LetterSet set{.ignores_case = flags_.ignores_case};
    if (skip(".")) {
      set.is_negated = true;
      if (!flags_.dot_takes_newline) set.ranges.emplace_back('\n', '\n');
    } else if (skip("[")) {
      read_bracket(set);
    } else if (!read_escaped_class(set)) {
      const char32_t one = letter();
      set.ranges.emplace_back(one, one);
    }
    sets_.push_back(std::move(set));
    return {{Step::Kind::letter, static_cast<int32_t>(sets_.size() - 1)}};
  }

  Steps group(size_t depth) {
    const Flags outer = flags_;
    if (skip("?P<") || skip("?<")) {
      while (!skip(">")) {
        if (!is_word_letter(next())) fault("has a group with a wrong name");
      }
    } else if (skip("?")) {
      for (bool is_on = true; !skip(":");) {
        if (skip(")")) return {};  // The flags hold for the rest of the outer group.
        const char32_t flag = next();
        if (flag == '-') is_on = false;
        if (flag == 'i') flags_.ignores_case = is_on;
        if (flag == 'm') flags_.has_lines = is_on;
        if (flag == 's') flags_.dot_takes_newline = is_on;
        if (U"-imsU"sv.find(flag) == std::u32string_view::npos)
          fault("has an unknown kind of group");
      }
    }
    Steps steps = alternatives(depth + 1);
    if (!skip(")")) fault("lacks a )");
    flags_ = outer;
    return steps;
  }

  void read_bracket(LetterSet& set) {
    set.is_negated = skip("^");
    do {
      if (rest().starts_with("[:") && rest().find(":]", 2) != std::string_view::npos) {
        skip("[:");
        const bool is_negated = skip("^");
        const std::string_view name = rest().substr(0, rest().find(":]"));
        add_class(name, is_negated, set);
        at_ += name.size() + 2;
      } else if (!read_escaped_class(set)) {
        const char32_t first = letter();
        const char32_t last = !rest().starts_with("-]") && skip("-") ? letter() : first;
        if (last < first) fault("has a range that runs backwards");
        set.ranges.emplace_back(first, last);
      }
    } while (!skip("]"));
  }

  bool read_escaped_class(LetterSet& set) {
    if (rest().size() < 2 || rest()[0] != '\\' ||
        "dswDSW"sv.find(rest()[1]) == std::string_view::npos) {
      return false;
    }
    const auto name = static_cast<char>(rest()[1] | 32);
    add_class({&name, 1}, name != rest()[1], set);
    at_ += 2;
    return true;
  }

  void add_class(std::string_view name, bool is_negated, LetterSet& set) const {
    const auto found = std::ranges::find(kClasses, name, &NamedClass::name);
    if (found == kClasses.end()) fault("has an unknown class");
    char32_t gap = 0;
    for (size_t i = 0; i < found->ranges.size(); i += 2) {
      const auto first = static_cast<char32_t>(found->ranges[i]);
      const auto last = static_cast<char32_t>(found->ranges[i + 1]);
      if (!is_negated) set.ranges.emplace_back(first, last);
      if (is_negated && gap < first) set.ranges.emplace_back(gap, first - 1);
      gap = last + 1;
    }
    if (is_negated) set.ranges.emplace_back(gap, kLastCodePoint);
  }

  char32_t letter() {
    if (!skip("\\")) return next();
    if (rest().starts_with('0')) return static_cast<char32_t>(number(8, 3));
    if (skip("x")) {
      const bool has_braces = skip("{");
      const int code = number(16, has_braces ? 6 : 2);
      if (code < 0 || (has_braces && !skip("}"))) fault("has a wrong \\x");
      return static_cast<char32_t>(code);
    }
    const char32_t escaped = next();
    if (const size_t control = U"afnrtv"sv.find(escaped); control != std::u32string_view::npos)
      return U"\a\f\n\r\t\v"sv[control];
    if (escaped == '_' || !is_word_letter(escaped)) return escaped;
    decline({"the escape \\", pattern_.substr(at_ - 1, 1), " in pattern ", Quoted{pattern_},
             " is not supported"});
  }

  std::string_view pattern_;
  std::vector<LetterSet>& sets_;
  size_t at_ = 0;
  Flags flags_;
};

bool Regex::LetterSet::contains(char32_t letter) const {
  const auto has = [&](char32_t each) {
    return std::ranges::any_of(
        ranges, [&](const auto& range) { return each >= range.first && each <= range.second; });
  };
  count_work(ranges.size());
  return is_negated !=
         (has(letter) || (ignores_case && (has(to_lower(letter)) || has(to_upper(letter)))));
}

Regex::Regex(std::string_view pattern)
    : steps_(Parser(pattern, sets_).parse()), visited_in_(steps_.size() + 1) {}

bool Regex::matches_whole(std::string_view text) {
  const auto match = run(text, 0, true);
  return match && match->end == text.size();
}

void Regex::follow(Thread first, std::string_view text, size_t at, std::optional<Match>& best) {
  const auto holds =
      [&](Place place) {
        const auto before = static_cast<unsigned char>(at > 0 ? text[at - 1] : '\n');
        const auto after = static_cast<unsigned char>(at < text.size() ? text[at] : '\n');
        const bool is_edge = is_word_letter(before) != is_word_letter(after);
        return std::array{at == 0,       at == text.size(), before == '\n',
                          after == '\n', is_edge,           !is_edge}[static_cast<size_t>(place)];
      };
  for (pending_.push_back(first.step); !pending_.empty();) {
    const size_t index = pending_.back();
    pending_.pop_back();
    // Threads come in the order of their beginnings, so the first at a step is the leftmost.
    if (std::exchange(visited_in_[index], round_) == round_) continue;
    count_work(1);
    if (index == steps_.size()) {
      best = Match{first.begin, at};
      continue;
    }
    const auto [kind, operand] = steps_[index];
    using enum Step::Kind;
    if (kind == letter) threads_.push_back({index, first.begin});
    if (kind == jump || kind == fork) pending_.push_back(index + static_cast<size_t>(operand));
    if (kind == fork || (kind == place && holds(static_cast<Place>(operand))))
      pending_.push_back(index + 1);
  }
}

std::optional<Regex::Match> Regex::run(std::string_view text, size_t from, bool is_anchored) {
  std::optional<Match> best;
  threads_.clear();
  ++round_;
  for (size_t at = from;;) {
    const bool may_begin = !best && (!is_anchored || at == from);
    if (may_begin) follow({0, at}, text, at, best);
    if (at == text.size() || (threads_.empty() && (best || is_anchored))) return best;
    const char32_t letter = next_code_point(text, at);
    threads_.swap(earlier_threads_);
    threads_.clear();
    ++round_;
    for (const auto& [step, begin] : earlier_threads_) {
      if (best && begin > best->begin) break;
      if (sets_[static_cast<size_t>(steps_[step].operand)].contains(letter))
        follow({step + 1, begin}, text, at, best);
    }
  }
}

}  // namespace twinfer::engine
