#include "media/picture.h"

#include "media/plane.h"
#include "media/wording.h"

namespace twinfer::media {
namespace {

constexpr std::int64_t kMostColours = 4;

/// An output as channels of rows and columns.
struct Channels {
  const Array* array = nullptr;
  size_t count = 1;
  ImageSize size;
  bool are_last = false;

  [[nodiscard]] float at(size_t channel, size_t pixel) const {
    return array->values[are_last ? pixel * count + channel : channel * size.area() + pixel];
  }
};

/// Many classes may outnumber the rows, so the input's proportions decide before the sizes do.
bool has_channels_last(std::span<const std::int64_t, 3> sizes, ImageSize input) {
  if (sizes[0] <= kMostColours || sizes[2] <= kMostColours) return sizes[2] < sizes[0];
  const auto has_proportions = [&](std::int64_t height, std::int64_t width) {
    return 20 * std::abs(width * input.height - height * input.width) <= width * input.height;
  };
  if (has_proportions(sizes[1], sizes[2])) return false;
  return has_proportions(sizes[0], sizes[1]) || sizes[2] < sizes[0];
}

std::optional<Channels> channels_of(const Array& output,
                                    const std::optional<Placement>& placement) {
  std::vector<std::int64_t> sizes = output.shape;
  while (sizes.size() > 3 && sizes[0] == 1) sizes.erase(sizes.begin());
  if (sizes.size() == 2) sizes.insert(sizes.begin(), 1);
  if (sizes.size() != 3 || output.values.empty()) return std::nullopt;
  const Channels channels =
      has_channels_last(std::span(sizes).first<3>(), placement ? placement->input : ImageSize{1, 1})
          ? Channels{&output, static_cast<size_t>(sizes[2]), {sizes[1], sizes[0]}, true}
          : Channels{&output, static_cast<size_t>(sizes[0]), {sizes[2], sizes[1]}, false};
  if (channels.size.width < 2 || channels.size.height < 2) return std::nullopt;
  return channels;
}

/// The values that stand for black and for white in one channel of an image.
Range range_in_image(const Array& output, size_t channel, const PictureOptions& options) {
  if (options.range) return *options.range;
  if (!is_floating(output.type)) return {0, 255};
  const auto& [scale, means, deviations] = options.input.normalization;
  const float mean = means[channel % means.size()];
  const float deviation = deviations[channel % deviations.size()];
  return {-mean / deviation, (scale - mean) / deviation};
}

Image image_of(const Channels& channels, const PictureOptions& options) {
  const Array& output = *channels.array;
  if (channels.count == 2 || channels.count > kMostColours)
    reject_options(output.title() + " does not have an image's 1, 3 or 4 channels");
  Image image(channels.size, channels.count);
  size_t strays = 0;
  float brightest = 0;
  for (size_t channel = 0; channel < channels.count; ++channel) {
    const auto [black, white] = range_in_image(output, channel, options);
    const size_t place =
        options.input.bgr && channels.count >= 3 && channel < 3 ? 2 - channel : channel;
    for (size_t pixel = 0; pixel < channels.size.area(); ++pixel) {
      const float share = (channels.at(channel, pixel) - black) / (white - black);
      strays += share < -0.25F || share > 1.25F ? 1 : 0;
      brightest = std::max(brightest, share);
      image.pixels[pixel * channels.count + place] = level_of(share);
    }
  }
  const bool is_black = brightest > 0 && brightest < 1.5F / 255 && is_floating(output.type);
  if (!options.range && (strays > image.pixels.size() / 10 || is_black)) {
    reject_options(output.title() + " is not in the input's units; say which values are black " +
                   "and white, such as --range 0,255 or --range -1,1");
  }
  return image;
}

/// Each pixel's class: its own number, or its best channel.
Plane classes_of(const Channels& channels) {
  Plane plane{channels.size, std::vector<float>(channels.size.area())};
  for (size_t pixel = 0; pixel < plane.values.size(); ++pixel) {
    size_t best = 0;
    for (size_t channel = 1; channel < channels.count; ++channel) {
      if (channels.at(channel, pixel) > channels.at(best, pixel)) best = channel;
    }
    plane.values[pixel] = channels.count == 1 ? channels.at(0, pixel) : static_cast<float>(best);
  }
  return plane;
}

/// A mask or a depth map, from 0 to 1. Of a mask's two channels, the first is the background's.
Plane shares_of(const Channels& channels, PictureKind kind, std::optional<Range> range) {
  const bool is_mask = kind == PictureKind::mask;
  if (channels.count > (is_mask ? 2U : 1U)) {
    reject_options(channels.array->title() + " has too many channels for --as " +
                   kPictureKindNames[static_cast<size_t>(kind)]);
  }
  const Range found = range_of(channels.array->values);
  if (!range && !is_mask) range = found;
  if (!range && found.low >= -0.02F && found.high <= 1.02F) range = Range{0, 1};
  if (!range && !is_floating(channels.array->type)) range = Range{0, 255};
  Plane plane{channels.size, std::vector<float>(channels.size.area())};
  for (size_t pixel = 0; pixel < plane.values.size(); ++pixel) {
    const float value = channels.at(channels.count - 1, pixel);
    const float share = range ? (value - range->low) / (range->high - range->low)
                              : sigmoid(value - (channels.count == 2 ? channels.at(0, pixel) : 0));
    plane.values[pixel] = share > 0 ? std::min(share, 1.0F) : 0;
  }
  return plane;
}

/// From dark violet through red to pale yellow, ever brighter.
Colour colour_of_depth(float share) {
  constexpr std::array<Colour, 5> kStops{
      {{15, 10, 45}, {100, 25, 120}, {200, 60, 85}, {250, 150, 30}, {252, 250, 180}}};
  const float place = share * (kStops.size() - 1);
  const size_t stop = std::min(static_cast<size_t>(place), kStops.size() - 2);
  Colour colour = kStops[stop];
  blend(colour.data(), kStops[stop + 1], place - static_cast<float>(stop));
  return colour;
}

struct Reading {
  Channels channels;
  PictureKind kind;
};

Reading read_picture(const Array& output, const std::optional<Placement>& placement,
                     const PictureOptions& options) {
  const std::optional<Channels> channels = channels_of(output, placement);
  if (!channels) reject_options(output.title() + " does not have one picture's rows and columns");
  const auto kind = options.kind ? options.kind : evident_picture_kind(output, placement);
  if (!kind)
    reject_options("say what " + output.title() +
                   " holds, with --as image, mask, classes or depth");
  if (kind == PictureKind::classes && options.range)
    reject_options("--range does not apply to classes");
  return {*channels, *kind};
}

/// Paints the part of `canvas` that the model saw. A grey canvas gets the plane's own levels.
void paint(Image& canvas, const Reading& reading, const Placement& placement,
           std::optional<Range> range, float opacity) {
  const bool has_classes = reading.kind == PictureKind::classes;
  const Plane plane =
      has_classes ? classes_of(reading.channels) : shares_of(reading.channels, reading.kind, range);
  const Rectangle& seen = placement.source;
  for (std::int64_t y = seen.top; y < seen.top + seen.height; ++y) {
    for (std::int64_t x = seen.left; x < seen.left + seen.width; ++x) {
      const float value = plane.at(placement, x, y, !has_classes);
      std::uint8_t* pixel = canvas.at(x, y);
      if (canvas.channels == 1) {
        *pixel = level_of(value);
      } else if (reading.kind == PictureKind::depth) {
        blend(pixel, colour_of_depth(value), (1 + opacity) / 2);
      } else if (reading.kind == PictureKind::mask) {
        blend(pixel, colour_of_class(0), opacity * value);
      } else if (value >= 1 && value < 0x1p24F) {  // Class 0 is the background.
        blend(pixel, colour_of_class(static_cast<size_t>(value)), opacity);
      }
    }
  }
}

/// The part of a picture that shows the photo rather than margins.
Rectangle content_of(ImageSize size, const Placement& placement) {
  const auto& [left, top, width, height] = placement.target;
  const ImageSize& input = placement.input;
  return {left * size.width / input.width, top * size.height / input.height,
          std::max<std::int64_t>(width * size.width / input.width, 1),
          std::max<std::int64_t>(height * size.height / input.height, 1)};
}

}  // namespace

bool may_be_picture(const Array& output) { return channels_of(output, std::nullopt).has_value(); }

std::optional<PictureKind> evident_picture_kind(const Array& output,
                                                const std::optional<Placement>& placement) {
  const std::optional<Channels> channels = channels_of(output, placement);
  if (!channels) return std::nullopt;
  if (channels->count == 3) return PictureKind::image;
  if (channels->count > kMostColours) return PictureKind::classes;
  if (channels->count > 1) return std::nullopt;
  if (output.type == ElementType::boolean) return PictureKind::mask;
  if (output.type == ElementType::int64 || output.type == ElementType::int32)
    return PictureKind::classes;
  return std::nullopt;
}

Image picture_of(const Array& output, const std::optional<Placement>& placement,
                 const PictureOptions& options) {
  const Reading reading = read_picture(output, placement, options);
  const ImageSize size = reading.channels.size;
  const Rectangle whole{0, 0, size.width, size.height};
  if (reading.kind == PictureKind::image) {
    const Image image = image_of(reading.channels, options);
    const Rectangle part = placement ? content_of(size, *placement) : whole;
    Image content({part.width, part.height}, image.channels);
    for (std::int64_t y = 0; y < part.height; ++y)
      std::copy_n(image.at(part.left, part.top + y),
                  static_cast<size_t>(part.width) * image.channels, content.at(0, y));
    return content;
  }
  const Placement over = placement.value_or(Placement{size, size, whole, whole});
  Image canvas(over.photo, reading.kind == PictureKind::classes ? 3 : 1);
  paint(canvas, reading, over, options.range, 1);
  return canvas;
}

Image picture_over(const Image& photo, const Array& output, const Placement& placement,
                   const PictureOptions& options) {
  constexpr float kOpacity = 0.55F;
  const Reading reading = read_picture(output, placement, options);
  Image canvas = with_channels(photo, 3);
  if (reading.kind == PictureKind::image) {
    const Image image = with_channels(image_of(reading.channels, options), 3);
    resize_into(image, content_of(image.size, placement), canvas, placement.source);
  } else {
    paint(canvas, reading, placement, options.range, kOpacity);
  }
  return canvas;
}

}  // namespace twinfer::media
