// What every form of attention comes down to. It takes a block of queries at a time, so that their
// scores never leave the cache, and passes over the keys that none of them sees.
#pragma once

#include "engine/backends/cpu/gemm/gemm.h"

namespace twinfer::engine {

/// The keys in one panel of packed keys.
inline size_t key_panel_width(const KernelTable& kernels) {
  return kernels.tile_vectors * kernels.lanes;
}

/// Keys are panels of [depth, key_panel_width], and values what `pack` makes of [capacity, width].
struct PackedHead {
  [[nodiscard]] const std::byte* at(size_t element) const {
    return data + element * (type == ElementType::float32 ? 4 : 2);
  }

  const std::byte* data = nullptr;
  ElementType type = ElementType::float32;
  size_t capacity = 0;
  size_t first = 0;  // The place of key 0.
};

/// One head's keys and values.
struct HeadMemory {
  // Either these, of [depth, keys] and [keys, width], which are packed as they are needed,
  MatrixView keys{};
  MatrixView values{};
  // or these.
  PackedHead packed_keys;
  PackedHead packed_values;
  /// Of key 0 in its text. Sums are cut into runs at fixed
  /// positions, so a query's result does not depend on how the text was divided among runs.
  size_t position = 0;
};

struct QueryRow {
  const float* query;
  float* out;
  /// The keys that it sees. With none, its result is NaN, as the softmax of -infinity is.
  size_t begin;
  size_t end;
  /// Added to the scores, from key `begin` on. May be null.
  Broadcast bias;
  /// A score that takes a share of the softmax, and has no value. May be null.
  const float* sink;
  /// If it is not null, it gets the weight of each of the `keys`.
  float* weights;
};

struct AttentionShape {
  size_t heads;  // Of queries, in all samples.
  size_t group;  // So many neighbours share their keys and values.
  size_t queries;
  size_t keys;  // The most that one block of queries may see.
  size_t depth;
  size_t width;
  bool is_cached;
};

class AttentionJob {
 public:
  struct Sources {
    FunctionRef<HeadMemory(size_t head)> memory_of;
    /// Fills in one head's rows, from this query on.
    FunctionRef<void(size_t head, size_t first_query, std::span<QueryRow>)> locate;
    float scale;
    float softcap;  // Zero for none.
    /// Whether a softmax of NaNs becomes zeros.
    bool zeroes_nans = false;
    size_t keys = 0;  // For a row's `weights`.
  };

  AttentionJob(const Cpu& cpu, const AttentionShape& shape, Scratch& scratch);
  void run(const Sources& sources) const;

 private:
  class Block;

  void run_spread(const Sources& sources) const;
  void pack_whole(HeadMemory& memory, float* to) const;

  AttentionShape shape_;
  Cpu team_;
  size_t groups_;
  size_t block_queries_;
  size_t blocks_;
  /// Whether the threads share each block, for want of enough blocks.
  bool is_spread_;
  size_t score_floats_;
  size_t sum_floats_;
  uint64_t slot_floats_;  // For each thread, or for each group if it is spread.
  float* floats_;
};

}  // namespace twinfer::engine
