#include <filesystem>

#include "native/cli/commands/commands.h"
#include "native/cli/commands/trial_inputs.h"
#include "native/cli/reports/graph_drawing.h"
#include "native/cli/staged_file.h"

namespace twinfer::cli {
namespace {

/// Whoever inspects a model did not ask for a run, and its loops may never end.
constexpr std::int64_t kDefaultTimeLimitMs = 60'000;

/// A shape may depend on data, so only a run shows the whole plan.
InspectedRun inspect_run(const Runtime& runtime, const Session& session,
                         const Arguments& arguments) {
  const TrialInputs inputs(runtime, session, arguments);
  Bindings bindings = bind_feeds(session, inputs.all);
  InspectedRun run{inputs.all,
                   inputs.attempt([&] { return experimental::inspect_run(session, bindings); })};
  for (const experimental::InspectedStep& step : run.inspection.steps)
    run.operations += step.operations;
  return run;
}

}  // namespace

Report inspect_command(const Arguments& arguments) {
  const Runtime runtime;
  const std::string& path = arguments.model.value();
  SessionOptions options = arguments.session;
  if (options.time_limit_ms == 0) options.time_limit_ms = kDefaultTimeLimitMs;
  InspectReport report{.file = path,
                       .before = experimental::outline_file(runtime, path),
                       .unsupported = runtime.check_file(path, options),
                       .draws_graph = arguments.graph};
  report.file_bytes = std::filesystem::file_size(path);
  if (report.unsupported.empty()) {
    const Session& session = report.session.emplace(runtime.load_file(path, options));
    report.after = experimental::outline_session(session);
    try {
      report.run = inspect_run(runtime, session, arguments);
    } catch (const Error& error) {
      if (!arguments.inputs.empty() || !arguments.shapes.empty()) throw;
      report.run_error = error.what();
    }
  }
  if (arguments.dot_file) {
    const std::string dot = draw_for_graphviz(report.before, report.after);
    write_whole_file(*arguments.dot_file, std::as_bytes(std::span(dot)));
  }
  return report;
}

}  // namespace twinfer::cli
