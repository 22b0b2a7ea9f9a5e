#pragma once

#include <cstdint>
#include <memory>
#include <vector>
#include "engine/core/locks.h"

namespace twinfer::c_api {

enum class Kind : uint8_t { backend = 1, graph, event };

/// Maps handles to objects. A handle is a slot's index, the slot's generation and the object's
/// kind. Safe from any thread.
class HandleTable {
 public:
  /// A slot that has served `last_generation` is never used again, so no handle comes twice.
  explicit HandleTable(uint32_t last_generation = UINT32_MAX) : last_generation_(last_generation) {}

  uint64_t insert(Kind kind, const std::shared_ptr<void>& object);
  /// Checks a handle and shares its object in one step, so that a release cannot come between.
  /// Throws a Refusal that says what is wrong with a bad one.
  [[nodiscard]] std::shared_ptr<void> find(Kind kind, uint64_t handle);
  /// The same, and the handle is stale from then on. The object is destroyed outside the lock.
  std::shared_ptr<void> take(Kind kind, uint64_t handle);

 private:
  struct Slot {
    std::shared_ptr<void> object;  // Null while the slot is free.
    uint64_t handle = 0;           // The last that it gave out.
  };

  Slot& slot_of(Kind kind, uint64_t handle);

  const uint32_t last_generation_;
  engine::Mutex mutex_;
  std::vector<Slot> slots_;
  std::vector<uint32_t> free_indices_;
};

}  // namespace twinfer::c_api
