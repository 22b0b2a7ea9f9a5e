#pragma once

#include <memory>
#include <vector>

#include "engine/core/datum.h"
#include "engine/graph/placeholder.h"

namespace twinfer::engine {

/// The tensors bound to one graph's placeholders, by their index in its signature. Every run takes
/// one of these. A copy shares the tensors' elements.
class PlaceholderBindings {
 public:
  struct Entry {
    Datum datum;
    /// True of an output that the caller bound, for runs to write into.
    bool is_destination = false;
    /// The bytes of a fed-back input's buffer, where a run made it with room to grow.
    size_t capacity = 0;
  };

  /// After each run, the output becomes the input.
  struct Feedback {
    size_t output;
    size_t input;
  };

  PlaceholderBindings(std::shared_ptr<const Signature> signature,
                      std::shared_ptr<Allocator> allocator);

  [[nodiscard]] const std::shared_ptr<const Signature>& signature() const { return signature_; }
  [[nodiscard]] Allocator& allocator() const { return *allocator_; }
  [[nodiscard]] const Entry& entry(size_t index) const { return entries_[index]; }
  [[nodiscard]] Entry& entry(size_t index) { return entries_[index]; }
  [[nodiscard]] bool has(size_t index) const { return static_cast<bool>(entries_[index].datum); }

  /// Throws if the tensor does not fit.
  void set(size_t index, const Datum& datum);
  /// Binds an input that is a sequence or a map, as Datum holds it. Throws if it does not fit.
  void set_parts(size_t index, ValueKind kind, std::span<const Tensor> parts);

  /// These throw if nothing is bound. The tensor of a map is its values.
  [[nodiscard]] const Datum& datum(size_t index) const;
  [[nodiscard]] Tensor on_host(size_t index) const;

  /// What `allocate` binds: zeros, or a copy of an initializer. Throws if it needs a shape.
  [[nodiscard]] Tensor make_tensor(size_t index, std::optional<ShapeView> shape) const;

  void feed_back(size_t output, size_t input);
  [[nodiscard]] std::span<const Feedback> feedback() const { return feedback_; }

 private:
  std::shared_ptr<const Signature> signature_;
  std::shared_ptr<Allocator> allocator_;
  mutable std::vector<Entry> entries_;  // See `on_host`.
  std::vector<Feedback> feedback_;
};

}  // namespace twinfer::engine
