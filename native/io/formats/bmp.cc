// Wuffs, whose compiler proves that no read or write is out of bounds.
#define WUFFS_IMPLEMENTATION
#define WUFFS_CONFIG__STATIC_FUNCTIONS
#define WUFFS_CONFIG__AVOID_CPU_ARCH
#define WUFFS_CONFIG__MODULES
#define WUFFS_CONFIG__MODULE__BASE__CORE
#define WUFFS_CONFIG__MODULE__BASE__INTERFACES
#define WUFFS_CONFIG__MODULE__BASE__PIXCONV
#define WUFFS_CONFIG__MODULE__BMP
#define WUFFS_CONFIG__DST_PIXEL_FORMAT__ENABLE_ALLOWLIST
#define WUFFS_CONFIG__DST_PIXEL_FORMAT__ALLOW_RGBA_NONPREMUL
#include <wuffs-unsupported-snapshot.c>  // NOLINT(bugprone-suspicious-include)

#include "native/io/file.h"
#include "native/io/formats/image_file.h"

namespace twinfer::cli {
namespace {

void require_success(const wuffs_base__status& status) {
  if (status.is_ok()) return;
  reject_contents(std::string("the BMP image cannot be decoded: ") + status.message());
}

}  // namespace

media::Image decode_bmp(std::string_view bytes) {
  const auto decoder = wuffs_bmp__decoder::alloc();
  if (!decoder) throw std::bad_alloc();
  // It only reads them.
  wuffs_base__io_buffer source = wuffs_base__ptr_u8__reader(
      reinterpret_cast<std::uint8_t*>(const_cast<char*>(bytes.data())), bytes.size(), true);
  wuffs_base__image_config header{};
  require_success(decoder->decode_image_config(&header, &source));

  wuffs_base__pixel_config& format = header.pixcfg;
  media::Image image({format.width(), format.height()}, 4);
  format.set(WUFFS_BASE__PIXEL_FORMAT__RGBA_NONPREMUL, WUFFS_BASE__PIXEL_SUBSAMPLING__NONE,
             format.width(), format.height());
  wuffs_base__pixel_buffer pixels{};
  require_success(pixels.set_from_slice(&format, {image.pixels.data(), image.pixels.size()}));
  require_success(
      decoder->decode_frame(&pixels, &source, WUFFS_BASE__PIXEL_BLEND__SRC, {}, nullptr));
  return image;
}

}  // namespace twinfer::cli
