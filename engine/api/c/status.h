// Turns exceptions into statuses, at the border with C.
#pragma once

#include <string>

#include "engine/api/c/twinfer.h"

namespace twinfer::c_api {

/// What the C API throws for its own statuses, which ErrorCode lacks.
struct Refusal {
  twinfer_status status;
  std::string message;
};

/// Makes `message` this thread's last error, and gives `status`.
twinfer_status record(twinfer_status status, const char* message) noexcept;
/// The same for the exception that is being handled.
twinfer_status record_exception() noexcept;

}  // namespace twinfer::c_api
