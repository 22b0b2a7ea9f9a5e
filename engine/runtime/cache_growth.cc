#include "engine/runtime/cache_growth.h"

#include <cstring>

namespace twinfer::engine {

CacheGrowth::CacheGrowth(const TensorView& before, const TensorView& after, size_t rows)
    : data_(before.data),
      rows_(rows),
      old_row_bytes_(byte_size(before.type, before.size() / rows)),
      new_row_bytes_(byte_size(after.type, after.size() / rows)) {}

void CacheGrowth::spread() const {
  for (size_t row = rows_; row-- > 1;) {
    std::memmove(data_ + row * new_row_bytes_, data_ + row * old_row_bytes_, old_row_bytes_);
  }
}

void CacheGrowth::undo() const {
  for (size_t row = 1; row < rows_; ++row) {
    std::memmove(data_ + row * old_row_bytes_, data_ + row * new_row_bytes_, old_row_bytes_);
  }
}

}  // namespace twinfer::engine
