// What JavaScript holds of a loaded model, in wasm and in the Node addon alike.
#pragma once

#include <algorithm>

#include "engine/api/experimental/held_tensor.h"

#include "engine/api/twinfer.h"

namespace twinfer::bridge {

/// A cache that a run has given. See NamedBytes in src/engine/named_bytes.ts.
struct HeldCache {
  /// The type, the shape, and then the earlier cache's number or -1, `first`, `count` and `tokens`.
  std::array<double, 9> numbers;
  Tensor added;
};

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

  // JavaScript numbers the tensors that it leaves here between runs.

  void hold(const Bindings& bindings, const std::string& name, double id) {
    held.push_back({id, {bindings, input(name)}});
  }

  /// `run` is a number that no other run has.
  void bind_held(Bindings& bindings, const std::string& name, double id, double run) {
    const auto found = std::ranges::find(held, id, &Held::id);
    if (found == held.end()) throw Error(ErrorCode::invalid_argument, "it is not held");
    found->tensor.bind(bindings, input(name));
    found->last_run = run;
  }

  void drop(double id) {
    std::erase_if(held, [&](const Held& each) { return each.id == id; });
  }

  /// Holds an output if it is a cache.
  std::optional<HeldCache> hold_cache(const Bindings& bindings, const std::string& name, double id,
                                      double run) {
    const experimental::HeldTensor cache(bindings, preferring_output(name));
    if (!cache.is_cache()) return std::nullopt;
    const auto earlier = std::ranges::find_if(
        held, [&](const Held& each) { return each.last_run == run && cache.follows(each.tensor); });
    const auto [first, count, added] = cache.growth(runtime, earlier != held.end());
    const auto real = [](auto number) { return static_cast<double>(number); };
    const auto shape = cache.shape();
    HeldCache result{{real(static_cast<int>(added.type())), real(shape[0]), real(shape[1]),
                      real(shape[2]), real(shape[3]), earlier == held.end() ? -1 : earlier->id,
                      real(first), real(count), real(added.shape()[2])},
                     added};
    held.push_back({id, cache});
    return result;
  }

  void start_trace() {
    if (!trace) trace.emplace();
  }

  struct Held {
    double id;
    experimental::HeldTensor tensor;
    double last_run = -1;
  };

  Runtime runtime;
  Session session;
  std::vector<Placeholder> placeholders = session.placeholders();
  std::optional<Trace> trace;
  std::vector<Held> held;
};

}  // namespace twinfer::bridge
