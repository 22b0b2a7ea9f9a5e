// Symbolic dimensions, so that one shape rule serves both loading and planning.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/shape.h"

namespace twinfer::engine {

/// A constant, a polynomial over symbols, or unknown. What it cannot express becomes unknown.
class Dim {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): rules mix dimensions with plain numbers.
  Dim(int64_t constant = 0) : constant_(constant) {}
  // Out of line, because every copy of these costs download size.
  Dim(const Dim&);
  Dim& operator=(const Dim&);
  ~Dim();

  /// A size that only a run knows. `id` is not zero.
  static Dim symbol(uint32_t id);
  static Dim unknown();

  [[nodiscard]] bool is_unknown() const { return unknown_; }
  [[nodiscard]] bool is_constant() const { return !unknown_ && !terms_; }
  [[nodiscard]] bool is(int64_t size) const { return is_constant() && constant_ == size; }
  [[nodiscard]] bool is_symbol() const;
  /// Of a constant.
  [[nodiscard]] int64_t value() const { return constant_; }
  /// True if it is a sum of products of sizes, which no run can make negative.
  [[nodiscard]] bool is_never_negative() const;

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  friend Dim floor_div(const Dim& a, const Dim& b);
  /// True if the two are equal in every run.
  friend bool always_equal(const Dim& a, const Dim& b);

 private:
  struct Term {
    std::array<uint32_t, 4> symbols;  // Descending, then zeros.
    int64_t coefficient;
    bool operator==(const Term&) const = default;
  };
  using Terms = std::vector<Term>;

  [[nodiscard]] Terms all_terms() const;
  static Dim sum_of(const Terms& terms);

  int64_t constant_ = 0;
  bool unknown_ = false;
  std::shared_ptr<const Terms> terms_;  // Those with symbols, in order. Null if there are none.
};

/// True if the two are different constants.
bool never_equal(const Dim& a, const Dim& b);

using Dims = std::vector<Dim>;

Dims to_dims(ShapeView shape);
/// Absent unless all are constants.
std::optional<std::vector<int64_t>> constants_of(std::span<const Dim> dims);
Dim product(std::span<const Dim> dims);
bool always_equal(const Dims& a, const Dims& b);
/// Such as "[?,3,224,224]".
std::string to_text(const Dims& dims);

}  // namespace twinfer::engine
