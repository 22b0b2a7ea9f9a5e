#include "engine/api/c/status.h"

#include <algorithm>
#include <array>
#include <new>
#include <stdexcept>

#include "engine/api/twinfer.h"

namespace twinfer::c_api {
namespace {

// An array needs no memory when memory has run out, and has no destructor to outlive at exit.
thread_local std::array<char, 2048> last_error;

twinfer_status status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
      return TWINFER_INVALID_ARGUMENT;
    case ErrorCode::invalid_model:
      return TWINFER_INVALID_MODEL;
    case ErrorCode::unsupported:
      return TWINFER_UNSUPPORTED;
    case ErrorCode::invalid_input:
      return TWINFER_INVALID_INPUT;
    case ErrorCode::io:
      return TWINFER_IO;
    case ErrorCode::limit_exceeded:
      return TWINFER_LIMIT_EXCEEDED;
    case ErrorCode::out_of_memory:
      return TWINFER_OUT_OF_MEMORY;
    case ErrorCode::cancelled:
      return TWINFER_CANCELLED;
    case ErrorCode::queue_full:
      return TWINFER_QUEUE_FULL;
    case ErrorCode::busy:
      return TWINFER_BUSY;
    case ErrorCode::closed:  // Another thread has just released the graph.
      return TWINFER_INVALID_HANDLE;
    case ErrorCode::backend_failed:
      break;
  }
  return TWINFER_FAILED;
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace

twinfer_status record(twinfer_status status, const char* message) noexcept {
  size_t length = std::min(std::string_view(message).size(), last_error.size() - 1);
  while (length > 0 && continues_character(message[length])) --length;
  *std::copy_n(message, length, last_error.begin()) = '\0';
  return status;
}

twinfer_status record_exception() noexcept {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return record(refusal.status, refusal.message.c_str());
  } catch (const Error& error) {
    return record(status_of(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return record(TWINFER_OUT_OF_MEMORY, "out of memory");
  } catch (const std::length_error&) {
    return record(TWINFER_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return record(TWINFER_FAILED, error.what());
  } catch (...) {
    return record(TWINFER_FAILED, "an exception of unknown type");
  }
}

}  // namespace twinfer::c_api

const char* twinfer_last_error() { return twinfer::c_api::last_error.data(); }

const char* twinfer_status_name(twinfer_status status) {
  static constexpr std::array kNames = {"ok",
                                        "pending",
                                        "invalid_handle",
                                        "invalid_argument",
                                        "invalid_model",
                                        "unsupported",
                                        "invalid_input",
                                        "io",
                                        "limit_exceeded",
                                        "out_of_memory",
                                        "cancelled",
                                        "queue_full",
                                        "busy",
                                        "failed"};
  static_assert(kNames.size() == TWINFER_FAILED + 1);
  return static_cast<size_t>(status) < kNames.size() ? kNames[status] : "unknown";
}
