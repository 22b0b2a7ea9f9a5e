#pragma once

#include "native/cli/command_options.h"

namespace twinfer::cli {

void add_calibrate(CLI::App& app, Arguments& arguments);
void add_quantize(CLI::App& app, Arguments& arguments);

}  // namespace twinfer::cli
