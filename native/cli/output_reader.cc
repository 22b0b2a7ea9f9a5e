#include "native/cli/output_reader.h"

#include <filesystem>

#include "media/box_drawing.h"
#include "media/ctc.h"
#include "native/cli/output_files.h"
#include "native/io/elements.h"
#include "native/io/formats/image_file.h"
#include "native/io/formats/labels.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

constexpr int kDefaultTop = 5;

/// A name may hold commas, so the model's own names decide where each ends.
std::vector<std::string> outputs_named_in(std::string_view list, const Session& session) {
  std::vector<std::string> all;
  for (const TensorDescription& output : session.outputs()) all.push_back(output.name);
  std::vector<std::string> named;
  while (!list.empty()) {
    std::string_view longest;
    for (const std::string& name : all) {
      if (name.size() > longest.size() && (list == name || list.starts_with(name + ',')))
        longest = name;
    }
    if (longest.empty()) {
      reject_options("--from: the model has no output " +
                     in_quotes(list.substr(0, list.find(','))) + "; it has " + quoted_list(all));
    }
    named.emplace_back(longest);
    list.remove_prefix(std::min(longest.size() + 1, list.size()));
  }
  return named;
}

void require_consistent(const OutputOptions& options) {
  const bool has_picture = options.png || (options.overlay && !options.detects);
  if (options.picture_kind && !has_picture)
    reject_options("--as needs --png, or --overlay without --boxes");
  if (options.range && !has_picture && !options.wav)
    reject_options("--range needs a picture or a sound to write");
  if (!options.from.empty() && !has_picture && !options.wav && !options.detects &&
      !options.vocabulary && !options.labels && !options.top) {
    reject_options(
        "--from needs --labels, --top, --boxes, --vocabulary, --png, --overlay or --wav");
  }
  if (options.png && options.png == options.overlay)
    reject_options("--png and --overlay need different paths");
  for (const auto& path : {options.png, options.overlay}) {
    const std::string extension = extension_of(path.value_or(""));
    if (extension == ".jpg" || extension == ".jpeg" || extension == ".webp" || extension == ".bmp")
      reject_options("a picture is written as PNG, so " + in_quotes(path.value_or("")) +
                     " should end in .png");
  }
}

std::optional<media::Placement> placement_in(const RunInputs& inputs) {
  if (inputs.photo) return inputs.photo->placement;
  for (const auto& [name, tensor] : inputs.feeds) {
    if (const auto placement = media::placement_of_tensor(tensor.shape())) return placement;
  }
  return std::nullopt;
}

/// More than a batch of rows, each with its classes.
bool has_inner_rows(const media::Array& array) {
  return array.shape.size() > 2 && std::count_if(array.shape.begin() + 1, array.shape.end(),
                                                 [](std::int64_t size) { return size != 1; }) > 1;
}

OutputSummary& summary_of(const media::Array& array, Findings& findings) {
  return *std::ranges::find(findings.outputs, array.name, &OutputSummary::name);
}

}  // namespace

OutputReader::OutputReader(const Runtime& runtime, const Session& session, OutputOptions options,
                           MediaOptions inputs)
    : runtime_(runtime),
      session_(session),
      options_(std::move(options)),
      inputs_(std::move(inputs)),
      hints_(media::hints_in(session.metadata().properties)),
      labels_(options_.labels ? read_labels(*options_.labels) : std::vector<std::string>()),
      vocabulary_(options_.vocabulary ? read_vocabulary(*options_.vocabulary)
                                      : std::vector<std::string>()),
      sound_rate_(inputs_.wanted_rate()) {
  require_consistent(options_);
  if (!options_.from.empty()) options_.from = outputs_named_in(options_.from[0], session);
  media::DetectionOptions& detection = options_.detection;
  detection.has_ordered_outputs = !options_.from.empty();
  detection.keypoint_values = hints_.keypoint_values;
  if (options_.detects && labels_.empty()) labels_ = hints_.labels;
  detection.label_count = labels_.size();
  if (options_.top) detection.most_boxes = static_cast<size_t>(*options_.top);
}

void OutputReader::set_input_media(const std::set<Medium>& given) {
  if (options_.overlay && !given.contains(Medium::image))
    reject_options("--overlay needs a photo as an input");
  if (!sound_rate_ && given.contains(Medium::recording)) sound_rate_ = media::kUsualSampleRate;
  if (options_.wav && !sound_rate_)
    reject_options(
        "--wav needs --sample-rate, since the model does not say at what rate it sounds");
  // The rate may be the output's alone.
  MediaOptions of_inputs = inputs_;
  if (options_.wav) of_inputs.sample_rate.reset();
  of_inputs.require_use(given);
}

