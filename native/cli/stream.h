// Runs a model on each window of a recording, or each frame of a video, as it arrives.
#pragma once

#include "native/cli/arguments.h"
#include "native/cli/output_reader.h"

namespace twinfer::cli {

/// Prints a line of JSON for each run, until the stream ends.
void run_stream(const Runtime& runtime, const Session& session, const Arguments& arguments,
                const InputReader& reader, OutputReader& outputs);

}  // namespace twinfer::cli
