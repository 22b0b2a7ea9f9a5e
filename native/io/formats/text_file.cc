#include "native/io/formats/text_file.h"

#include <filesystem>

#include "native/io/file.h"

namespace twinfer::cli {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::string_view kLittleEndianMark = "\xFF\xFE";
constexpr std::string_view kBigEndianMark = "\xFE\xFF";

}  // namespace

bool has_byte_order_mark(std::string_view bytes) {
  return bytes.starts_with(kUtf8Mark) || bytes.starts_with(kLittleEndianMark) ||
         bytes.starts_with(kBigEndianMark);
}

std::string decode_text(const std::string& bytes) try {
  if (!has_byte_order_mark(bytes)) return bytes;
  if (bytes.starts_with(kUtf8Mark)) return bytes.substr(kUtf8Mark.size());

  if (bytes.size() % 2 != 0) reject_contents("its UTF-16 text is cut short");
  const size_t high = bytes.starts_with(kBigEndianMark) ? 0 : 1;
  std::u16string units;
  for (size_t i = 2; i < bytes.size(); i += 2) {
    units += static_cast<char16_t>(static_cast<unsigned char>(bytes[i + high]) << 8 |
                                   static_cast<unsigned char>(bytes[i + 1 - high]));
  }
  // The standard library's one converter that is not deprecated.
  return std::filesystem::path(units).native();
} catch (const std::filesystem::filesystem_error&) {
  reject_contents("its text is not valid UTF-16");
}

}  // namespace twinfer::cli
