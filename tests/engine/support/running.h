// Runs a Model on its sample, through the public API.
#pragma once

#include <functional>

#include "tests/engine/support/model.h"

namespace twinfer::test {

/// For tests that need no runtime of their own.
const Runtime& shared_runtime();

Session load(const Model& model, const SessionOptions& options = {});
Bindings bind_feeds(const Session& session, const std::vector<Feed>& feeds);
/// The outputs, in the file's order.
std::vector<Array> run(const Session& session, const std::vector<Feed>& feeds);
std::vector<Array> run(const Model& model, const SessionOptions& options = {});

/// The operator of each step that the cpu backend runs, such as "Transpose FusedConv Transpose".
std::string steps_of(const Model& model);

/// The cpu backend on one thread, with each instruction set and arithmetic of this machine.
std::vector<SessionOptions> every_kernel_table();
/// Such as "cpu avx2 fused, 3 threads".
std::string describe(const Session& session);

/// What `call` throws, such as "invalid_model: it is empty", or else "no error".
std::string error_of(const std::function<void()>& call);

}  // namespace twinfer::test
