#include "engine/ops/attention/heads.h"

#include "engine/core/message.h"

namespace twinfer::engine {

int64_t head_count(const Attributes& attributes, const char* name) {
  const int64_t count = attributes.integer(name);
  if (count < 1 || count > INT32_MAX) reject({name, " must be from 1 to 2^31-1, not ", count});
  return count;
}

Dim head_size(const Dim& features, int64_t heads) {
  if (features.is_constant() && features.value() % heads != 0) {
    reject({features.value(), " features do not divide among ", heads, " heads"});
  }
  return floor_div(features, heads);
}

void require_even_groups(const Dim& query_heads, const Dim& key_heads) {
  if (key_heads.is(0)) reject({"the keys have no heads"});
  if (never_equal(floor_div(query_heads, key_heads) * key_heads, query_heads)) {
    reject({query_heads.value(), " query heads do not divide among ", key_heads.value(),
            " key heads"});
  }
}

}  // namespace twinfer::engine
