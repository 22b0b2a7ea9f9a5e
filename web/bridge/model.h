// What JavaScript holds of a loaded model, in wasm and in the Node addon alike.
#pragma once

#include <algorithm>

#include "engine/api/twinfer.h"
#include "web/bridge/held_tensors.h"

namespace twinfer::bridge {

struct Model {
  /// To the engine, a name that an input and an output share means the input.
  [[nodiscard]] PlaceholderKey preferring_output(const std::string& key) const {
    const auto last =
        std::ranges::find(placeholders.rbegin(), placeholders.rend(), key, &Placeholder::name);
    return last == placeholders.rend() ? PlaceholderKey(key) : PlaceholderKey(*last);
  }

  [[nodiscard]] Placeholder input(const std::string& name) const {
    Placeholder found = session.placeholder(name);
    if (found.role() == Placeholder::Role::output)
      throw Error(ErrorCode::invalid_input, '"' + name + "\" is an output, not an input");
    return found;
  }

  void start_trace() {
    if (!trace) trace.emplace();
  }

  Runtime runtime;
  Session session;
  std::vector<Placeholder> placeholders = session.placeholders();
  std::optional<Trace> trace;
  HeldTensors held;
};

}  // namespace twinfer::bridge
