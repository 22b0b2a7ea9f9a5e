// The values that options take. Each of these throws an Error that quotes the word.
#pragma once

#include "media/image.h"
#include "native/cli/made_up_inputs.h"

namespace twinfer::cli {

/// Decimal digits, for a number within these bounds.
std::int64_t parse_count(std::string_view word, std::int64_t least, std::int64_t most);
/// Any number that float32 can hold.
double parse_number(std::string_view word);
/// A number of units, as a count of the parts that a unit has so many of. Only 0 gives 0.
std::int64_t parse_limit(std::string_view word, double parts);
/// With commas between.
std::vector<float> parse_numbers(std::string_view word);
/// WIDTHxHEIGHT, or one size for a square.
media::ImageSize parse_image_size(std::string_view word);
/// [NAME=]SIZES, with "," or "x" between the sizes, and perhaps brackets around them.
ShapeChoice parse_shape(std::string_view word);

std::vector<std::string> split(std::string_view word, std::string_view separators);

}  // namespace twinfer::cli
