// UTF-8 and letter case, the same on every target and in every locale.
#pragma once

#include <string>
#include <string_view>

namespace twinfer::engine {

/// Moves `at`, which is within the text, past it. A byte that is not UTF-8 reads as U+FFFD.
char32_t next_code_point(std::string_view text, size_t& at);
size_t count_code_points(std::string_view text);

char32_t to_lower(char32_t letter);
char32_t to_upper(char32_t letter);
/// `map` is one of those two.
std::string with_case(std::string_view text, char32_t (*map)(char32_t));

}  // namespace twinfer::engine
