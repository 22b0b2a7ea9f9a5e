#include "native/cli/stream.h"

#include <filesystem>

#include "native/cli/reports/reports.h"
#include "native/io/elements.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

/// One run's share of a stream.
struct Piece {
  FileInput input;
  std::optional<std::pair<double, double>> seconds;
};

/// Empty at the end.
using NextPiece = std::function<std::optional<Piece>()>;

bool is_sound(RawFormat format) { return format == RawFormat::s16le || format == RawFormat::f32le; }

std::unique_ptr<SoundDecoder> open_sound_stream(const std::shared_ptr<File>& file,
                                                std::optional<RawFormat> raw, int rate) {
  if (raw && !is_sound(*raw)) reject_options("with --window, --raw is s16le or f32le");
  if (file->peek(1).empty()) reject_contents("the stream is empty");
  if (raw) {
    // A raw sound may begin with any bytes, but not by chance with the twelve of a header.
    const std::optional<FileFormat> format = format_of(file->peek(kSignatureBytes));
    if (format && format->name == "WAV") reject_options("it has a WAV header, so leave out --raw");
    return open_raw_sound(file, raw == RawFormat::f32le, rate);
  }
  std::unique_ptr<SoundDecoder> decoder = open_sound(file);
  if (!decoder)
    reject_options(
        "it has no WAV or FLAC header; for bare samples, give --raw s16le or --raw f32le");
  return decoder;
}

NextPiece windows_of(const Runtime& runtime, const std::shared_ptr<File>& file,
                     const TensorDescription& wanted, const StreamOptions& stream,
                     const MediaOptions& options) {
  const auto recording = std::make_shared<Recording>(
      open_sound_stream(file, stream.raw, options.wanted_rate().value_or(media::kUsualSampleRate)),
      options.wanted_rate());
  const auto window = static_cast<size_t>(stream.window.value());
  const auto context = static_cast<size_t>(stream.context);
  return [=, held = std::vector<float>(context + window),
          start = size_t{0}]() mutable -> std::optional<Piece> {
    const std::vector<float> fresh = recording->read(window);
    if (fresh.empty()) return std::nullopt;
    held.erase(held.begin(), held.begin() + static_cast<ptrdiff_t>(window));
    held.insert(held.end(), fresh.begin(), fresh.end());
    held.resize(context + window);
    const media::Array array = media::recording_input(held, wanted, options.normalization);
    if (array.values.size() != held.size()) {
      reject_options("--window and --context give " + counted(held.size(), "sample") +
                     ", but the input is " + declared_shape(wanted));
    }
    const auto seconds = [&](size_t sample) {
      return static_cast<double>(sample) / recording->rate();
    };
    start += fresh.size();
    return Piece{{tensor_of(runtime, array)},
                 std::pair(seconds(start - fresh.size()), seconds(start))};
  };
}

NextPiece frames_of(const Runtime& runtime, const std::shared_ptr<File>& file,
                    const TensorDescription& wanted, const StreamOptions& stream,
                    const MediaOptions& options) {
  const RawFormat format = stream.raw.value_or(RawFormat::rgb24);
  if (is_sound(format)) reject_options("with --frame, --raw is a format of pixels");
  const media::ImageSize size = stream.frame.value();
  media::require_modest(size);
  if (file->peek(1).empty()) reject_contents("the stream is empty");
  // Pixels may begin like a short signature by chance, so it takes --raw to say that they do.
  if (const auto found = format_of(file->peek(kSignatureBytes)); found && !stream.raw)
    reject_options("it begins like " + std::string(found->name) +
                   "; if it does hold raw frames, give --raw");
  return [=]() -> std::optional<Piece> {
    const size_t length = frame_bytes(format, size);
    const std::string bytes = file->read(length);
    if (bytes.empty()) return std::nullopt;
    if (bytes.size() < length) {
      reject_contents("it ends " + counted(bytes.size(), "byte") + " into a frame of " +
                      std::to_string(length) + "; check --frame and --raw");
    }
    return Piece{input_from_photo(runtime, decode_frame(bytes, format, size), wanted, options)};
  };
}

struct State {
  std::string output;
  TensorDescription input;
};

