#include "native/cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <climits>

#include "native/cli/option_values.h"
#include "native/io/file.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

using Word = const std::string&;
using Words = const std::vector<std::string>&;
using Take = std::function<void(Word)>;

constexpr int kMostRuns = 10'000'000;  // Each run's time is kept, for the median.

constexpr const char* kExitStatuses =
    "\nExit status: 0 for success, 1 for an error or a fault found, 2 for a wrong command line.";

void require(bool is_right, const std::string& cause) {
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
  void count(const char* name, Count& target, int least, int most, const char* description) {
    one(name, "N", description, [&target, least, most](Word word) {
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
            return word.find('=') == std::string::npos;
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

  void image() {
    ImageOptions& image = arguments_.image;
    heading("Images, whose elements are (pixel / 255 * scale - mean) / std");
    one("--resize", "WxH", "Default: the model's size, or else the image's",
        [&image](Word word) { image.size = parse_image_size(word); });
    one("--crop", "SHARE", "Cut this share from the centre, and do not stretch",
        [&image](Word word) {
          image.crop = parse_number(word);
          require(image.crop > 0 && image.crop <= 1, "it must be above 0, and at most 1");
        });
    one("--scale", "X", "Default: 1",
        [&image](Word word) { image.scale = static_cast<float>(parse_number(word)); });
    one("--mean", "X[,X,X]", "Default: 0",
        [&image](Word word) { image.mean = parse_numbers(word); });
    one("--std", "X[,X,X]", "Default: 1", [&image](Word word) {
      image.deviation = parse_numbers(word);
      require(std::ranges::count(image.deviation, 0) == 0, "it cannot be 0");
    });
    flag("--bgr", image.bgr, "Put blue first");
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

void add_run(CLI::App& app, Arguments& arguments) {
  CommandOptions add(
      app, arguments, Command::run, "run", "Run a model on an input, or a folder of them",
      "  twinfer run model.onnx --input ids=ids.npy mask=mask.json --output-dir out\n"
      "  twinfer run resnet.onnx --input photos/ --labels classes.txt \\\n"
      "      --resize 224 --crop 0.875 --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225\n");
  add.model()->required();
  add.inputs("A .npy, .npz, .pb, JSON, PNG, JPEG or WAV file, or a folder");
  add.path("--output-dir", "DIR", arguments.output_folder, "Write each output there as NAME.npy");
  add.path("--labels", "FILE", arguments.labels, "Print the top classes, with these names");
  add.count("--top", arguments.top, 1, INT_MAX, "How many (default: 5)");
  CLI::Option* trace =
      add.flag("--trace", arguments.trace, "Also print each step's fingerprint and time");
  add.quiet();
  add.image();
  add.session();
  add.planning_and_profile()->excludes(trace);
}

void add_bench(CLI::App& app, Arguments& arguments) {
  CommandOptions add(app, arguments, Command::bench, "bench",
                     "Time a model, and each of its layers",
                     "  twinfer bench model.onnx\n"
                     "  twinfer bench model.onnx --shape 1,3,320,320 --threads 1 --layers\n");
  add.model()->required();
  add.inputs_or_shapes();
  add.count("--runs", arguments.runs, 1, kMostRuns, "Timed runs (default: 20)");
  add.count("--warmup", arguments.warmup, 0, kMostRuns, "Untimed runs before them (default: 3)");
  add.flag("--layers", arguments.layers, "Also time each step, against this machine's peak");
  add.quiet();
  add.image();
  add.session();
  add.planning_and_profile();
}

void add_inspect(CLI::App& app, Arguments& arguments) {
  CommandOptions add(app, arguments, Command::inspect, "inspect",
                     "Show a model's inputs, operators, sizes and memory plan",
                     "  twinfer inspect model.onnx --shape batch=8 --graph\n"
                     "  twinfer inspect model.onnx --dot graph.dot && dot -Tsvg -O graph.dot\n");
  add.model()->required();
  add.inputs_or_shapes();
  add.flag("--graph", arguments.graph, "Draw the graph before and after the passes");
  add.path("--dot", "FILE", arguments.dot_file, "Write both for Graphviz");
  add.image();
  add.session();
}

void add_compare(CLI::App& app, Arguments& arguments) {
  CommandOptions add(app, arguments, Command::compare, "compare",
                     "Find where two models, backends or arithmetics first part",
                     "  twinfer compare model.onnx --against reference --tolerance 1e-4\n"
                     "  twinfer compare model.onnx edited.onnx --input photo.jpg\n");
  add.model()->required();
  add.other_model();
  add.inputs_or_shapes();
  add.one("--against", "NAME[,NAME]",
          "The other side's backend, instruction set, `fused` or `unfused`",
          [&arguments](Word word) { arguments.against = split(word, ","); });
  add.one("--tolerance", "X", "The error allowed, as a share of the largest element (default: 0)",
          [&arguments](Word word) {
            arguments.tolerance = parse_number(word);
            require(arguments.tolerance >= 0, "it cannot be negative");
          });
  add.image();
  add.session();
}

constexpr const char* kSamplesHelp =
    "A folder with a .npy, .npz, image or other input file for each";

void add_calibrate(CLI::App& app, Arguments& arguments) {
  CommandOptions add(app, arguments, Command::calibrate, "calibrate",
                     "Record the range of each value over samples, for `quantize`",
                     "  twinfer calibrate model.onnx --samples photos/ -o model.profile\n");
  add.model()->required();
  add.path("--samples", "DIR", arguments.samples, kSamplesHelp)->required();
  add.output_file();
  add.quiet();
  add.image();
  add.processor();
}

void add_quantize(CLI::App& app, Arguments& arguments) {
  using Mode = QuantizeOptions::Mode;
  using Schema = QuantizeOptions::Schema;
  using Calibration = QuantizeOptions::Calibration;
  QuantizeOptions& options = arguments.quantize;
  CommandOptions add(app, arguments, Command::quantize, "quantize", "Make an int8 or 4-bit model",
                     "  twinfer quantize model.onnx --samples photos/ --min-snr 25 -o int8.onnx\n"
                     "  twinfer quantize model.onnx --profile model.profile -o int8.onnx\n"
                     "  twinfer quantize decoder.onnx --mode weights_4bit -o 4bit.onnx\n");
  const auto append_to = [](std::vector<std::string>& list) {
    return [&list](Word word) { list.push_back(word); };
  };
  add.model()->required();
  add.path("--samples", "DIR", arguments.samples, kSamplesHelp);
  add.each("--profile", "FILE", "What `calibrate` wrote", append_to(arguments.profile_files));
  add.output_file();
  add.quiet();
  add.heading("Quantizing");
  add.choice("--mode", options.mode,
             {{"automatic", Mode::automatic},
              {"static_int8", Mode::static_int8},
              {"dynamic_int8", Mode::dynamic_int8},
              {"weights_4bit", Mode::weights_4bit}});
  add.choice("--schema", options.schema,
             {{"asymmetric", Schema::asymmetric},
              {"symmetric", Schema::symmetric},
              {"symmetric_with_uint8", Schema::symmetric_with_uint8},
              {"power_of_two", Schema::power_of_two}});
  add.choice("--calibration", options.calibration,
             {{"least_squared_error", Calibration::least_squared_error},
              {"min_max", Calibration::min_max},
              {"kl_divergence", Calibration::kl_divergence}});
  add.count("--block-size", options.block_size, 1, INT_MAX,
            "The 4-bit weights that share a scale (default: 32)");
  add.each("--float-op", "OP", "Keep this operator in float; may be repeated",
           append_to(options.float_operators));
  add.each("--float-node", "NAME", "Keep this node in float; may be repeated",
           append_to(options.float_nodes));
  add.one("--min-snr", "DB", "Keep the fewest layers in float that give the outputs this SNR",
          [&options](Word word) { options.min_snr_db = parse_number(word); });
  add.image();
  add.processor();
}

void add_prepare(CLI::App& app, Arguments& arguments) {
  CommandOptions add(app, arguments, Command::prepare, "prepare",
                     "Save a model after the passes that every target shares",
                     "  twinfer prepare model.onnx -o prepared.onnx\n");
  add.model()->required();
  add.output_file();
  add.limits();
}

void add_check(CLI::App& app, Arguments& arguments) {
  CommandOptions add(app, arguments, Command::check, "check", "Run cases in ONNX's test layout",
                     "  twinfer check onnx/backend/test/data/node\n");
  add.each("DIR", "", "A case, or a folder of cases",
           [&arguments](Word word) { arguments.case_folders.push_back(word); })
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();
  add.session();
}

void add_info(CLI::App& app, Arguments& arguments) {
  CommandOptions add(app, arguments, Command::info, "info",
                     "Show this machine's CPU and kernels, or a model's inputs and outputs",
                     "  twinfer info\n  twinfer info model.onnx --nodes\n");
  CLI::Option* model = add.model();
  add.flag("--nodes", arguments.nodes, "List each node's backend, or all that cannot run")
      ->needs(model);
}

[[noreturn]] void reject_usage(const CLI::App& app, const std::string& cause) {
  const auto commands = app.get_subcommands();
  const std::string command = commands.empty() ? "" : commands[0]->get_name() + " ";
  throw Error(ErrorCode::invalid_argument, cause + "; see twinfer " + command + "--help");
}

}  // namespace

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("Runs ONNX models, with the same bits on every machine.", "twinfer");
  app.set_version_flag("--version", "twinfer " TWINFER_VERSION);
  // At most one: demanding one here would hide the name of a misspelled command.
  app.require_subcommand(0, 1);
  for (const auto add : {add_run, add_bench, add_inspect, add_compare, add_calibrate, add_quantize,
                         add_prepare, add_check, add_info}) {
    add(app, arguments);
  }
  app.footer(std::string("Examples:\n  twinfer run model.onnx --input photo.jpg --top 5\n"
                         "  twinfer bench model.onnx --layers\n  twinfer quantize --help\n") +
             kExitStatuses);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    reject_usage(app, error.what());
  }
  if (app.get_subcommands().empty()) {
    reject_usage(app,
                 "choose a command: run, bench, inspect, compare, calibrate, quantize, prepare, "
                 "check or info");
  }
  return arguments;
}

}  // namespace twinfer::cli
