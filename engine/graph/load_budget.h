#pragma once

#include <cstdint>

#include "engine/core/allocator.h"
#include "engine/core/function_ref.h"

namespace twinfer::engine {

/// Keeps the cost of loading in proportion to the model's files. Inlined functions, expanded
/// operators and folded constants could each let a few hundred bytes ask for hours or gigabytes.
/// It depends on the model alone, so every target folds the same nodes.
class LoadBudget {
 public:
  explicit LoadBudget(Allocator& allocator) : counted_(allocator) {}
  /// For a copy of the graph.
  LoadBudget(const LoadBudget& other, Allocator& allocator);

  /// Raises the budget for bytes that the model's files really have.
  void add_stored_bytes(uint64_t bytes);

  /// Counts memory that nodes, values and names take. Throws past the budget or the memory limit.
  void count_structure(uint64_t bytes);
  [[nodiscard]] bool is_exceeded() const { return structure_bytes_ > most_structure_bytes(); }

  /// Calls `fold`, and stops it if it takes more than the budget allows.
  void try_folding(FunctionRef<void()> fold);

 private:
  [[nodiscard]] uint64_t most_structure_bytes() const;

  CountedBytes counted_;
  uint64_t stored_bytes_ = 0;
  uint64_t structure_bytes_ = 0;
  uint64_t folding_operations_ = 0;
};

}  // namespace twinfer::engine
