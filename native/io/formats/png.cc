#include <png.h>

#include <cstring>

#include "native/io/file.h"
#include "native/io/formats/exif.h"
#include "native/io/formats/image_file.h"

namespace twinfer::cli {
namespace {

[[noreturn]] void reject_png(png_structp, const char* cause) {
  reject_contents(std::string("the PNG image cannot be decoded: ") + cause);
}

/// libpng only warns of a wrong checksum after the last row. Its other warnings are of metadata.
void judge_png_warning(png_structp png, const char* cause) {
  if (std::strstr(cause, "incorrect data check") || std::strstr(cause, "tRNS: CRC"))
    reject_png(png, cause);
}

void read_png_bytes(png_structp png, png_bytep to, size_t count) {
  std::string_view& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) reject_png(png, "it is cut short");
  std::memcpy(to, rest.data(), count);
  rest.remove_prefix(count);
}

struct PngReader {
  PngReader() = default;
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, reject_png, judge_png_warning);
  png_infop info = png_create_info_struct(png);
};

}  // namespace

media::Image decode_png(std::string_view bytes) {
  const PngReader reader;
  png_structp png = reader.png;
  if (!reader.info) throw std::bad_alloc();
  png_set_read_fn(png, &bytes, read_png_bytes);
  // Of the chunks that hold no pixels, only EXIF data is parsed.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                              reinterpret_cast<png_const_bytep>("eXIf"), 1);
  png_read_info(png, reader.info);
  media::Image image(
      {png_get_image_width(png, reader.info), png_get_image_height(png, reader.info)}, 4);

  png_set_expand(png);
  png_set_strip_16(png);
  png_set_gray_to_rgb(png);
  png_set_add_alpha(png, 255, PNG_FILLER_AFTER);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, reader.info);
  for (int pass = 0; pass < passes; ++pass) {
    for (std::int64_t y = 0; y < image.size.height; ++y) png_read_row(png, image.at(0, y), nullptr);
  }
  png_read_end(png, reader.info);

  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  png_get_eXIf_1(png, reader.info, &size, &exif);
  return turned_upright(std::move(image), {reinterpret_cast<const char*>(exif), size});
}

std::string encode_png(const media::Image& image) {
  png_image header{};
  header.version = PNG_IMAGE_VERSION;
  header.width = static_cast<png_uint_32>(image.size.width);
  header.height = static_cast<png_uint_32>(image.size.height);
  header.format = image.channels == 1   ? PNG_FORMAT_GRAY
                  : image.channels == 3 ? PNG_FORMAT_RGB
                                        : PNG_FORMAT_RGBA;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&header, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) ==
      0)
    throw std::bad_alloc();
  bytes.resize(size);
  return bytes;
}

}  // namespace twinfer::cli
