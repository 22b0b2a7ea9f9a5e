#include "native/cli/commands/commands.h"
#include "native/cli/staged_file.h"

namespace twinfer::cli {

Report prepare_command(const Arguments& arguments) {
  const std::vector<std::byte> file =
      Runtime().prepare_file(arguments.model.value(), arguments.session);
  write_whole_file(arguments.output_file, file);
  return PrepareReport{arguments.output_file, file.size()};
}

}  // namespace twinfer::cli
