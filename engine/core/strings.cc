#include "engine/core/strings.h"

#include "engine/core/message.h"
#include "engine/core/time_limit.h"

namespace twinfer::engine {

Tensor make_strings(Allocator& allocator, ShapeView shape,
                    FunctionRef<std::string_view(size_t)> string_at) {
  constexpr uint64_t kMostBytes = INT32_MAX;
  const size_t count = element_count(shape);
  uint64_t bytes = checked_byte_size(ElementType::string, shape);
  for (size_t i = 0; i < count && bytes <= kMostBytes; ++i) {
    count_work(1);
    bytes += string_at(i).size();
  }
  if (bytes > kMostBytes)
    fail(ErrorCode::limit_exceeded, {"a tensor of strings may take at most 2 GiB"});

  Tensor tensor(allocator.allocate(static_cast<size_t>(bytes)), ElementType::string, shape);
  auto* const ends = tensor.as<uint32_t>();
  char* const text = reinterpret_cast<char*>(ends + count);
  char* next = text;
  for (size_t i = 0; i < count; ++i) {
    next = std::ranges::copy(string_at(i), next).out;
    ends[i] = static_cast<uint32_t>(next - text);
  }
  return tensor;
}

}  // namespace twinfer::engine
