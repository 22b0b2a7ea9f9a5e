// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace twinfer {

enum class ErrorCode {
  invalid_argument,  // An option or a call is wrong.
  invalid_model,     // The file is not a well-formed ONNX model.
  unsupported,       // The model is valid, but needs something that this release lacks.
  invalid_input,     // The tensors given to a run do not fit the model.
  io,                // A file cannot be read.
  limit_exceeded,    // A stated limit on size or rank.
  out_of_memory,
  cancelled,       // The caller cancelled the request.
  queue_full,      // A host manager has as many requests as its limits allow.
  busy,            // A network still has requests outstanding.
  closed,          // The network was removed, or its host manager shut down.
  backend_failed,  // An application's own backend or reader threw something else.
};

/// The code's stable name, spelled as its enumerator.
std::string_view name_of(ErrorCode code);

/// The one exception that twinfer throws. `what()` gives the place, then the cause, on one line.
class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message);

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  [[nodiscard]] const char* what() const noexcept override { return message_.c_str(); }

 private:
  ErrorCode code_;
  std::string message_;
};

}  // namespace twinfer