/// Names may hold "=", so the model's own decide where the first ends.
State parse_state(const std::string& word, const Session& session) {
  const std::vector<TensorDescription> inputs = session.inputs();
  std::vector<std::string> output_names;
  for (const TensorDescription& output : session.outputs()) {
    output_names.push_back(output.name);
    if (!word.starts_with(output.name + '=')) continue;
    const auto input =
        std::ranges::find(inputs, word.substr(output.name.size() + 1), &TensorDescription::name);
    if (input != inputs.end()) return {output.name, *input};
  }
  std::vector<std::string> input_names(inputs.size());
  std::ranges::transform(inputs, input_names.begin(), &TensorDescription::name);
  reject_options("--feed-back: " + in_quotes(word) + " is not OUTPUT=INPUT; the outputs are " +
                 quoted_list(output_names) + ", and the inputs " + quoted_list(input_names));
}

/// Removes it from `files`: standard input, or else the only recording, or else the only file.
InputFile take_streamed(std::vector<InputFile>& files, Medium medium) {
  using Test = std::function<bool(const InputFile&)>;
  const auto exists = [](const InputFile& file) {
    std::error_code ignored;
    return std::filesystem::exists(file.path, ignored);
  };
  const auto holds_no_tensors = [&](const InputFile& file) {
    const std::string extension = extension_of(file.path);
    return exists(file) && extension != ".npy" && extension != ".npz" && extension != ".pb" &&
           extension != ".json";
  };
  for (const Test& test :
       {Test([](const InputFile& file) { return file.path == "-"; }), Test(holds_no_tensors),
        Test([](const InputFile& file) { return !file.name; })}) {
    if (std::ranges::count_if(files, test) != 1) continue;
    const auto found = std::ranges::find_if(files, test);
    InputFile streamed = std::move(*found);
    files.erase(found);
    return streamed;
  }
  reject_options(std::string("a stream needs one --input that is - or ") +
                 (medium == Medium::recording ? "a recording" : "a file of raw frames"));
}

}  // namespace

void run_stream(const Runtime& runtime, const Session& session, const Arguments& arguments,
                const InputReader& reader, OutputReader& outputs) {
  const StreamOptions& stream = arguments.stream;
  const Medium medium = stream.window ? Medium::recording : Medium::image;
  std::vector<InputFile> files = reader.parse(arguments.inputs);
  const InputFile streamed = take_streamed(files, medium);
  Feeds feeds = reader.read(files);
  std::set<Medium> given = reader.media_read();
  given.insert(medium);
  outputs.set_input_media(given);

  std::vector<State> states;
  std::vector<TensorDescription> unset;
  for (const std::string& word : stream.feed_back) {
    const State state = parse_state(word, session);
    const auto is_same = [&](const State& other) { return other.input.name == state.input.name; };
    if (std::ranges::any_of(states, is_same))
      reject_options("input " + in_quotes(state.input.name) + " is fed back twice");
    states.push_back(state);
    if (!has_feed(feeds, state.input.name)) unset.push_back(state.input);
  }
  std::ranges::move(zero_states(runtime, unset, arguments.shapes), std::back_inserter(feeds));

  const TensorDescription& wanted = reader.input_for(streamed, feeds);
  if (has_feed(feeds, wanted.name))
    reject_options("input " + in_quotes(wanted.name) + " is given twice");
  const NextPiece next = reading(wanted.name, streamed.path, [&] {
    const auto file = std::make_shared<File>(File::open(streamed.path));
    return (stream.window ? windows_of : frames_of)(runtime, file, wanted, stream,
                                                    reader.options());
  });
  for (size_t index = 0;; ++index) {
    const std::optional<Piece> piece = reading(wanted.name, streamed.path, std::cref(next));
    if (!piece) return;
    RunInputs inputs{feeds, piece->input.photo};
    inputs.feeds.emplace_back(wanted.name, piece->input.tensor);
    Bindings bindings = bind_feeds(session, inputs.feeds);
    session.run(bindings);
    StreamLine line{index, piece->seconds, outputs.read(bindings, inputs)};
    for (const State& state : states) {
      std::ranges::find(feeds, state.input.name, &Feeds::value_type::first)->second =
          bindings.get(state.output);
      std::erase_if(line.findings.outputs, [&](const OutputSummary& output) {
        return output.name == state.output && session.outputs().size() > states.size();
      });
    }
    print(as_json(line));
  }
}

}  // namespace twinfer::cli
