#pragma once

#include <span>

#include "engine/core/allocator.h"
#include "engine/core/element_traits.h"
#include "engine/core/shape.h"

namespace twinfer::engine {

/// A dense, row-major array that someone else owns.
struct TensorView {
  ElementType type = ElementType::float32;
  ShapeView shape;
  std::byte* data = nullptr;  // Null for an optional operand that is left out.

  explicit operator bool() const { return data != nullptr; }
  [[nodiscard]] size_t size() const { return element_count(shape); }
  [[nodiscard]] size_t width() const { return width_of(type); }
  /// Of strings, with their text: see strings.h.
  [[nodiscard]] std::span<std::byte> bytes() const;
  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

/// A dense, row-major array. Copies share their elements.
class Tensor {
 public:
  /// No tensor.
  Tensor();
  /// The elements are not initialised, but strings are empty.
  Tensor(Allocator& allocator, ElementType type, ShapeView shape);
  /// Over memory that holds such a tensor.
  Tensor(Buffer buffer, ElementType type, ShapeView shape);
  // Out of line, because every copy of these costs download size.
  Tensor(const Tensor&);
  Tensor(Tensor&&) noexcept;
  Tensor& operator=(const Tensor&);
  Tensor& operator=(Tensor&&) noexcept;
  ~Tensor();

  template <class T>
  static Tensor of(Allocator& allocator, ElementType type, ShapeView shape,
                   std::span<const T> elements) {
    Tensor tensor(allocator, type, shape);
    std::ranges::copy(elements, tensor.as<T>());
    return tensor;
  }

  explicit operator bool() const { return buffer_ != nullptr; }
  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] size_t size() const { return element_count(shape_); }
  [[nodiscard]] std::span<std::byte> bytes() const { return view().bytes(); }
  [[nodiscard]] TensorView view() const { return {type_, shape_, buffer_.get()}; }
  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  template <class T>
  [[nodiscard]] T* as() const {
    return view().as<T>();
  }

  /// The same elements, shared, under another shape of the same size.
  [[nodiscard]] Tensor reshaped(ShapeView shape) const;

 private:
  ElementType type_ = ElementType::float32;
  Shape shape_;
  Buffer buffer_;
};

Tensor zeros(Allocator& allocator, ElementType type, ShapeView shape);

/// A copy whose axis `i` is the source's axis `permutation[i]`.
void transpose(const TensorView& from, const Permutation& permutation, std::byte* to);

}  // namespace twinfer::engine
