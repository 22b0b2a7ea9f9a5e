// The commands. Each throws an Error if it fails, and prints nothing.
#pragma once

#include "native/arguments.h"
#include "native/reports.h"

namespace twinfer::cli {

Report run_command(const Arguments& arguments);
Report bench_command(const Arguments& arguments);
Report info_command(const Arguments& arguments);

}  // namespace twinfer::cli
