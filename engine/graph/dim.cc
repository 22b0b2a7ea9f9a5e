#include "engine/graph/dim.h"

#include <algorithm>

namespace twinfer::engine {
namespace {

constexpr size_t kMaxTerms = 8;

/// Not __builtin_mul_overflow, which calls into 128-bit arithmetic on wasm.
std::optional<int64_t> checked_product(int64_t a, int64_t b) {
  const auto wrapped = static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  if (a == -1 ? b == INT64_MIN : a != 0 && wrapped / a != b) return std::nullopt;
  return wrapped;
}

}  // namespace

Dim::Dim(const Dim&) = default;
Dim& Dim::operator=(const Dim&) = default;
Dim::~Dim() = default;

Dim Dim::symbol(uint32_t id) { return sum_of({{{id}, 1}}); }

Dim Dim::unknown() {
  Dim dim;
  dim.unknown_ = true;
  return dim;
}

Dim::Terms Dim::all_terms() const {
  Terms terms = terms_ ? *terms_ : Terms();
  if (constant_ != 0) terms.push_back({{}, constant_});
  return terms;
}

Dim Dim::sum_of(const Terms& terms) {
  Terms merged;
  for (const Term& term : terms) {
    auto at =
        std::ranges::find_if(merged, [&](const Term& t) { return t.symbols <= term.symbols; });
    if (at == merged.end() || at->symbols != term.symbols) {
      merged.insert(at, term);
    } else if (__builtin_add_overflow(at->coefficient, term.coefficient, &at->coefficient)) {
      return unknown();
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  Dim sum;
  if (!merged.empty() && merged.back().symbols[0] == 0) {
    sum.constant_ = merged.back().coefficient;
    merged.pop_back();
  }
  if (merged.size() > kMaxTerms) return unknown();
  if (!merged.empty()) sum.terms_ = std::make_shared<const Terms>(std::move(merged));
  return sum;
}

bool Dim::is_symbol() const {
  return terms_ && always_equal(*this, symbol(terms_->front().symbols[0]));
}

bool Dim::is_never_negative() const {
  return !unknown_ && std::ranges::all_of(all_terms(), [](auto& t) { return t.coefficient > 0; });
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.unknown_ || b.unknown_) return Dim::unknown();
  if (a.is_constant() && b.is_constant()) {
    int64_t sum = 0;
    return __builtin_add_overflow(a.constant_, b.constant_, &sum) ? Dim::unknown() : sum;
  }
  Dim::Terms terms = a.all_terms();
  for (const Dim::Term& term : b.all_terms()) terms.push_back(term);
  return Dim::sum_of(terms);
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.unknown_ || b.unknown_) return Dim::unknown();
  if (a.is_constant() && b.is_constant()) {
    const auto result = checked_product(a.constant_, b.constant_);
    return result ? *result : Dim::unknown();
  }
  Dim::Terms terms;
  for (const Dim::Term& left : a.all_terms()) {
    for (Dim::Term term : b.all_terms()) {
      const auto coefficient = checked_product(left.coefficient, term.coefficient);
      if (!coefficient) return Dim::unknown();
      term.coefficient = *coefficient;
      for (uint32_t symbol : left.symbols) {
        for (uint32_t& held : term.symbols) {
          if (symbol > held) std::swap(symbol, held);
        }
        if (symbol != 0) return Dim::unknown();
      }
      terms.push_back(term);
    }
  }
  return Dim::sum_of(terms);
}

Dim floor_div(const Dim& a, const Dim& b) {
  if (a.unknown_ || b.unknown_) return Dim::unknown();
  if (a.is_constant() && b.is_constant() && b.constant_ > 0) {
    return a.constant_ / b.constant_ - (a.constant_ % b.constant_ < 0 ? 1 : 0);
  }
  const Dim::Terms divisor = b.all_terms();
  if (divisor.size() != 1 || divisor[0].coefficient < 0) return Dim::unknown();
  Dim::Terms terms = a.all_terms();
  for (Dim::Term& term : terms) {
    if (term.coefficient % divisor[0].coefficient != 0) return Dim::unknown();
    term.coefficient /= divisor[0].coefficient;
    for (const uint32_t symbol : divisor[0].symbols) {
      if (symbol == 0) break;
      const auto at = std::ranges::find(term.symbols, symbol);
      if (at == term.symbols.end()) return Dim::unknown();
      *std::shift_left(at, term.symbols.end(), 1) = 0;
    }
  }
  return Dim::sum_of(terms);
}

bool always_equal(const Dim& a, const Dim& b) {
  if (a.unknown_ || b.unknown_ || a.constant_ != b.constant_) return false;
  return a.terms_ && b.terms_ ? *a.terms_ == *b.terms_ : a.terms_ == b.terms_;
}

bool never_equal(const Dim& a, const Dim& b) {
  return a.is_constant() && b.is_constant() && a.value() != b.value();
}

Dims to_dims(ShapeView shape) { return {shape.begin(), shape.end()}; }

std::optional<std::vector<int64_t>> constants_of(std::span<const Dim> dims) {
  std::vector<int64_t> constants;
  for (const Dim& dim : dims) {
    if (!dim.is_constant()) return std::nullopt;
    constants.push_back(dim.value());
  }
  return constants;
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim& dim : dims) result = result * dim;
  return result;
}

bool always_equal(const Dims& a, const Dims& b) {
  return std::ranges::equal(a, b, [](const Dim& x, const Dim& y) { return always_equal(x, y); });
}

std::string to_text(const Dims& dims) {
  std::string text = "[";
  for (const Dim& dim : dims) {
    if (text.size() > 1) text += ',';
    text += dim.is_constant() ? std::to_string(dim.value()) : "?";
  }
  return text + ']';
}

}  // namespace twinfer::engine
