#include "native/commands.h"
#include "native/input_files.h"
#include "native/output_files.h"
#include "native/staged_file.h"

namespace twinfer::cli {

void run_profiled(const Session& session, Bindings& bindings, const std::string& path) {
  const Trace trace;
  session.run(bindings, {.trace = trace});
  const std::string json = trace.chrome_json();
  write_whole_file(path, std::as_bytes(std::span(json)));
}

Report run_command(const Arguments& arguments) {
  const Runtime runtime;
  const Session session = runtime.load_file(arguments.model.value(), arguments.session);
  Bindings bindings = bind_input_files(runtime, session, arguments.inputs);

  RunReport report{.session = session};
  if (arguments.trace) {
    report.steps = experimental::run_traced(session, bindings);
  } else if (arguments.profile) {
    run_profiled(session, bindings, *arguments.profile);
  } else {
    session.run(bindings);
  }

  std::vector<std::string> names;
  for (const TensorDescription& output : session.outputs()) {
    names.push_back(output.name);
    report.outputs.push_back({.name = output.name, .tensor = bindings.get(output.name)});
  }
  if (arguments.output_folder) {
    const auto paths = write_output_files(*arguments.output_folder, bindings, names);
    for (size_t i = 0; i < paths.size(); ++i) report.outputs[i].file = paths[i];
  }
  return report;
}

}  // namespace twinfer::cli