Findings OutputReader::read(const Bindings& bindings, const RunInputs& inputs,
                            const std::string& file_name) const {
  Findings findings{summarize(bindings)};
  const bool ranks = !options_.detects && (options_.labels || options_.top);
  const bool reads_numbers = ranks || options_.detects || options_.vocabulary || options_.png ||
                             options_.overlay || options_.wav;
  const Arrays arrays = reads_numbers ? chosen_arrays(bindings) : Arrays();
  const std::optional<media::Placement> placement = placement_in(inputs);
  if (ranks) rank(bindings, arrays, placement, findings);
  if (options_.vocabulary) transcribe(arrays, findings);
  media::Detections detections;
  if (options_.detects) {
    detections = media::detect(arrays, placement, options_.detection);
    findings.boxes = label(detections);
  }

  OutputFiles files;
  const auto add = [&](const std::string& path, const char* extension, const std::string& bytes) {
    if (!file_name.empty()) create_folder(path);
    findings.files.push_back(
        file_name.empty() ? path
                          : (std::filesystem::path(path) / (file_name + extension)).native());
    files.add(findings.files.back(), bytes);
  };
  const media::PictureOptions picture{options_.picture_kind, options_.range, inputs_};
  const auto pictured = [&]() -> const media::Array& {
    return only_fitting(arrays, media::may_be_picture, "a picture");
  };
  if (options_.png)
    add(*options_.png, ".png", encode_png(media::picture_of(pictured(), placement, picture)));
  if (options_.overlay) {
    if (!inputs.photo) reject_contents("--overlay needs a photo as an input");
    const auto& [photo, place] = *inputs.photo;
    add(*options_.overlay, ".png",
        encode_png(options_.detects ? media::draw_boxes(photo, detections, place, labels_)
                                    : media::picture_over(photo, pictured(), place, picture)));
  }
  if (options_.wav) {
    const media::Sound sound =
        media::sound_of(only_fitting(arrays, media::may_be_sound, "a sound"), options_.range);
    add(*options_.wav, ".wav", encode_wav(sound, sound_rate_.value()));
  }
  if (options_.folder) {
    const std::filesystem::path folder = *options_.folder;
    files.add_tensors(file_name.empty() ? folder : folder / file_name, bindings, findings.outputs);
  }
  files.publish();
  return findings;
}

std::vector<OutputSummary> OutputReader::summarize(const Bindings& bindings) const {
  std::vector<OutputSummary> outputs;
  for (const TensorDescription& output : session_.outputs()) {
    const Tensor tensor = bindings.get(output.name);
    OutputSummary& summary =
        outputs.emplace_back(OutputSummary{output.name,
                                           tensor.type(),
                                           {tensor.shape().begin(), tensor.shape().end()},
                                           fingerprint(tensor)});
    double elements = 1;
    for (const std::int64_t size : tensor.shape()) elements *= static_cast<double>(size);
    if (elements <= options_.most_values) summary.values = values_in(runtime_, tensor);
  }
  return outputs;
}

OutputReader::Arrays OutputReader::chosen_arrays(const Bindings& bindings) const {
  std::vector<std::string> names = options_.from;
  if (names.empty()) {
    for (const TensorDescription& output : session_.outputs()) {
      if (holds_numbers(output.type)) names.push_back(output.name);
    }
  }
  Arrays arrays;
  for (const std::string& name : names)
    arrays.push_back(numbers_of(runtime_, name, bindings.get(name)));
  return arrays;
}

void OutputReader::rank(const Bindings& bindings, const Arrays& arrays,
                        const std::optional<media::Placement>& placement,
                        Findings& findings) const {
  const auto format =
      placement ? media::evident_box_format(arrays, placement->input) : std::nullopt;
  const std::string advice = format ? std::string("; for a detector's boxes, give --boxes ") +
                                          media::kBoxFormatNames[static_cast<size_t>(*format)]
                                    : "";
  std::string shapes;
  const media::Array* unclear = nullptr;
  for (const media::Array& array : arrays) {
    shapes += (shapes.empty() ? "" : ", ") + shape_text(array.shape);
    const Tensor tensor = bindings.get(array.name);
    const size_t classes = class_count(tensor);
    if (labels_.empty() ? classes < 2 : classes != labels_.size()) continue;
    if (labels_.empty() && options_.from.empty() && (format || has_inner_rows(array))) {
      if (!unclear) unclear = &array;
      continue;
    }
    const bool has_own_labels = labels_.empty() && hints_.labels.size() == classes;
    summary_of(array, findings).top =
        rank_classes(runtime_, tensor, has_own_labels ? hints_.labels : labels_,
                     static_cast<size_t>(options_.top.value_or(kDefaultTop)));
    return;
  }
  if (unclear) {
    reject_options(unclear->title() + " may not hold classes" +
                   (format ? advice : "; say what it holds with --boxes, --vocabulary or --png") +
                   ", or name it with --from to rank its last axis");
  }
  const std::string classes = labels_.empty()
                                  ? "each of several classes"
                                  : "each of the " + counted(labels_.size(), "label") + " in " +
                                        in_quotes(options_.labels.value_or(""));
  reject_contents("no output has a score for " + classes + "; their shapes are " + shapes + advice);
}

void OutputReader::transcribe(const Arrays& arrays, Findings& findings) const {
  const auto found = std::ranges::find_if(arrays, [&](const media::Array& array) {
    return media::fits_vocabulary(array, vocabulary_.size());
  });
  if (found == arrays.end()) {
    reject_contents(
        "no output has a score for each of the " + counted(vocabulary_.size(), "token") + " in " +
        in_quotes(options_.vocabulary.value_or("")) + "; they are " + media::list_of(arrays));
  }
  summary_of(*found, findings).text = media::decode_ctc(*found, vocabulary_, options_.blank);
}

std::vector<LabelledBox> OutputReader::label(const media::Detections& detections) const {
  std::vector<LabelledBox> boxes;
  boxes.reserve(detections.boxes.size());
  for (const media::Box& box : detections.boxes)
    boxes.push_back({box, box.class_index < labels_.size() ? std::optional(labels_[box.class_index])
                                                           : std::nullopt});
  return boxes;
}

const media::Array& OutputReader::only_fitting(const Arrays& arrays,
                                               bool (*fits)(const media::Array&),
                                               const char* what) const {
  const auto count = std::ranges::count_if(arrays, fits);
  if (count == 0)
    reject_options(std::string("no output has the shape of ") + what + "; they are " +
                   media::list_of(arrays));
  if (count > 1 && options_.from.empty())
    reject_options(std::string("say which output is ") + what + ", with --from; they are " +
                   media::list_of(arrays));
  return *std::ranges::find_if(arrays, fits);
}

}  // namespace twinfer::cli
