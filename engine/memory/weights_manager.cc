#include "engine/memory/weights_manager.h"

namespace twinfer::engine {

Buffer WeightsManager::packed(const Value& weights, const Value* scale, size_t transform,
                              FunctionRef<Buffer()> pack) {
  std::weak_ptr<std::byte>& held = copies_[{weights.id, scale ? scale->id : SIZE_MAX, transform}];
  Buffer copy = held.lock();
  if (!copy) held = copy = pack();
  return copy;
}

}  // namespace twinfer::engine
