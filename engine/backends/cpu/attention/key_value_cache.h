#pragma once

#include <atomic>

#include "engine/backends/cpu/attention/attention_job.h"

namespace twinfer::engine {

/// A decoder's keys or values, of [batch, heads, tokens, features], packed as attention reads them.
///
/// It never changes. A longer cache shares its memory, and writes only past its end. The first to
/// extend it gets that room, and any later one makes a copy.
class KeyValueCache final : public TokenCache {
 public:
  enum class Role { keys, values };

  /// What becomes of one sample. Its tokens after those that remain are zeros.
  struct Change {
    size_t kept;   // The first of the past's tokens.
    size_t added;  // The first of the new ones.
    /// So many of the first then leave a sliding window. `head` still gives them.
    size_t evicted = 0;

    bool operator==(const Change&) const = default;
  };

  struct Extension {
    const Cpu& cpu;
    Allocator& allocator;
    Role role;
    const Datum& past;
    /// Of float32, float16 or bfloat16, as the past is. It needs no data if nothing is added.
    TensorView added;
    /// The tokens that its shape has.
    size_t length;
    std::span<const Change> changes;
  };

  /// `changes` keep no more tokens than the past has.
  static std::shared_ptr<KeyValueCache> extend(const Extension& extension);
  /// The cache that `whole` is, or else a packed copy.
  static std::shared_ptr<const KeyValueCache> of(const Cpu& cpu, Allocator& allocator, Role role,
                                                 const Datum& whole);

  KeyValueCache(ElementType element_type, ShapeView dimensions)
      : TokenCache(element_type, dimensions) {}

  void read_tokens(size_t first, size_t count, std::span<std::byte> into) const override;

  /// One head among all samples', from its first kept token on.
  [[nodiscard]] PackedHead head(size_t index) const;

 private:
  struct Storage;
  /// Places in the storage.
  struct Tokens {
    size_t kept;
    size_t first;
    size_t end;
  };

  static const KeyValueCache* packed_as(const Cpu& cpu, Role role, const Datum& datum);
  /// Whether it can take the room after its end.
  [[nodiscard]] bool claim(std::span<const Change> changes) const;
  void read_head(size_t head, size_t first, size_t count, std::byte* into) const;
  void copy_kept(const Extension& extension, const KeyValueCache* past);

  std::shared_ptr<Storage> storage_;
  std::vector<Tokens> samples_;
  /// It may grow in place while the storage's is the same.
  uint64_t version_ = 0;
};

}  // namespace twinfer::engine
