#pragma once

#include "native/cli/arguments.h"

namespace twinfer::cli {

/// The inputs of `bench`, `inspect` and `compare`: those that --input gives and, if it gives only
/// scalars or there is any --shape, the rest made up.
struct TrialInputs {
  TrialInputs(const Runtime& runtime, const Session& session, const Arguments& arguments);

  /// Gives what `run` gives. If the inputs do not suit the model, the error says which were made
  /// up.
  template <class Run>
  auto attempt(Run run) const try {
    return run();
  } catch (const Error& error) {
    if (made_up.empty() || error.code() != ErrorCode::invalid_input) throw;
    throw Error(error.code(), std::string(error.what()) + "; give --shape or --input in place of " +
                                  "the made-up " + describe_feeds(made_up));
  }

  Feeds all;
  Feeds made_up;
};

}  // namespace twinfer::cli
