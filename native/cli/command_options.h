// The kinds of option, and those that several commands share.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <climits>

#include "native/cli/arguments.h"
#include "native/cli/option_values.h"
#include "native/io/file.h"
#include "native/io/terminal.h"

namespace twinfer::cli {

using Word = const std::string&;
using Words = const std::vector<std::string>&;
using Take = std::function<void(Word)>;

inline constexpr const char* kExitStatuses =
    "\nExit status: 0 for success, 1 for an error or a fault found, 2 for a wrong command line.";

inline void require(bool is_right, const std::string& cause) {
  if (!is_right) throw Error(ErrorCode::invalid_argument, cause);
}

/// One command's options, which are written into the arguments as they are parsed.
class CommandOptions {
 public:
  CommandOptions(CLI::App& app, Arguments& arguments, Command command, const char* name,
                 const char* description, const std::string& examples)
      : command_(*app.add_subcommand(name, description)), arguments_(arguments) {
    command_.callback([&arguments, command] { arguments.command = command; });
    command_.footer("Examples:\n" + examples + kExitStatuses);
    flag("--json", arguments.json, "Print one JSON object");
  }

  /// The heading in the help of the options that follow.
  void heading(const char* text) { command_.option_defaults()->group(text); }

  CLI::Option* flag(const char* name, bool& target, const char* description) {
    return command_.add_flag(name, target, description);
  }

  /// `take` gets each value of an option that may be repeated.
  CLI::Option* each(const char* name, const char* value, const char* description,
                    const Take& take) {
    const auto take_all = [name, take](Words words) {
      try {
        for (Word word : words) take(word);
      } catch (const Error& error) {
        throw CLI::ValidationError(name, error.what());
      }
      return true;
    };
    return command_.add_option(name, CLI::callback_t(take_all), description)
        ->type_name(value)
        ->take_all();
  }

  CLI::Option* one(const char* name, const char* value, const char* description, const Take& take) {
    return each(name, value, description, take)->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  }

  template <class Text>
  CLI::Option* path(const char* name, const char* value, Text& target, const char* description) {
    return one(name, value, description, [&target](Word word) {
      require(!word.empty(), "the value is empty");
      target = word;
    });
  }

  template <class Count>
  CLI::Option* count(const char* name, Count& target, int least, int most,
                     const char* description) {
    return one(name, "N", description, [&target, least, most](Word word) {
      target = static_cast<int>(parse_count(word, least, most));
    });
  }

  /// Letter case does not matter, nor "-" for "_".
  template <class Enum>
  void choice(const char* name, Enum& target,
              const std::vector<std::pair<std::string, Enum>>& choices) {
    std::string listed;
    for (const auto& [word, value] : choices)
      listed += (listed.empty() ? "" : ", ") + word + (value == target ? " (default)" : "");
    one(name, "NAME", listed.c_str(), [&target, choices, listed](Word given) {
      std::string word = lower_case(given);
      std::ranges::replace(word, '-', '_');
      const auto found = std::ranges::find(choices, word, &std::pair<std::string, Enum>::first);
      require(found != choices.end(), in_quotes(given) + " is not one of " + listed);
      target = found->second;
    });
  }

  CLI::Option* model() {
    return models_.emplace_back(
        command_.add_option("MODEL", arguments_.model, "An ONNX file")->type_name(""));
  }

  void other_model() {
    models_.push_back(
        command_.add_option("OTHER", arguments_.other_model, "Another, to compare it with")
            ->type_name(""));
  }

  void output_file() {
    path("-o,--output", "FILE", arguments_.output_file, "The file to write")->required();
  }

  void quiet() {
    command_.add_flag_callback(
        "--quiet", [&shown = arguments_.progress] { shown = Progress::Shown::nowhere; },
        "Show no progress");
  }

  void inputs(const char* description) {
    // --input takes every word up to the next option, and so may take a model's path.
    const auto take = [&arguments = arguments_, models = models_](Words given) {
      std::vector<std::string>& words = arguments.inputs = given;
      for (size_t i = 0; i < models.size(); ++i) {
        auto path = std::ranges::find(words, ".onnx", extension_of);
        if (path == words.end() && i == 0) {
          const auto last = std::find_if(words.rbegin(), words.rend(), [](Word word) {
            return word.find('=') == std::string::npos && word != "-";
          });
          if (last != words.rend() && words.size() > 1) path = std::prev(last.base());
        }
        if (!models[i]->empty() || path == words.end()) continue;
        models[i]->add_result(*path);
        (i == 0 ? arguments.model : arguments.other_model) = *path;
        words.erase(path);
      }
    };
    command_.add_option_function<std::vector<std::string>>("--input", take, description)
        ->type_name("[NAME=]FILE");
  }

