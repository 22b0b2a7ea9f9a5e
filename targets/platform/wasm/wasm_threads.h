// Threads in wasm, without Emscripten's pthreads, which would need a second build of everything.
//
// A helper is another instance of the module over the same memory, which JavaScript starts in a
// worker. It runs tasks and nothing else. So only wasm_threads.cc is compiled with atomics, and one
// link serves with shared memory and without. In return a task may not allocate, copy a shared_ptr,
// use std::atomic or initialise a static variable, since elsewhere none of these is thread-safe.
#pragma once

#include "engine/core/platform.h"

namespace twinfer::engine {

/// Shares a loop with the helpers that JavaScript has added, if any.
void share_with_helpers(size_t threads, size_t count, Task task);

}  // namespace twinfer::engine

// For web/src/wasm/threads.ts.
extern "C" {

/// Makes room for one more helper, and gives its address, or null if memory has run out. A page's
/// main thread may not sleep, so it spins until a helper has ended its task.
void* twinfer_add_helper(bool caller_may_sleep);

/// The first call of a helper's instance. It never returns, but may trap.
void twinfer_help(void* helper);
/// For that instance to call after a trap. The run that waits for it then traps too.
void twinfer_lose_helper();
}
