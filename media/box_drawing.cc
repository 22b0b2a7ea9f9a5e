#include "media/box_drawing.h"

#include <stb_easy_font.h>

#include <ranges>

#include "media/plane.h"

namespace twinfer::media {
namespace {

void fill(Image& image, Rectangle area, Colour colour) {
  const std::int64_t right = std::min(area.left + area.width, image.size.width);
  const std::int64_t bottom = std::min(area.top + area.height, image.size.height);
  for (std::int64_t y = std::max<std::int64_t>(area.top, 0); y < bottom; ++y) {
    for (std::int64_t x = std::max<std::int64_t>(area.left, 0); x < right; ++x)
      std::ranges::copy(colour, image.at(x, y));
  }
}

Rectangle pixels_of(const Box& box) {
  const std::int64_t left = std::llround(box.left);
  const std::int64_t top = std::llround(box.top);
  return {left, top, std::llround(box.right) - left, std::llround(box.bottom) - top};
}

/// The mask is where the weighted sum of the prototypes is positive, within the box.
void draw_mask(Image& image, const Box& box, const Array& prototypes, const Placement& placement) {
  Plane logits{{prototypes.shape[3], prototypes.shape[2]}};
  const size_t area = logits.size.area();
  logits.values.resize(area);
  for (size_t i = 0; i < box.mask_weights.size(); ++i) {
    for (size_t pixel = 0; pixel < area; ++pixel)
      logits.values[pixel] += box.mask_weights[i] * prototypes.values[i * area + pixel];
  }
  const auto [left, top, width, height] = pixels_of(box);
  for (std::int64_t y = top; y < top + height; ++y) {
    for (std::int64_t x = left; x < left + width; ++x) {
      if (logits.at(placement, x, y, true) > 0)
        blend(image.at(x, y), colour_of_class(box.class_index), 0.5F);
    }
  }
}

std::string caption_of(const Box& box, std::span<const std::string> labels) {
  constexpr size_t kLongestLabel = 32;
  std::string name =
      box.class_index < labels.size() ? labels[box.class_index].substr(0, kLongestLabel) : "";
  if (name.empty() ||
      !std::ranges::all_of(name, [](char letter) { return letter >= ' ' && letter <= '~'; }))
    name = "#" + std::to_string(box.class_index);
  return name + " " + std::to_string(std::lround(100 * std::clamp(box.score, 0.0F, 1.0F))) + "%";
}

/// On a tab above the box, or inside it at the photo's edge. `zoom` is the side of a font's pixel.
void draw_caption(Image& image, std::string text, Rectangle box, Colour colour, std::int64_t zoom) {
  struct Vertex {
    float x, y, z;
    std::uint32_t colour;
  };
  constexpr size_t kMostStrokesPerLetter = 16;
  const std::int64_t width = (stb_easy_font_width(text.data()) + 3) * zoom;
  const std::int64_t height = 12 * zoom;
  const std::int64_t left = std::max<std::int64_t>(std::min(box.left, image.size.width - width), 0);
  const std::int64_t top = box.top >= height ? box.top - height : box.top;
  fill(image, {left, top, width, height}, colour);

  std::vector<std::array<Vertex, 4>> strokes(kMostStrokesPerLetter * text.size());
  strokes.resize(
      static_cast<size_t>(stb_easy_font_print(2, 2, text.data(), nullptr, strokes.data(),
                                              static_cast<int>(std::span(strokes).size_bytes()))));
  const auto zoomed = [&](float length) { return static_cast<std::int64_t>(length) * zoom; };
  for (const auto& [first, second, third, fourth] : strokes) {
    fill(image,
         {left + zoomed(first.x), top + zoomed(first.y), zoomed(third.x - first.x),
          zoomed(third.y - first.y)},
         {255, 255, 255});
  }
}

}  // namespace

Image draw_masks(const Image& photo, const Detections& detections, const Placement& placement) {
  Image image = with_channels(photo, 3);
  for (const Box& box : detections.boxes) {
    if (detections.prototypes) draw_mask(image, box, *detections.prototypes, placement);
  }
  return image;
}

Image draw_boxes(const Image& photo, const Detections& detections, const Placement& placement,
                 std::span<const std::string> labels) {
  Image image = draw_masks(photo, detections, placement);
  const std::int64_t zoom = 1 + std::max(image.size.width, image.size.height) / 500;
  // The best is drawn last, and so is never covered.
  for (const Box& box : std::views::reverse(detections.boxes)) {
    const Rectangle frame = pixels_of(box);
    const auto [left, top, width, height] = frame;
    const Colour colour = colour_of_class(box.class_index);
    const std::int64_t line = zoom + 1;
    fill(image, {left, top, width, line}, colour);
    fill(image, {left, top + height - line, width, line}, colour);
    fill(image, {left, top, line, height}, colour);
    fill(image, {left + width - line, top, line, height}, colour);
    draw_caption(image, caption_of(box, labels), frame, colour, zoom);
  }
  return image;
}

}  // namespace twinfer::media
