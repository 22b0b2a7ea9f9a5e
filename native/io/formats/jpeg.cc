#include <array>
#include <cstdio>
#include <cstdlib>

// These need <cstdio>, and the second needs the first.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "native/io/file.h"
#include "native/io/formats/exif.h"
#include "native/io/formats/image_file.h"

namespace twinfer::cli {
namespace {

/// Each scan goes over the whole image, however few its bytes. Encoders write about ten.
constexpr int kMostScans = 100;
constexpr int kExifMarker = JPEG_APP0 + 1;

[[noreturn]] void reject_jpeg(j_common_ptr decoder) {
  std::array<char, JMSG_LENGTH_MAX> cause{};
  decoder->err->format_message(decoder, cause.data());
  reject_contents(std::string("the JPEG image cannot be decoded: ") + cause.data());
}

/// The library warns of damage, and makes up the pixels. These few leave them whole: webcams pad
/// their frames, and some phones misnumber a scan.
void judge_message(j_common_ptr decoder, int level) {
  const int code = decoder->err->msg_code;
  if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
      code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL) {
    reject_jpeg(decoder);
  }
}

void limit_scans(j_common_ptr decoder) {
  if (reinterpret_cast<j_decompress_ptr>(decoder)->input_scan_number <= kMostScans) return;
  throw Error(ErrorCode::limit_exceeded,
              "a JPEG image may have at most " + std::to_string(kMostScans) + " scans");
}

/// As Adobe's programs store it, where 0 is full ink.
void convert_from_cmyk(media::Image& image) {
  for (size_t at = 0; at < image.pixels.size(); at += 4) {
    std::uint8_t* pixel = &image.pixels[at];
    for (size_t i = 0; i < 3; ++i)
      pixel[i] = static_cast<std::uint8_t>((pixel[i] * pixel[3] + 127) / 255);
    pixel[3] = 255;
  }
}

std::string_view exif_of(const jpeg_decompress_struct& decoder) {
  for (jpeg_saved_marker_ptr marker = decoder.marker_list; marker; marker = marker->next) {
    const std::string_view contents(reinterpret_cast<const char*>(marker->data),
                                    marker->data_length);
    if (contents.starts_with(kExifHeader)) return contents;
  }
  return {};
}

}  // namespace

media::Image decode_jpeg(std::string_view bytes) {
  // Where a file's coefficients overflow, each CPU's vector code gives pixels of its own. The
  // library has no other switch for it.
  setenv("JSIMD_FORCENONE", "1", 1);
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{.progress_monitor = limit_scans};
  jpeg_decompress_struct decoder{};
  decoder.err = jpeg_std_error(&errors);
  errors.error_exit = reject_jpeg;
  errors.emit_message = judge_message;
  const std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> owner(
      &decoder, jpeg_destroy_decompress);
  jpeg_create_decompress(&decoder);
  decoder.progress = &progress;
  jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_save_markers(&decoder, kExifMarker, 0xFFFF);
  jpeg_read_header(&decoder, TRUE);

  media::Image image({decoder.image_width, decoder.image_height}, 4);
  const bool is_cmyk = decoder.out_color_space == JCS_CMYK;
  if (!is_cmyk) decoder.out_color_space = JCS_EXT_RGBA;
  decoder.dct_method = JDCT_ISLOW;
  jpeg_start_decompress(&decoder);
  while (decoder.output_scanline < decoder.output_height) {
    JSAMPROW row = image.at(0, decoder.output_scanline);
    jpeg_read_scanlines(&decoder, &row, 1);
  }
  if (is_cmyk) convert_from_cmyk(image);
  return turned_upright(std::move(image), exif_of(decoder));
}

}  // namespace twinfer::cli
