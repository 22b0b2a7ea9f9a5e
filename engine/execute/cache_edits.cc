#include "engine/execute/cache_edits.h"

#include <cstring>

#include "engine/ops/tensor/scatter.h"

namespace twinfer::engine {

void CacheEdits::spread(const TensorView& before, const TensorView& after, size_t axis) {
  const size_t rows = element_count(after.shape.first(axis));
  const size_t old_bytes = byte_size(before.type, before.size() / rows);
  const size_t new_bytes = byte_size(after.type, after.size() / rows);
  if (old_bytes == new_bytes) return;
  edits_.push_back({before.data, old_bytes, new_bytes, rows});
  for (size_t row = rows; row-- > 1;) {
    std::memmove(before.data + row * new_bytes, before.data + row * old_bytes, old_bytes);
  }
}

void CacheEdits::save(const Node& scatter, const Operands& operands) {
  const size_t width = operands.output().width();
  for_cache_updates(scatter.attributes, operands, [&](size_t first, size_t, size_t count) {
    std::byte* data = operands.output().data + first * width;
    const size_t at = saved_.size();
    saved_.resize(at + count * width);
    std::memcpy(&saved_[at], data, count * width);
    edits_.push_back({.data = data, .old_bytes = count * width, .saved_at = at});
  });
}

void CacheEdits::undo() const {
  for (size_t i = edits_.size(); i-- > 0;) {
    const auto& [data, old_bytes, new_bytes, rows, saved_at] = edits_[i];
    if (rows == 0) std::memcpy(data, &saved_[saved_at], old_bytes);
    for (size_t row = 1; row < rows; ++row) {
      std::memmove(data + row * old_bytes, data + row * new_bytes, old_bytes);
    }
  }
}

}  // namespace twinfer::engine
