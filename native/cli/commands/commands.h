// The commands. Each throws an Error if it fails, and prints only its progress, its warnings
// and a stream's lines.
#pragma once

#include "native/cli/arguments.h"
#include "native/cli/reports/reports.h"

namespace twinfer::cli {

Report run_command(const Arguments& arguments);
Report bench_command(const Arguments& arguments);
Report inspect_command(const Arguments& arguments);
Report compare_command(const Arguments& arguments);
Report calibrate_command(const Arguments& arguments);
Report quantize_command(const Arguments& arguments);
Report prepare_command(const Arguments& arguments);
Report check_command(const Arguments& arguments);
Report info_command(const Arguments& arguments);

/// For `calibrate` and `quantize`. Throws if an option applies to no sample, and looks up the
/// model's sample rate if one is a recording.
Arguments with_checked_samples(Arguments arguments);

/// Runs once, and writes the Chrome trace of that run.
void run_profiled(const Session& session, Bindings& bindings, const std::string& path);

}  // namespace twinfer::cli
