#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>

namespace twinfer::engine {

/// The most axes that a tensor may have.
inline constexpr size_t kMaxRank = 12;

[[noreturn]] void fail_rank_limit();

/// One item for each axis of a tensor, held without the heap so that a run allocates nothing.
template <class T>
class PerAxis {
 public:
  PerAxis() = default;
  explicit PerAxis(size_t count, T item = {}) : size_(count) {
    if (count > kMaxRank) fail_rank_limit();
    items_.fill(item);
  }
  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for the span that it copies.
  PerAxis(std::span<const T> items) : PerAxis(items.size()) {
    std::ranges::copy(items, items_.begin());
  }
  PerAxis(std::initializer_list<T> items) : PerAxis(std::span(items.begin(), items.size())) {}

  void push_back(T item) {
    if (size_ == kMaxRank) fail_rank_limit();
    items_[size_++] = item;
  }
  void pop_back() { --size_; }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return items_.data(); }
  [[nodiscard]] const T* data() const { return items_.data(); }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }
  T& operator[](size_t axis) { return items_[axis]; }
  const T& operator[](size_t axis) const { return items_[axis]; }
  [[nodiscard]] T& back() { return items_[size_ - 1]; }
  [[nodiscard]] const T& back() const { return items_[size_ - 1]; }

  bool operator==(const PerAxis& other) const { return std::ranges::equal(*this, other); }

 private:
  std::array<T, kMaxRank> items_{};
  size_t size_ = 0;
};

}  // namespace twinfer::engine
