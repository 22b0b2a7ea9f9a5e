// The pieces of messages. Names come from strangers' files, so none is shown as it is.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/api/twinfer.h"

namespace twinfer::media {

/// `text` on one line, with \xNN for each byte of a control character or of invalid UTF-8.
std::string printable(std::string_view text);

std::string in_quotes(std::string_view text);

/// Such as `"a", "b"`. A long list is cut short.
std::string quoted_list(std::span<const std::string> names);

/// Of ASCII letters.
std::string lower_case(std::string text);

/// Such as "1 thread" or "2 threads".
std::string counted(size_t count, const std::string& noun);

/// Such as "[1,3,224,224]".
std::string shape_text(std::span<const std::int64_t> shape);

/// Such as "[batch,3,?]", or "any" if no rank is declared.
std::string declared_shape(const TensorDescription& tensor);

/// Of UTF-8.
size_t character_count(std::string_view text);

/// Throws an Error with ErrorCode::invalid_input.
[[noreturn]] void reject_contents(const std::string& cause);
/// Throws an Error with ErrorCode::invalid_argument.
[[noreturn]] void reject_options(const std::string& cause);

}  // namespace twinfer::media
