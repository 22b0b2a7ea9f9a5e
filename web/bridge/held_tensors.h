// The tensors that JavaScript leaves in a session between runs, by the numbers that it gives them.
// See src/api/held_tensors.ts. A step has dozens, so each call takes them all.
#pragma once

#include <algorithm>

#include "engine/api/experimental/held_tensor.h"

namespace twinfer::bridge {

struct Held {
  double id;
  experimental::HeldTensor tensor;
};

struct NewCaches {
  /// For each: its place among the placeholders, its type, its four sizes, the number of the cache
  /// that it follows or -1, its Growth's `first`, `count` and tokens, and the end of its bytes.
  std::vector<double> numbers;
  /// The bytes are these, one after another.
  std::vector<Tensor> added;
  size_t bytes = 0;
};

class HeldTensors {
 public:
  void add(double id, const experimental::HeldTensor& tensor) { held_.push_back({id, tensor}); }

  void drop(const std::vector<double>& ids) {
    std::erase_if(held_, [&](const Held& each) { return std::ranges::count(ids, each.id) > 0; });
  }

  /// Each pair is a place among the placeholders, and a number. Gives what it has bound.
  std::vector<Held> bind(Bindings& bindings, const std::vector<Placeholder>& placeholders,
                         const std::vector<double>& pairs) const {
    std::vector<Held> fed;
    for (size_t i = 0; i + 1 < pairs.size(); i += 2) {
      const auto found = std::ranges::find(held_, pairs[i + 1], &Held::id);
      if (found == held_.end()) throw Error(ErrorCode::invalid_argument, "it is not held");
      found->tensor.bind(bindings, placeholders[static_cast<size_t>(pairs[i])]);
      fed.push_back(*found);
    }
    return fed;
  }

  /// Holds each output that is a cache, under `first_id` plus its place.
  NewCaches add_caches(const Runtime& runtime, const Bindings& bindings,
                       const std::vector<Placeholder>& placeholders, const std::vector<Held>& fed,
                       double first_id) {
    NewCaches caches;
    const auto note = [&](auto... numbers) {
      caches.numbers.insert(caches.numbers.end(), {static_cast<double>(numbers)...});
    };
    for (size_t place = 0; place < placeholders.size(); ++place) {
      const Placeholder& output = placeholders[place];
      if (output.role() != Placeholder::Role::output || !bindings.contains(output)) continue;
      const experimental::HeldTensor cache(bindings, output);
      if (!cache.is_cache()) continue;
      const auto earlier =
          std::ranges::find_if(fed, [&](const Held& each) { return cache.follows(each.tensor); });
      const auto [first, count, added] = cache.growth(runtime, earlier != fed.end());
      caches.bytes += caches.added.emplace_back(added).bytes().size();
      const auto shape = cache.shape();
      note(place, static_cast<int>(added.type()), shape[0], shape[1], shape[2], shape[3],
           earlier == fed.end() ? -1 : earlier->id, first, count, added.shape()[2], caches.bytes);
      add(first_id + static_cast<double>(place), cache);
    }
    return caches;
  }

 private:
  std::vector<Held> held_;
};

}  // namespace twinfer::bridge
