// The library in media/ as JavaScript sees it. src/media/types.ts declares the same functions.
#include <emscripten/bind.h>

#include <algorithm>

#include "media/box_drawing.h"
#include "media/ctc.h"
#include "media/model_hints.h"
#include "media/picture.h"
#include "media/plane.h"
#include "media/sound.h"
#include "media/wording.h"
#include "web/embind/values.h"

namespace twinfer::web {
namespace {

// From JavaScript

template <class Convert>
auto list_from(const val& array, Convert convert) {
  std::vector<decltype(convert(array))> list;
  for (unsigned i = 0, count = array["length"].as<unsigned>(); i < count; ++i)
    list.push_back(convert(array[i]));
  return list;
}

template <class Convert>
auto optional_from(const val& value, Convert convert) {
  return value.isUndefined() ? std::nullopt : std::optional(convert(value));
}

std::string string_from(const val& value) { return value.as<std::string>(); }
std::int64_t size_from(const val& value) { return static_cast<std::int64_t>(value.as<double>()); }
int int_from(const val& value) { return value.as<int>(); }
float float_from(const val& value) { return value.as<float>(); }
std::vector<float> floats_from(const val& array) {
  return emscripten::convertJSArrayToNumberVector<float>(array);
}

template <class Enum>
std::optional<Enum> choice_from(const val& value, std::span<const char* const> names) {
  if (value.isUndefined()) return std::nullopt;
  const auto found = std::ranges::find(names, string_from(value));
  if (found == names.end())
    media::reject_options(media::in_quotes(string_from(value)) + " is not a choice");
  return static_cast<Enum>(found - names.begin());
}

ElementType type_from(const val& name) {
  using enum ElementType;
  for (const ElementType type : {float32, float64, float16, bfloat16, boolean, int8, int16, int32,
                                 int64, uint8, uint16, uint32, uint64}) {
    if (name_of(type) == string_from(name)) return type;
  }
  media::reject_contents(media::printable(string_from(name)) + " cannot hold a pixel or a sample");
}

TensorDescription description_from(const val& input) {
  const std::vector<Dimension> shape = list_from(input["shape"], [](const val& size) {
    return size.isString() ? Dimension{std::nullopt, string_from(size)}
                           : Dimension{size_from(size)};
  });
  // JavaScript's metadata cannot tell a scalar from an input of any rank.
  return {string_from(input["name"]), type_from(input["type"]),
          shape.empty() ? std::nullopt : std::optional(shape)};
}

media::Array array_from(const val& array) {
  media::Array result{string_from(array["name"]), type_from(array["type"]),
                      list_from(array["dims"], size_from), floats_from(array["values"])};
  double count = 1;
  for (const std::int64_t size : result.shape)
    count *= static_cast<double>(std::max<std::int64_t>(size, 0));
  if (count != static_cast<double>(result.values.size()))
    media::reject_contents("the values of " + result.title() + " do not fill it");
  return result;
}

media::ImageSize image_size_from(const val& size) {
  return {size_from(size["width"]), size_from(size["height"])};
}

media::Image image_from(const val& pixels) {
  media::Image image(image_size_from(pixels), 4);
  val(emscripten::typed_memory_view(image.pixels.size(), image.pixels.data()))
      .call<void>("set", pixels["data"]);
  return image;
}

/// It is one that `image_input` gave.
media::Placement placement_from(const val& placement) {
  const std::vector<std::int64_t> n = list_from(placement, size_from);
  return {{n.at(0), n.at(1)},
          {n.at(2), n.at(3)},
          {n.at(4), n.at(5), n.at(6), n.at(7)},
          {n.at(8), n.at(9), n.at(10), n.at(11)}};
}

media::Image photo_from(const val& photo) {
  media::Image image = image_from(photo["pixels"]);
  const media::ImageSize placed = placement_from(photo["placement"]).photo;
  if (placed.width != image.size.width || placed.height != image.size.height)
    media::reject_options("the placement is that of another photo");
  return image;
}

media::Range range_from(const val& range) { return {float_from(range[0]), float_from(range[1])}; }

media::ImageOptions image_options_from(const val& options) {
  const auto numbers = [&](const char* name, float usual) {
    const std::vector<float> given =
        optional_from(options[name], floats_from).value_or(std::vector<float>());
    return given.empty() ? std::vector{usual} : given;
  };
  const auto within = [&](const char* name, double least, double most) -> std::optional<double> {
    if (options[name].isUndefined()) return std::nullopt;
    const auto number = options[name].as<double>();
    if (!(number >= least && number <= most))
      media::reject_options(std::string(name) + " is out of range");
    return number;
  };
  return {optional_from(options["size"], image_size_from),
          within("crop", 1e-6, 1),
          options["letterbox"].isTrue(),
          within("pad", 0, 255),
          within("multiple", 1, 4096),
          options["bgr"].isTrue(),
          {optional_from(options["scale"], float_from).value_or(1), numbers("mean", 0),
           numbers("std", 1)}};
}

media::PictureOptions picture_options_from(const val& options) {
  return {choice_from<media::PictureKind>(options["as"], media::kPictureKindNames),
          optional_from(options["range"], range_from),
          optional_from(options["input"], image_options_from).value_or(media::ImageOptions())};
}

std::vector<std::string> labels_from(const val& options) {
  return options["labels"].isUndefined() ? std::vector<std::string>()
                                         : list_from(options["labels"], string_from);
}

media::DetectionOptions detection_options_from(const val& options) {
  media::DetectionOptions result;
  result.format = choice_from<media::BoxFormat>(options["format"], media::kBoxFormatNames)
                      .value_or(result.format);
  result.scores = choice_from<media::ScoreFunction>(options["scores"], media::kScoreFunctionNames);
  result.background = optional_from(options["background"], int_from);
  result.min_score = optional_from(options["minScore"], float_from).value_or(result.min_score);
  result.max_overlap =
      optional_from(options["maxOverlap"], float_from).value_or(result.max_overlap);
  result.has_ordered_outputs = options["ordered"].isTrue();
  result.keypoint_values =
      static_cast<size_t>(optional_from(options["keypointValues"], int_from).value_or(0));
  result.label_count = labels_from(options).size();
  return result;
}

// To JavaScript

/// A copy, outside the module's memory.
template <class Element>
val typed_array(const std::vector<Element>& elements) {
  return val(emscripten::typed_memory_view(elements.size(), elements.data())).call<val>("slice");
}

val sizes_value(const std::vector<std::int64_t>& sizes) {
  return array_of(sizes, number<std::int64_t>);
}

val array_value(const media::Array& array) {
  return object_of({{"name", val(array.name)},
                    {"type", text(name_of(array.type))},
                    {"dims", sizes_value(array.shape)},
                    {"values", typed_array(array.values)}});
}

val image_value(const media::Image& image) {
  return object_of({{"width", number(image.size.width)},
                    {"height", number(image.size.height)},
                    {"data", typed_array(media::with_channels(image, 4).pixels)}});
}

val placement_value(const media::Placement& placement) {
  const auto& [photo, input, source, target] = placement;
  return sizes_value({photo.width, photo.height, input.width, input.height, source.left, source.top,
                      source.width, source.height, target.left, target.top, target.width,
                      target.height});
}

template <class Enum>
val choice_value(std::optional<Enum> choice, std::span<const char* const> names) {
  return choice ? text(names[static_cast<size_t>(*choice)]) : val::undefined();
}

val box_value(const media::Box& box) {
  return object_of(
      {{"left", val(box.left)},
       {"top", val(box.top)},
       {"right", val(box.right)},
       {"bottom", val(box.bottom)},
       {"score", val(box.score)},
       {"class", number(box.class_index)},
       {"color", array_of(media::colour_of_class(box.class_index), number<std::uint8_t>)}});
}

// The functions

val model_hints(const val& properties) {
  return guarded([&] {
    const media::ModelHints hints = media::hints_in(list_from(properties, [](const val& pair) {
      return std::pair(string_from(pair[0]), string_from(pair[1]));
    }));
    return object_of(
        {{"sampleRate", hints.sample_rate ? val(*hints.sample_rate) : val::undefined()},
         {"labels", array_of(hints.labels, text)},
         {"keypointValues", number(hints.keypoint_values)}});
  });
}

val describe_input(const val& metadata) {
  return guarded([&] {
    const TensorDescription input = description_from(metadata);
    const std::optional<size_t> rows = media::row_axis_of(input);
    return object_of({{"isImage", val(media::is_image_input(input))},
                      {"mayBeRecording", val(media::may_be_recording_input(input))},
                      {"rowAxis", rows ? number(*rows) : val::undefined()}});
  });
}

val image_input(const val& photo, const val& input, const val& options) {
  return guarded([&] {
    const auto [array, placement] =
        media::image_input(image_from(photo), description_from(input), image_options_from(options));
    return object_of({{"array", array_value(array)}, {"placement", placement_value(placement)}});
  });
}

val recording_input(const val& samples, const val& input, const val& options) {
  return guarded([&] {
    return array_value(media::recording_input(floats_from(samples), description_from(input),
                                              image_options_from(options).normalization));
  });
}

val describe_outputs(const val& outputs, const val& placement) {
  return guarded([&] {
    const std::vector<media::Array> arrays = list_from(outputs, array_from);
    const std::optional<media::Placement> place = optional_from(placement, placement_from);
    const val each = array_of(arrays, [&](const media::Array& array) {
      return object_of({{"mayBePicture", val(media::may_be_picture(array))},
                        {"mayBeSound", val(media::may_be_sound(array))},
                        {"pictureKind", choice_value(media::evident_picture_kind(array, place),
                                                     media::kPictureKindNames)}});
    });
    const auto format = place ? media::evident_box_format(arrays, place->input) : std::nullopt;
    return object_of(
        {{"boxFormat", choice_value(format, media::kBoxFormatNames)}, {"outputs", each}});
  });
}

val detect(const val& outputs, const val& photo, const val& options) {
  return guarded([&] {
    const std::vector<media::Array> arrays = list_from(outputs, array_from);
    const media::Placement placement = placement_from(photo["placement"]);
    const media::Detections found =
        media::detect(arrays, placement, detection_options_from(options));
    const media::Image image = photo_from(photo);
    return object_of({{"boxes", array_of(found.boxes, box_value)},
                      {"pixels", image_value(options["drawsBoxes"].isTrue()
                                                 ? media::draw_boxes(image, found, placement,
                                                                     labels_from(options))
                                                 : media::draw_masks(image, found, placement))}});
  });
}

val picture(const val& output, const val& placement, const val& options) {
  return guarded([&] {
    return image_value(media::picture_of(array_from(output),
                                         optional_from(placement, placement_from),
                                         picture_options_from(options)));
  });
}

val overlay(const val& output, const val& photo, const val& options) {
  return guarded([&] {
    return image_value(media::picture_over(photo_from(photo), array_from(output),
                                           placement_from(photo["placement"]),
                                           picture_options_from(options)));
  });
}

val decode_ctc(const val& output, const val& vocabulary, const val& blank) {
  return guarded([&] {
    return array_of(media::decode_ctc(array_from(output), list_from(vocabulary, string_from),
                                      optional_from(blank, int_from)),
                    text);
  });
}

val sound(const val& output, const val& range) {
  return guarded([&] {
    const media::Sound made = media::sound_of(array_from(output), optional_from(range, range_from));
    return object_of({{"channels", number(made.channels)}, {"samples", typed_array(made.samples)}});
  });
}

EMSCRIPTEN_BINDINGS(twinfer_media) {
  emscripten::function("modelHints", &model_hints);
  emscripten::function("describeInput", &describe_input);
  emscripten::function("imageInput", &image_input);
  emscripten::function("recordingInput", &recording_input);
  emscripten::function("describeOutputs", &describe_outputs);
  emscripten::function("detect", &detect);
  emscripten::function("picture", &picture);
  emscripten::function("overlay", &overlay);
  emscripten::function("decodeCtc", &decode_ctc);
  emscripten::function("sound", &sound);
}

}  // namespace
}  // namespace twinfer::web
