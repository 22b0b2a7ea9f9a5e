#include "engine/api/experimental/encoded_tensor.h"

#include "engine/api/access.h"

namespace twinfer::experimental {

using engine::ApiAccess;

Tensor create_encoded_tensor(const Runtime& runtime, ElementType type,
                             std::span<const std::int64_t> shape, std::size_t bytes) {
  const bool has_text = type == ElementType::string;
  const size_t least = engine::checked_argument_bytes(has_text ? ElementType::uint32 : type, shape);
  if (has_text ? bytes < least : bytes != least)
    engine::fail(ErrorCode::invalid_input, {"an input has lost its data"});
  const engine::Tensor tensor(ApiAccess::unwrap(runtime)->allocator()->allocate(bytes), type,
                              shape);
  // Until they are filled, the last string has all the text.
  if (has_text && least > 0) {
    std::fill_n(tensor.as<std::byte>(), least, std::byte{0});
    tensor.as<uint32_t>()[tensor.size() - 1] = static_cast<uint32_t>(bytes - least);
  }
  return ApiAccess::wrap(tensor);
}

}  // namespace twinfer::experimental
