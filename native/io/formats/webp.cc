#include <webp/demux.h>

#include <algorithm>

#include "native/io/file.h"
#include "native/io/formats/exif.h"
#include "native/io/formats/image_file.h"

namespace twinfer::cli {

media::Image decode_webp(std::string_view bytes) {
  const auto require_whole = [](bool is_whole) {
    if (!is_whole) reject_contents("the WebP image cannot be decoded: it is damaged or cut short");
  };
  const WebPData data{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  int width = 0;
  int height = 0;
  require_whole(WebPGetInfo(data.bytes, data.size, &width, &height) != 0);
  media::Image image({width, height}, 4);

  // It takes a still image as an animation of one frame.
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo canvas{};
  std::uint8_t* pixels = nullptr;
  int timestamp = 0;
  require_whole(decoder && WebPAnimDecoderGetInfo(decoder.get(), &canvas) != 0 &&
                canvas.canvas_width == image.size.width &&
                canvas.canvas_height == image.size.height &&
                WebPAnimDecoderGetNext(decoder.get(), &pixels, &timestamp) != 0);
  std::copy_n(pixels, image.pixels.size(), image.pixels.begin());

  WebPChunkIterator exif{};
  WebPDemuxGetChunk(WebPAnimDecoderGetDemuxer(decoder.get()), "EXIF", 1, &exif);
  return turned_upright(std::move(image),
                        {reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size});
}

}  // namespace twinfer::cli
