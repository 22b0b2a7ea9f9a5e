#include <algorithm>

#include "engine/api/experimental/conformance.h"
#include "native/cli/commands/commands.h"

namespace twinfer::cli {

Report info_command(const Arguments& arguments) {
  const Runtime runtime;
  if (!arguments.model) {
    MachineReport report{experimental::describe_machine(runtime), runtime.instruction_sets(),
                         experimental::operator_names()};
    std::ranges::sort(report.operators);
    return report;
  }
  if (arguments.nodes) {
    NodesReport report{runtime.check_file(*arguments.model)};
    if (report.unsupported.empty())
      report.nodes = runtime.load_file(*arguments.model).assignments();
    return report;
  }

  // Nothing runs, so no weights need packing.
  const Session session = runtime.load_file(*arguments.model, {.backend = "reference"});
  return ModelReport{session.inputs(), session.outputs(), session.metadata()};
}

}  // namespace twinfer::cli
