#include "native/io/formats/file_format.h"

#include <algorithm>
#include <array>

namespace twinfer::cli {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view bytes;  // "?" is any byte.
  FileFormat format;
};

/// The first that matches holds.
constexpr auto kSignatures = std::to_array<Signature>({
    {"\x89PNG", {"PNG", Medium::image, true}},
    {"\xFF\xD8", {"JPEG", Medium::image, true}},
    {"RIFF????WEBP", {"WebP", Medium::image, true}},
    {"BM??????????\0\0?\0"sv, {"BMP", Medium::image, true}},
    {"RIFF????WAVE", {"WAV", Medium::recording, true}},
    {"RIFX????WAVE", {"WAV", Medium::recording, true}},
    {"RF64????WAVE", {"WAV", Medium::recording, true}},
    {"fLaC", {"FLAC", Medium::recording, true}},
    {"????ftyphei", {"HEIC", Medium::image}},
    {"????ftyphev", {"HEIC", Medium::image}},
    {"????ftypmif1", {"HEIF", Medium::image}},
    {"????ftypmsf1", {"HEIF", Medium::image}},
    {"????ftypavi", {"AVIF", Medium::image}},
    {"????ftypcrx", {"Canon raw", Medium::image}},
    {"????ftypM4A", {"M4A", Medium::recording}},
    {"????ftypqt", {"QuickTime", Medium::video}},
    {"????ftyp", {"MP4", Medium::video}},
    {"GIF8", {"GIF", Medium::image}},
    {"II*\0"sv, {"TIFF", Medium::image}},
    {"MM\0*"sv, {"TIFF", Medium::image}},
    {"\xFF\x0A", {"JPEG XL", Medium::image}},
    {"????JXL ", {"JPEG XL", Medium::image}},
    {"????jP  ", {"JPEG 2000", Medium::image}},
    {"8BPS", {"Photoshop", Medium::image}},
    {"qoif", {"QOI", Medium::image}},
    {"v/1\x01", {"OpenEXR", Medium::image}},
    {"P5\n", {"PGM", Medium::image}},
    {"P6\n", {"PPM", Medium::image}},
    {"<svg", {"SVG", Medium::image}},
    {"ID3", {"MP3 (or other sound after an ID3 tag)", Medium::recording}},
    {"\xFF\xFB", {"MP3", Medium::recording}},
    {"\xFF\xF3", {"MP3", Medium::recording}},
    {"\xFF\xE3", {"MP3", Medium::recording}},
    {"\xFF\xF1", {"AAC", Medium::recording}},
    {"\xFF\xF9", {"AAC", Medium::recording}},
    {"OggS", {"Ogg", Medium::recording}},
    {"FORM????AIF", {"AIFF", Medium::recording}},
    {"caff", {"CAF", Medium::recording}},
    {".snd", {"AU", Medium::recording}},
    {"#!AMR", {"AMR", Medium::recording}},
    {"NIST_1A", {"NIST SPHERE", Medium::recording}},
    {"RIFF????AVI ", {"AVI", Medium::video}},
    {"\x1A\x45\xDF\xA3", {"WebM or Matroska", Medium::video}},
    {"YUV4MPEG2", {"Y4M", Medium::video}},
    {"%PDF", {"PDF", Medium::document}},
});

}  // namespace

std::optional<FileFormat> format_of(std::string_view start) {
  const auto matches = [](char wanted, char found) { return wanted == '?' || wanted == found; };
  for (const auto& [bytes, format] : kSignatures) {
    if (std::ranges::equal(bytes, start.substr(0, bytes.size()), matches)) return format;
  }
  return std::nullopt;
}

std::string refusal_of(const FileFormat& format) {
  return "it is " + std::string(format.name) + ", which twinfer does not read; " +
         (format.medium == Medium::recording ? "convert it to WAV or FLAC"
          : format.medium == Medium::video   ? "pipe raw frames to --frame"
                                             : "convert it to PNG, JPEG, WebP or BMP");
}

}  // namespace twinfer::cli
