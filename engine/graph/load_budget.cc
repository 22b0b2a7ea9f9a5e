#include "engine/graph/load_budget.h"

#include <algorithm>

#include "engine/core/message.h"
#include "engine/core/time_limit.h"

namespace twinfer::engine {
namespace {

// What any model may take, and how much more for each byte of its files.
constexpr uint64_t kBaseStructureBytes = uint64_t{128} << 20;
constexpr uint64_t kStructureBytesPerByte = 256;
constexpr uint64_t kBaseFoldingOperations = uint64_t{1} << 26;
constexpr uint64_t kFoldingOperationsPerByte = 64;

/// Enough for arithmetic on shapes, which is folded even when the budget is used up.
constexpr uint64_t kLeastOperationsPerFold = 1024;

}  // namespace

LoadBudget::LoadBudget(const LoadBudget& other, Allocator& allocator)
    : counted_(allocator),
      stored_bytes_(other.stored_bytes_),
      folding_operations_(other.folding_operations_) {
  count_structure(other.structure_bytes_);
}

void LoadBudget::add_stored_bytes(uint64_t bytes) { stored_bytes_ += bytes; }

uint64_t LoadBudget::most_structure_bytes() const {
  return kBaseStructureBytes + kStructureBytesPerByte * stored_bytes_;
}

void LoadBudget::count_structure(uint64_t bytes) {
  count_work(bytes);
  structure_bytes_ += bytes;
  if (is_exceeded()) {
    fail(ErrorCode::limit_exceeded,
         {"with its functions inlined and its operators expanded, the graph would take over ",
          most_structure_bytes() >> 20, " MiB, which is the limit for a file of this size"});
  }
  counted_.add(static_cast<size_t>(bytes));
}

void LoadBudget::try_folding(FunctionRef<void()> fold) {
  const uint64_t total = kBaseFoldingOperations + kFoldingOperationsPerByte * stored_bytes_;
  // One node gets half of what is left, so that it cannot starve those after it.
  const uint64_t allowed =
      (total - std::min(total, folding_operations_)) / 2 + kLeastOperationsPerFold;
  folding_operations_ += operations_of(allowed, fold);
}

}  // namespace twinfer::engine
