// Floats as text, without the C library, whose digits depend on the target and the locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace twinfer::engine::quant {

/// A finite number, in as few digits as `parse_decimal` needs to give it back. Such as "-0.25" or
/// "1.5e-12".
std::string to_decimal(float number);
/// Absent unless the whole text is a finite number.
std::optional<float> parse_decimal(std::string_view text);

}  // namespace twinfer::engine::quant
