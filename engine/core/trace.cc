#include "engine/core/trace.h"

#include "engine/core/message.h"

namespace twinfer::engine {
namespace {

/// Text as a message would show it, which is valid UTF-8 without control characters.
std::string json_string(std::string_view text) {
  const std::string quoted = compose({Quoted{text}});
  std::string json;
  for (size_t at = 0; at <= quoted.rfind('"'); ++at) {
    json += quoted[at];
    if (quoted[at] != '\\') continue;
    // JSON has the escapes \" and \\, but not \x.
    if (quoted[++at] == 'x') json += '\\';
    json += quoted[at];
  }
  return json;
}

std::string microseconds(double milliseconds) {
  const auto nanoseconds = static_cast<int64_t>(milliseconds * 1e6);
  return compose({nanoseconds, "e-3"});
}

}  // namespace

void Trace::record(const Step& step) {
  const auto lock = mutex_.lock();
  if (threads_.empty()) origin_ms_ = step.start_ms;
  const ptrdiff_t thread = std::ranges::find(threads_, step.thread) - threads_.begin();
  if (thread == std::ssize(threads_)) threads_.push_back(step.thread);
  events_ += compose({events_.empty() ? "\n" : ",\n", R"({"name":)", json_string(step.node),
                      R"(,"cat":)", json_string(step.op), R"(,"ph":"X","pid":1,"tid":)", thread + 1,
                      R"(,"ts":)", microseconds(step.start_ms - origin_ms_), R"(,"dur":)",
                      microseconds(step.duration_ms), R"(,"args":{"backend":)",
                      json_string(step.backend), R"(,"shape":")", step.shape, "\"}}"});
}

std::string Trace::chrome_json() const {
  const auto lock = mutex_.lock();
  return compose({R"({"displayTimeUnit":"ms","traceEvents":[)", events_, "\n]}\n"});
}

}  // namespace twinfer::engine