  void inputs_or_shapes() {
    inputs("An input, as for `run`. Without any, they are made up");
    each("--shape", "[NAME=]SIZES", "An input to make up, as 1,3,96,96; or a dimension, as batch=8",
         [&shapes = arguments_.shapes](Word word) { shapes.push_back(parse_shape(word)); });
  }

  /// Those of images, and of recordings.
  void image() {
    MediaOptions& image = arguments_.image;
    media::Normalization& normalization = image.normalization;
    heading("Images and recordings, as (x * scale - mean) / std of a sample or of pixel / 255");
    one("--resize", "WxH", "Default: the model's size, or else the image's",
        [&image](Word word) { image.size = parse_image_size(word); });
    one("--crop", "SHARE", "Cut this share from the centre, and do not stretch",
        [&image](Word word) {
          image.crop = parse_number(word);
          require(image.crop > 0 && image.crop <= 1, "it must be above 0, and at most 1");
        });
    flag("--letterbox", image.letterbox, "Add margins, and do not stretch");
    count("--pad", image.pad, 0, 255, "The margins' grey (default: 114)");
    count("--multiple", image.multiple, 1, 4096, "Round each free side to a multiple of N");
    one("--scale", "X", "Default: 1", [&normalization](Word word) {
      normalization.scale = static_cast<float>(parse_number(word));
    });
    one("--mean", "X[,X,X]", "Default: 0",
        [&normalization](Word word) { normalization.mean = parse_numbers(word); });
    one("--std", "X[,X,X]", "Default: 1", [&normalization](Word word) {
      normalization.deviation = parse_numbers(word);
      require(std::ranges::count(normalization.deviation, 0) == 0, "it cannot be 0");
    });
    flag("--bgr", image.bgr, "Put blue first");
    count("--sample-rate", image.sample_rate, media::kLeastSampleRate, media::kMostSampleRate,
          "The model's, in hertz (default: its metadata's)");
  }

  void processor() {
    heading("Running");
    count("--threads", arguments_.session.threads, 0, 256, "Default: one for each available core");
    one("--isa", "NAME", "An instruction set that `twinfer info` lists (default: the best)",
        [&isa = arguments_.session.instruction_set](Word word) { isa = word; });
  }

  void session() {
    SessionOptions& session = arguments_.session;
    processor();
    flag("--reproducible", session.reproducible, "Give the same bits on every machine");
    flag("--half", session.half, "Multiply in float16: fast from ARMv8.2 on, slow elsewhere");
    one("--seed", "N", "Make random operators draw the same numbers each time",
        [&session](Word word) { session.seed = parse_count(word, 0, INT64_MAX); });
    one("--backend", "NAME", "cpu (default), reference",
        [&session](Word word) { session.backend = word; });
    choice("--planner", session.planner,
           {{"offset", MemoryPlanner::offset}, {"blob", MemoryPlanner::blob}});
    command_.add_flag_callback(
        "--no-winograd", [&session] { session.winograd = false; },
        "Hold smaller weights, and run 3x3 convolutions slower");
    limits();
  }

  void limits() {
    SessionOptions& session = arguments_.session;
    one("--memory-limit", "MB", "Fail if the model and its tensors would take more",
        [&session](Word word) {
          session.memory_limit = static_cast<size_t>(parse_limit(word, 1e6));
        });
    one("--time-limit", "SECONDS", "Fail if loading, or one run, takes longer",
        [&session](Word word) { session.time_limit_ms = parse_limit(word, 1e3); });
  }

  /// Gives --profile.
  CLI::Option* planning_and_profile() {
    count("--max-sequence-length", arguments_.session.max_sequence_length, 0, INT_MAX,
          "Plan memory at load for inputs this long");
    return path("--profile", "FILE", arguments_.profile,
                "Write one run's steps as Chrome trace JSON");
  }

 private:
  CLI::App& command_;
  Arguments& arguments_;
  std::vector<CLI::Option*> models_;
};

}  // namespace twinfer::cli
