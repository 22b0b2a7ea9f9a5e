// Regular expressions in RE2's syntax, but for its Unicode classes. As in RE2, every way to match
// is followed at once, so a search takes time linear in the text.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace twinfer::engine {

class Regex {
 public:
  struct Match {
    size_t begin;
    size_t end;
  };

  /// Throws if the pattern is wrong, too large or not supported.
  explicit Regex(std::string_view pattern);

  /// The leftmost match from `from` on, and the longest of those.
  std::optional<Match> search(std::string_view text, size_t from) { return run(text, from, false); }
  bool matches_whole(std::string_view text);

 private:
  class Parser;

  enum class Place : uint8_t {
    text_start,
    text_end,
    line_start,
    line_end,
    word_edge,
    no_word_edge
  };

  struct LetterSet {
    [[nodiscard]] bool contains(char32_t letter) const;

    std::vector<std::pair<char32_t, char32_t>> ranges;
    bool is_negated = false;
    bool ignores_case = false;
  };

  struct Step {
    enum class Kind : uint8_t { letter, place, jump, fork };

    Kind kind;
    /// A set's index, a Place, or how far to go. A fork also goes on to the next step.
    int32_t operand;
  };

  /// One way to match that is still alive.
  struct Thread {
    size_t step;
    size_t begin;
  };

  std::optional<Match> run(std::string_view text, size_t from, bool is_anchored);
  /// Adds the threads that `first` leads to without taking a letter.
  void follow(Thread first, std::string_view text, size_t at, std::optional<Match>& best);

  std::vector<LetterSet> sets_;
  std::vector<Step> steps_;  // Passing the last is a match.
  // Working space.
  std::vector<Thread> threads_;
  std::vector<Thread> earlier_threads_;
  std::vector<size_t> pending_;
  std::vector<uint64_t> visited_in_;
  uint64_t round_ = 0;
};

}  // namespace twinfer::engine
