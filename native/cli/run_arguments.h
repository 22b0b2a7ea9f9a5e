#pragma once

#include "native/cli/command_options.h"

namespace twinfer::cli {

void add_run(CLI::App& app, Arguments& arguments);

}  // namespace twinfer::cli
