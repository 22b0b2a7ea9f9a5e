#pragma once

#include <string>

namespace twinfer::cli {

/// A text file's bytes as UTF-8 with no byte order mark. Windows also saves UTF-16, with a mark.
std::string decode_text(const std::string& bytes);

bool has_byte_order_mark(std::string_view bytes);

}  // namespace twinfer::cli
