#include "native/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "native/terminal.h"

namespace twinfer::cli {
namespace {

constexpr int kMostRuns = 10'000'000;  // Each run's time is kept, for the median.

// CLI11 alone would read "010" as octal, and "" as zero.
std::string make_decimal(std::string& word) {
  if (word.empty() || word.find_first_not_of("0123456789") != std::string::npos) {
    return in_quotes(word) + " is not a count";
  }
  word.erase(0, std::min(word.find_first_not_of('0'), word.size() - 1));
  return "";
}

std::string check_not_empty(const std::string& word) {
  return word.empty() ? "the value is empty" : "";
}

template <class Count>
CLI::Option* add_count(CLI::App& command, const char* name, Count& count, const char* description) {
  return command.add_option(name, count, description)
      ->type_name("N")
      ->transform(CLI::Validator(make_decimal, ""));
}

void add_model_and_inputs(CLI::App& command, Arguments& arguments) {
  CLI::Option* const model =
      command.add_option("MODEL", arguments.model, "An ONNX file")->required()->type_name("");
  const auto take_inputs = [model, &arguments](const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      if (word.find('=') != std::string::npos) {
        arguments.inputs.push_back(word);
      } else if (model->empty()) {
        // --input takes every word up to the next option, and so may take the model's path.
        model->add_result(word);
        arguments.model = word;
      } else {
        throw CLI::ValidationError("--input", in_quotes(word) + " is not NAME=FILE.npy");
      }
    }
  };
  command
      .add_option_function<std::vector<std::string>>("--input", take_inputs,
                                                     "An input of the model; give one for each")
      ->type_name("NAME=FILE.npy");
}

void add_json_flag(CLI::App& command, Arguments& arguments) {
  command.add_flag("--json", arguments.json, "Print one JSON object");
}

void add_session_options(CLI::App& command, Arguments& arguments) {
  SessionOptions& session = arguments.session;
  add_count(command, "--threads", session.threads, "Threads to run on (default: one per core)");
  command.add_flag("--reproducible", session.reproducible, "Give the same bits on every machine");
  command
      .add_option("--isa", session.instruction_set,
                  "An instruction set that `twinfer info` lists (default: the best)")
      ->type_name("NAME");
  command.add_option("--backend", session.backend, "cpu (default) or reference")->type_name("NAME");
  const auto choose_planner = [&session](const std::string& name) {
    session.planner = name == "blob" ? MemoryPlanner::blob : MemoryPlanner::offset;
  };
  command.add_option_function<std::string>("--planner", choose_planner, "offset (default) or blob")
      ->type_name("NAME")
      ->check(CLI::IsMember({"offset", "blob"}).description(""));
  add_json_flag(command, arguments);
}

void add_model_options(CLI::App& command, Arguments& arguments) {
  add_model_and_inputs(command, arguments);
  add_session_options(command, arguments);
  add_count(command, "--max-sequence-length", arguments.session.max_sequence_length,
            "Plan memory at load for inputs this long");
  command.add_option("--profile", arguments.profile, "Write one run's steps as Chrome trace JSON")
      ->type_name("FILE")
      ->check(check_not_empty);
}

CLI::App& add_command(CLI::App& app, Arguments& arguments, Command command, const char* name,
                      const char* description) {
  return *app.add_subcommand(name, description)->callback([&arguments, command] {
    arguments.command = command;
  });
}

void add_commands(CLI::App& app, Arguments& arguments) {
  CLI::App& run = add_command(app, arguments, Command::run, "run",
                              "Run a model, and print each output's type, shape and fingerprint");
  add_model_options(run, arguments);
  run.add_option("--output-dir", arguments.output_folder, "Write each output there as NAME.npy")
      ->type_name("DIR")
      ->check(check_not_empty);
  run.add_flag("--trace", arguments.trace, "Also print each step's fingerprint and time")
      ->excludes("--profile");

  CLI::App& bench = add_command(app, arguments, Command::bench, "bench", "Time a model");
  add_model_options(bench, arguments);
  add_count(bench, "--runs", arguments.runs, "Timed runs")
      ->capture_default_str()
      ->check(CLI::Range(1, kMostRuns).description(""));
  add_count(bench, "--warmup", arguments.warmup, "Untimed runs before them")
      ->capture_default_str()
      ->check(CLI::Range(0, kMostRuns).description(""));
  bench.add_flag("--layers", arguments.layers, "Also time each step, with totals per operator");

  CLI::App& prepare = add_command(app, arguments, Command::prepare, "prepare",
                                  "Save a model after the passes that every target shares");
  prepare.add_option("MODEL", arguments.model, "An ONNX file")->required()->type_name("");
  prepare.add_option("-o,--output", arguments.output_file, "The file to write")
      ->required()
      ->type_name("FILE")
      ->check(check_not_empty);
  add_json_flag(prepare, arguments);

  CLI::App& check =
      add_command(app, arguments, Command::check, "check", "Run cases in ONNX's test layout");
  check.add_option("DIR", arguments.case_folders, "A case, or a folder of cases")
      ->required()
      ->type_name("");
  add_session_options(check, arguments);

  CLI::App& info =
      add_command(app, arguments, Command::info, "info",
                  "List a model's inputs and outputs, or else this machine's instruction sets");
  info.add_option("MODEL", arguments.model, "An ONNX file")->type_name("");
  info.add_flag("--nodes", arguments.nodes, "List each node's backend, or all that cannot run")
      ->needs("MODEL");
  add_json_flag(info, arguments);
}

[[noreturn]] void reject_usage(const std::string& cause) {
  throw Error(ErrorCode::invalid_argument, cause + "; see twinfer --help");
}

}  // namespace

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("Runs ONNX models, with the same bits on every machine.", "twinfer");
  app.set_version_flag("--version", "twinfer " TWINFER_VERSION);
  // At most one: demanding one here would hide the name of a misspelled command.
  app.require_subcommand(0, 1);
  add_commands(app, arguments);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    reject_usage(error.what());
  }
  if (app.get_subcommands().empty())
    reject_usage("choose a command: run, bench, prepare, check or info");
  return arguments;
}

}  // namespace twinfer::cli
