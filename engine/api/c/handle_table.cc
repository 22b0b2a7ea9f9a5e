#include "engine/api/c/handle_table.h"

#include <array>

#include "engine/api/c/status.h"

namespace twinfer::c_api {
namespace {

// From the top: 32 bits of generation, 4 of kind and 28 of index.
constexpr int kKindShift = 28;
constexpr int kGenerationShift = 32;
constexpr uint64_t kMostSlots = uint64_t{1} << kKindShift;

uint32_t index_in(uint64_t handle) { return handle % kMostSlots; }
Kind kind_in(uint64_t handle) { return static_cast<Kind>(uint32_t(handle) >> kKindShift); }
uint32_t generation_in(uint64_t handle) { return handle >> kGenerationShift; }

std::string name_of(Kind kind) {
  static constexpr std::array kNames = {"backend", "graph", "event"};
  return kNames[static_cast<size_t>(kind) - 1];
}

[[noreturn]] void refuse(Kind kind, const std::string& fault) {
  throw Refusal{TWINFER_INVALID_HANDLE, "the " + name_of(kind) + " handle " + fault};
}

}  // namespace

uint64_t HandleTable::insert(Kind kind, const std::shared_ptr<void>& object) {
  const auto lock = mutex_.lock();
  if (free_indices_.empty()) {
    if (slots_.size() == kMostSlots) throw Refusal{TWINFER_LIMIT_EXCEEDED, "too many handles"};
    slots_.emplace_back();
    // With room for every index, `take` cannot fail.
    free_indices_.reserve(slots_.capacity());
    free_indices_.push_back(slots_.size() - 1);
  }
  const uint32_t index = free_indices_.back();
  free_indices_.pop_back();
  Slot& slot = slots_[index];
  const uint64_t generation = generation_in(slot.handle) + 1;
  slot = {object, generation << kGenerationShift | uint64_t(kind) << kKindShift | index};
  return slot.handle;
}

std::shared_ptr<void> HandleTable::find(Kind kind, uint64_t handle) {
  const auto lock = mutex_.lock();
  return slot_of(kind, handle).object;
}

std::shared_ptr<void> HandleTable::take(Kind kind, uint64_t handle) {
  const auto lock = mutex_.lock();
  Slot& slot = slot_of(kind, handle);
  if (generation_in(handle) < last_generation_) free_indices_.push_back(index_in(handle));
  return std::move(slot.object);
}

HandleTable::Slot& HandleTable::slot_of(Kind kind, uint64_t handle) {
  if (handle == 0) refuse(kind, "is null");
  if (index_in(handle) >= slots_.size() || generation_in(handle) == 0 ||
      generation_in(handle) > generation_in(slots_[index_in(handle)].handle)) {
    refuse(kind, "was never given out");
  }
  Slot& slot = slots_[index_in(handle)];
  if (slot.handle != handle || !slot.object) refuse(kind, "has been released");
  if (kind_in(handle) != kind) refuse(kind, "is of another kind: " + name_of(kind_in(handle)));
  return slot;
}

}  // namespace twinfer::c_api
