#include "native/cli/deferred_interrupts.h"

#include <array>
#include <atomic>
#include <csignal>

#include "engine/api/twinfer.h"

namespace twinfer::cli {
namespace {

constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};

int guards = 0;
std::atomic<int> waiting_signal = 0;

void note_signal(int signal) { waiting_signal = signal; }

/// A signal that is ignored, as under nohup, stays so.
void set_handlers(void (*handler)(int)) {
  for (const int signal : kSignals) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

DeferredInterrupts::DeferredInterrupts() {
  if (guards++ == 0) set_handlers(note_signal);
}

DeferredInterrupts::~DeferredInterrupts() {
  if (--guards > 0) return;
  set_handlers(SIG_DFL);
  if (waiting_signal != 0) std::raise(waiting_signal);
}

void DeferredInterrupts::throw_if_any() {
  if (waiting_signal != 0) throw Error(ErrorCode::cancelled, "interrupted");
}

}  // namespace twinfer::cli
