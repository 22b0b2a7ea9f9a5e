#include "native/cli/arguments.h"

#include "native/cli/command_options.h"
#include "native/cli/quantize_arguments.h"
#include "native/cli/run_arguments.h"

namespace twinfer::cli {
namespace {

constexpr int kMostRuns = 10'000'000;  // Each run's time is kept, for the median.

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
          "The other side's backend, instruction set, `fused`, `unfused` or `half`",
          [&arguments](Word word) { arguments.against = split(word, ","); });
  add.one("--tolerance", "X", "The error allowed, as a share of the largest element (default: 0)",
          [&arguments](Word word) {
            arguments.tolerance = parse_number(word);
            require(arguments.tolerance >= 0, "it cannot be negative");
          });
  add.image();
  add.session();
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
