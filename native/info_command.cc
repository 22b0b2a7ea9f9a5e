#include "native/commands.h"

namespace twinfer::cli {

Report info_command(const Arguments& arguments) {
  const Runtime runtime;
  if (!arguments.model) return MachineReport{runtime.instruction_sets()};

  // Nothing runs, so no threads need starting and no weights need packing.
  const Session session =
      runtime.load_file(*arguments.model, {.threads = 1, .backend = "reference"});
  return ModelReport{session.inputs(), session.outputs()};
}

}  // namespace twinfer::cli
