// A tensor of strings is one block of memory: for each string the offset of its end, as a uint32,
// and then all their bytes. Its size depends on its data, so no plan can hold one.
#pragma once

#include <string_view>

#include "engine/core/function_ref.h"
#include "engine/core/tensor.h"

namespace twinfer::engine {

/// Reads such a tensor.
class Strings {
 public:
  explicit Strings(const TensorView& tensor)
      : ends_(tensor.as<const uint32_t>(), tensor.size()),
        text_(reinterpret_cast<const char*>(ends_.data() + ends_.size())) {}

  [[nodiscard]] size_t size() const { return ends_.size(); }
  std::string_view operator[](size_t index) const {
    return {text_ + (index == 0 ? 0 : ends_[index - 1]), text_ + ends_[index]};
  }

 private:
  std::span<const uint32_t> ends_;
  const char* text_;
};

/// Asks for each string twice, to measure and to copy it. A view need last only until the next.
Tensor make_strings(Allocator& allocator, ShapeView shape,
                    FunctionRef<std::string_view(size_t index)> string_at);

}  // namespace twinfer::engine
