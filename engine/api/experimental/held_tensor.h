// For frontends whose callers feed a decoder's cache back by hand. Experimental: this may change in
// any release.
#pragma once

#include "engine/api/twinfer.h"

namespace twinfer::engine {
struct Datum;
}

namespace twinfer::experimental {

/// Whether an output may be a cache: a tensor of [batch, heads, tokens, features] that the engine
/// keeps in a form of its own, and extends without a copy.
bool has_caches(const Session& session);

/// What was bound to an input or an output, in whatever form the engine has it.
class HeldTensor {
 public:
  /// Each head of a cache is `count` tokens of an earlier one from `first` on, then those of
  /// `added`, and then zeros.
  struct Growth {
    std::size_t first;
    std::size_t count;
    Tensor added;
  };

  HeldTensor(const Bindings& bindings, PlaceholderKey key);

  void bind(Bindings& bindings, PlaceholderKey key) const;

  [[nodiscard]] bool is_cache() const;
  [[nodiscard]] std::span<const std::int64_t> shape() const;
  /// Whether it is a cache that a run made from that one.
  [[nodiscard]] bool follows(const HeldTensor& earlier) const;
  /// Of a cache: from the one that it follows, or else from nothing, with the zeros among `added`.
  [[nodiscard]] Growth growth(const Runtime& runtime, bool from_earlier) const;

 private:
  std::shared_ptr<const engine::Datum> datum_;
};

}  // namespace twinfer::experimental
