#include "native/cli/run_arguments.h"

namespace twinfer::cli {
namespace {

constexpr int kLongestWindow = 1 << 26;
constexpr std::array kRawFormatNames{"s16le", "f32le",   "rgb24", "bgr24",  "rgba",
                                     "gray",  "yuv420p", "nv12",  "yuyv422"};

/// `take` gets the enumerator at the place of the name that was given.
template <class Enum>
CLI::Option* add_named(CommandOptions& add, const char* option, std::span<const char* const> names,
                       const std::string& description, const std::function<void(Enum)>& take) {
  std::string listed;
  for (const char* name : names) listed += (listed.empty() ? "" : ", ") + std::string(name);
  return add.one(option, "NAME", (description + listed).c_str(), [=](Word word) {
    const auto found = std::ranges::find(names, lower_case(word));
    require(found != names.end(), in_quotes(word) + " is not one of " + listed);
    take(static_cast<Enum>(found - names.begin()));
  });
}

/// The last is -1.
CLI::Option* add_class(CommandOptions& add, const char* option, std::optional<int>& target,
                       const char* description) {
  return add.one(option, "first|last|N", description, [&target](Word given) {
    const std::string word = lower_case(given);
    target = word == "first"  ? 0
             : word == "last" ? -1
                              : static_cast<int>(parse_count(word, 0, INT_MAX));
  });
}

CLI::Option* add_share(CommandOptions& add, const char* option, float& target,
                       const char* description) {
  return add.one(option, "X", description, [&target](Word word) {
    target = static_cast<float>(parse_number(word));
    require(target >= 0 && target <= 1, "it must be from 0 to 1");
  });
}

void add_reading(CommandOptions& add, OutputOptions& options) {
  add.heading("Reading the outputs");
  add.count("--values", options.most_values, 0, INT_MAX,
            "Print outputs of up to N elements (default: 64)");
  add.one("--from", "NAME[,NAME]", "The outputs that these options read (default: those that fit)",
          [&options](Word word) { options.from = {word}; });
  add.path("--labels", "FILE", options.labels,
           "Print the top classes, or name boxes, with these names");
  add.count("--top", options.top, 1, INT_MAX, "How many (default: 5 classes, or 300 boxes)");

  media::DetectionOptions& detection = options.detection;
  CLI::Option* boxes =
      add_named<media::BoxFormat>(add, "--boxes", media::kBoxFormatNames,
                                  "Print boxes, from: ", [&options](media::BoxFormat format) {
                                    options.detects = true;
                                    options.detection.format = format;
                                  });
  add_named<media::ScoreFunction>(
      add, "--scores", media::kScoreFunctionNames, "What makes their scores probabilities: ",
      [&detection](media::ScoreFunction function) { detection.scores = function; })
      ->needs(boxes);
  add_class(add, "--background", detection.background, "The class that means no object")
      ->needs(boxes);
  add_share(add, "--min-score", detection.min_score, "Default: 0.25")->needs(boxes);
  add_share(add, "--max-overlap", detection.max_overlap,
            "Suppress a box that overlaps a better one by more (default: 0.45)")
      ->needs(boxes);

  CLI::Option* vocabulary = add.path("--vocabulary", "FILE", options.vocabulary,
                                     "Print CTC output as text, with these tokens");
  add_class(add, "--blank", options.blank, "CTC's blank, if the vocabulary does not name it")
      ->needs(vocabulary);
}

/// Gives the options that name a file.
std::vector<CLI::Option*> add_writing(CommandOptions& add, OutputOptions& options) {
  add.heading("Writing the outputs");
  std::vector<CLI::Option*> files{
      add.path("--output-dir", "DIR", options.folder, "Write each output there as NAME.npy"),
      add.path("--png", "FILE", options.png, "Write an output as a picture"),
      add.path("--overlay", "FILE", options.overlay,
               "Write the input photo as PNG, with that picture or the boxes over it"),
      add.path("--wav", "FILE", options.wav, "Write an output as sound")};
  add_named<media::PictureKind>(add, "--as", media::kPictureKindNames,
                                "What the picture holds: ", [&options](media::PictureKind kind) {
                                  options.picture_kind = kind;
                                });
  add.one("--range", "LOW,HIGH", "The values of black and white, or the extremes of the sound",
          [&options](Word word) {
            const std::vector<float> ends = parse_numbers(word);
            require(ends.size() == 2 && ends[0] != ends[1], "it takes two different numbers");
            options.range = {ends[0], ends[1]};
          });
  return files;
}

/// Gives the options that start a stream.
std::array<CLI::Option*, 2> add_streaming(CommandOptions& add, Arguments& arguments) {
  StreamOptions& options = arguments.stream;
  add.heading("Streams, which print a line of JSON for each run");
  CLI::Option* window = add.count("--window", options.window, 1, kLongestWindow,
                                  "Run on each N samples of a recording");
  add.count("--context", options.context, 0, kLongestWindow,
            "Put the N samples before a window in front of it")
      ->needs(window);
  CLI::Option* frame = add.one("--frame", "WxH", "Run on each raw video frame of this size",
                               [&options](Word word) { options.frame = parse_image_size(word); });
  frame->excludes(window);
  add_named<RawFormat>(add, "--raw", kRawFormatNames,
                       "A stream with no header (frames are rgb24 by default): ",
                       [&options](RawFormat format) { options.raw = format; });
  add.each("--feed-back", "OUTPUT=INPUT", "Give an output to the next run; may be repeated",
           [&options](Word word) { options.feed_back.push_back(word); });
  add.each("--shape", "NAME=SIZES", "The first shape of such an input, which starts as zeros",
           [&shapes = arguments.shapes](Word word) { shapes.push_back(parse_shape(word)); });
  return {window, frame};
}

}  // namespace

void add_run(CLI::App& app, Arguments& arguments) {
  CommandOptions add(
      app, arguments, Command::run, "run", "Run a model on an input, a folder of them, or a stream",
      "  twinfer run model.onnx --input ids=ids.npy mask=mask.json --output-dir out\n"
      "  twinfer run resnet.onnx --input photos/ --labels classes.txt \\\n"
      "      --resize 224 --crop 0.875 --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225\n"
      "  twinfer run yolo.onnx --input photo.jpg --letterbox --boxes yolo --overlay found.png\n"
      "  arecord -f S16_LE -r 16000 | twinfer run vad.onnx --input - sr=16000 \\\n"
      "      --window 512 --context 64 --feed-back stateN=state\n");
  add.model()->required();
  add.inputs("A .npy, .npz, .pb or JSON file, a photo, a recording, a folder, - or a number");
  CLI::Option* trace =
      add.flag("--trace", arguments.trace, "Also print each step's fingerprint and time");
  add.quiet();
  add.image();
  add_reading(add, arguments.outputs);
  std::vector<CLI::Option*> of_one_run = add_writing(add, arguments.outputs);
  const std::array<CLI::Option*, 2> streams = add_streaming(add, arguments);
  add.session();
  of_one_run.insert(of_one_run.end(), {trace, add.planning_and_profile()->excludes(trace)});
  for (CLI::Option* stream : streams) {
    for (CLI::Option* option : of_one_run) stream->excludes(option);
  }
}

}  // namespace twinfer::cli
