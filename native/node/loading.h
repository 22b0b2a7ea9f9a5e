// Reads a model's files on one of Node's own threads.
#pragma once

#include "engine/api/experimental/streaming.h"
#include "native/node/values.h"

namespace twinfer::node {

/// Makes a promise's value, on the event loop.
using Outcome = std::function<Napi::Value(const Js& js)>;

/// Gets a model's bytes, and the options with its external data.
using UseFiles = std::function<Outcome(const experimental::ByteSource&, const SessionOptions&)>;

/// `files` is a ModelFiles of src/engine/model_files.ts, whose arrays nothing else may touch
/// meanwhile. `on_progress(loaded, total)` gives true to cancel. The promise never rejects, but may
/// give a failure.
Napi::Promise with_files(const Runtime& runtime, const Napi::Value& files, SessionOptions options,
                         const Napi::Function& on_progress, UseFiles use);

/// Lets go of something that is slow to free.
Napi::Promise free_off_loop(Napi::Env env, std::shared_ptr<void> held);

}  // namespace twinfer::node
