#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/tensor.h"

namespace twinfer::engine {

struct Attribute {
  enum class Kind { integer, real, text, integers, reals, texts, tensor, other };

  std::string name;
  Kind kind = Kind::other;
  std::vector<int64_t> integers;
  std::vector<float> reals;
  std::string text;
  std::vector<std::string> texts;
  Tensor tensor;
};

/// A node's attributes. Reading one as the wrong kind throws.
class Attributes {
 public:
  Attributes();
  // Out of line, because every copy of these costs download size.
  Attributes(const Attributes&);
  Attributes& operator=(const Attributes&);
  ~Attributes();

  [[nodiscard]] const Attribute* find(std::string_view name) const;
  [[nodiscard]] std::span<const Attribute> all() const { return attributes_; }
  [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }

  /// Throws if there is none.
  [[nodiscard]] int64_t integer(std::string_view name) const;
  [[nodiscard]] int64_t integer(std::string_view name, int64_t fallback) const;
  [[nodiscard]] bool flag(std::string_view name, bool fallback = false) const;
  [[nodiscard]] float real(std::string_view name, float fallback) const;
  [[nodiscard]] std::string_view text(std::string_view name, std::string_view fallback) const;
  /// The place of a string among `options`, or 0 if there is none. Throws if it is not listed.
  [[nodiscard]] size_t choice(std::string_view name,
                              std::initializer_list<const char*> options) const;
  /// Empty if there is none.
  [[nodiscard]] std::span<const int64_t> integers(std::string_view name) const;
  [[nodiscard]] std::span<const float> reals(std::string_view name) const;
  [[nodiscard]] std::span<const std::string> texts(std::string_view name) const;
  [[nodiscard]] Tensor tensor(std::string_view name) const;

  /// Adds an attribute, which hides any earlier one of its name.
  Attribute& add(std::string_view name, Attribute::Kind kind);
  Attributes& set_integer(std::string_view name, int64_t value);
  Attributes& set_real(std::string_view name, float value);
  Attributes& set_text(std::string_view name, std::string_view value);
  Attributes& set_integers(std::string_view name, std::span<const int64_t> values);

 private:
  [[nodiscard]] const Attribute* find(std::string_view name, Attribute::Kind kind) const;

  std::vector<Attribute> attributes_;
};

}  // namespace twinfer::engine
