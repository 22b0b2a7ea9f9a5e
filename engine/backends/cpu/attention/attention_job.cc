#include "engine/backends/cpu/attention/attention_job.h"

#include <cmath>

#include "engine/backends/cpu/gemm/panels.h"
#include "engine/core/time_limit.h"
#include "engine/math/scalar_math.h"

namespace twinfer::engine {
namespace {

/// Of one or several heads. Every tile height divides it.
constexpr size_t kRowsPerBlock = 48;
/// The weighted values are summed in runs of so many keys. It decides bits.
constexpr size_t kKeysPerRun = 128;
/// Up to so many rows wait for the keys to come from memory.
constexpr size_t kFewRows = 8;
constexpr size_t kWidestPanel = kMostTileVectors * kMostLanes;
constexpr float kNoBias = -0.F;

}  // namespace

/// Its three stages each take a range, so that threads can share them.
class AttentionJob::Block {
 public:
  Block(const AttentionJob& job, const Sources& sources, const HeadMemory& memory, size_t group,
        size_t index, size_t slot)
      : kernels_(job.team_.kernels()),
        few_rows_(job.shape_.is_cached ? job.team_.decoder().few_rows[job.team_.fuses() ? 1 : 0]
                                       : nullptr),
        shape_(job.shape_),
        sources_(sources),
        memory_(memory),
        scores_(job.floats_ + slot * job.slot_floats_),
        sums_(scores_ + job.score_floats_),
        totals_(sums_ + job.sum_floats_) {
    const size_t first = index * job.block_queries_;
    const size_t queries = std::min(job.block_queries_, shape_.queries - first);
    for (; count_ < queries * shape_.group; count_ += queries) {
      sources.locate(group * shape_.group + count_ / queries, first, {&rows_[count_], queries});
    }
    for (size_t row = 0; row < count_; ++row) {
      if (rows_[row].begin >= rows_[row].end) continue;
      begin_ = std::min(begin_, rows_[row].begin);
      end_ = std::max(end_, rows_[row].end);
    }
    begin_ = std::min(begin_, end_);
    lead_ = (memory.packed_keys.first + begin_) % key_panel_width(kernels_);
    // An odd number of cache lines spreads the rows over the cache's sets.
    stride_ = (round_up(column_of(end_), kMostLanes) + kWidestPanel) | kMostLanes;
  }

  [[nodiscard]] float* spare() const { return totals_ + kRowsPerBlock; }

  void score(size_t part = 0, size_t parts = 1) {
    const size_t full = key_panel_width(kernels_);
    const size_t panels = begin_ < end_ ? ceil_div(column_of(end_), full) : 0;
    const PackedHead& packed = memory_.packed_keys;
    const MatrixView& keys = memory_.keys;
    for (size_t row = 0; row < count_; ++row) pointers_[row] = rows_[row].query;
    const size_t first = panels * part / parts;
    const size_t last = panels * (part + 1) / parts;
    if (takes_few_rows(packed)) return score_few_rows(first, last);
    for (size_t panel = first; panel < last; ++panel) {
      const size_t key = packed.first + begin_ - lead_ + panel * full;
      const size_t columns = std::min(full, (packed.data ? packed.capacity : keys.columns) - key);
      multiply_by(packed, key * shape_.depth,
                  {keys.data, shape_.depth, columns, keys.row_stride, keys.column_stride},
                  key * keys.column_stride, {.out = scores_ + panel * full, .out_stride = stride_});
    }
  }

  void weigh(size_t part = 0, size_t parts = 1) const {
    for (size_t row = part; row < count_; row += parts) {
      const auto& [query, out, begin, end, bias, sink, weights] = rows_[row];
      float* const line = scores_ + row * stride_;
      totals_[row] = NAN;
      if (weights)
        std::fill_n(weights, sources_.keys, begin < end || sources_.zeroes_nans ? 0 : NAN);
      if (begin >= end) continue;
      float* const seen = line + column_of(begin);
      float scale = sources_.scale;
      if (sources_.softcap > 0) {
        const float narrowing = scale / sources_.softcap;
        kernels_.multiply({seen, 1}, {&narrowing, 0}, seen, end - begin);
        kernels_.activate({Activation::Kind::tanh}, seen, seen, 1, end - begin, 0);
        scale = sources_.softcap;
      }
      const auto [highest, sum] = kernels_.exponentiate(
          seen, scale, bias.data ? bias : Broadcast{&kNoBias, 0}, seen, end - begin);
      totals_[row] = sink ? sum + static_cast<float>(math::exp(*sink - highest)) : sum;
      const float inverse = 1 / totals_[row];
      if (weights && !std::isnan(inverse))
        kernels_.multiply({seen, 1}, {&inverse, 0}, weights + begin, end - begin);
      else if (weights && !sources_.zeroes_nans)
        std::fill_n(weights, sources_.keys, NAN);
      std::fill(line, seen, 0.F);
      std::fill(line + column_of(end), line + column_of(end_), 0.F);
    }
  }

  void blend(size_t part = 0, size_t parts = 1) {
    const Panels panels(kernels_.lanes, kernels_.tile_vectors, shape_.width);
    const size_t first = panels.count() * part / parts;
    const size_t last = panels.count() * (part + 1) / parts;
    const size_t stride = round_up(shape_.width, kernels_.lanes);
    const PackedHead& packed = memory_.packed_values;
    const MatrixView& values = memory_.values;
    for (size_t row = 0; row < count_; ++row) pointers_[row] = scores_ + row * stride_;
    for (size_t key = begin_, count = 0; key < end_; key += count) {
      count = std::min(end_ - key, kKeysPerRun - (memory_.position + key) % kKeysPerRun);
      FewRows few = few_rows_of(packed, column_of(key), count, key > begin_, stride);
      for (size_t panel = first; panel < last; ++panel) {
        const size_t column = panels.first_column(panel);
        const size_t width = panels.width(panel);
        const size_t element = column * packed.capacity + (packed.first + key) * width;
        if (takes_few_rows(packed)) {
          few.panels[few.panel_count++] = {packed.at(element), width, sums_ + column};
          if (few.panel_count < kMemoryStreams && panel + 1 < last) continue;
          few_rows_(few);
          few.panel_count = 0;
          continue;
        }
        multiply_by(packed, element,
                    {values.data, count, std::min(width, shape_.width - column), values.row_stride,
                     values.column_stride},
                    key * values.row_stride + column * values.column_stride,
                    {.offset = column_of(key),
                     .addend = key > begin_ ? sums_ + column : nullptr,
                     .addend_stride = stride,
                     .out = sums_ + column,
                     .out_stride = stride});
      }
    }
    // The softmax's division waits for the results, which are fewer than the scores.
    const size_t column = std::min(panels.first_column(first), shape_.width);
    const size_t columns = std::min(panels.first_column(last), shape_.width) - column;
    for (size_t row = 0; row < count_; ++row) {
      const float inverse = 1 / totals_[row];
      kernels_.multiply({sums_ + row * stride + column, 1}, {&inverse, 0}, rows_[row].out + column,
                        columns);
      if (shape_.keys == 0 || (sources_.zeroes_nans && std::isnan(inverse)))
        std::fill_n(rows_[row].out + column, columns, 0.F);
    }
  }

 private:
  [[nodiscard]] size_t column_of(size_t key) const { return key - begin_ + lead_; }

  [[nodiscard]] bool takes_few_rows(const PackedHead& packed) const {
    return few_rows_ && count_ <= kFewRows && shape_.depth > 0 &&
           packed.type != ElementType::bfloat16;
  }

  /// It has no panels yet.
  [[nodiscard]] FewRows few_rows_of(const PackedHead& packed, size_t offset, size_t depth,
                                    bool adds, size_t out_stride) const {
    return {.rows = pointers_.data(),
            .row_count = count_,
            .offset = offset,
            .depth = depth,
            .are_float16 = packed.type == ElementType::float16,
            .adds = adds,
            .out_stride = out_stride};
  }

  void score_few_rows(size_t first, size_t last) const {
    const PackedHead& packed = memory_.packed_keys;
    const size_t width = key_panel_width(kernels_);
    const size_t length = ceil_div(last - first, kMemoryStreams);
    const size_t run = run_length(shape_.depth);
    for (size_t start = first; start < first + length; ++start) {
      for (size_t done = 0; done < shape_.depth; done += run) {
        FewRows few =
            few_rows_of(packed, done, std::min(run, shape_.depth - done), done > 0, stride_);
        for (size_t panel = start; panel < last; panel += length) {
          const size_t key = packed.first + begin_ - lead_ + panel * width;
          few.panels[few.panel_count++] = {packed.at(key * shape_.depth + done * width), width,
                                           scores_ + panel * width};
        }
        few_rows_(few);
      }
    }
  }

  /// Multiplies the rows by a panel: that at an element of `packed`, or else `matrix` from an
  /// element on, which is packed into the L1 cache.
  void multiply_by(const PackedHead& packed, size_t element, MatrixView matrix, size_t offset,
                   GemmTiles tiles) const {
    WeightPanels weights(spare());
    if (packed.data) {
      weights.type = packed.type;
      weights.data = packed.at(element);
    } else {
      matrix.data += offset;
      pack(kernels_, matrix, spare());
    }
    tiles.rows = pointers_.data();
    tiles.pointers_per_row = tiles.taps = 1;
    tiles.depth = matrix.rows;
    tiles.prefetch_step = packed.data ? kCacheLine : 0;
    multiply_panel(kernels_, tiles, weights, count_, ceil_div(matrix.columns, kernels_.lanes));
  }

  const KernelTable& kernels_;
  void (*few_rows_)(const FewRows&);
  const AttentionShape& shape_;
  const Sources& sources_;
  const HeadMemory& memory_;
  float* scores_;
  float* sums_;
  float* totals_;
  std::array<QueryRow, kRowsPerBlock> rows_;          // NOLINT(*-member-init)
  std::array<const float*, kRowsPerBlock> pointers_;  // NOLINT(*-member-init)
  size_t count_ = 0;
  // The keys that any row sees.
  size_t begin_ = SIZE_MAX;
  size_t end_ = 0;
  size_t lead_;  // The keys before those in their panel.
  size_t stride_;
};

AttentionJob::AttentionJob(const Cpu& cpu, const AttentionShape& shape, Scratch& scratch)
    : shape_(shape),
      team_(cpu.for_work(uint64_t{shape.heads} * (shape.queries + 1) * shape.keys *
                         (shape.depth + shape.width))) {
  while (shape_.group > kRowsPerBlock || shape.group % shape_.group != 0) --shape_.group;
  groups_ = shape.heads / shape_.group;
  block_queries_ = std::min(kRowsPerBlock / shape_.group, shape.queries);
  blocks_ = ceil_div(shape.queries, block_queries_);
  is_spread_ = shape.is_cached && blocks_ == 1 && groups_ % team_.threads() != 0 &&
               groups_ < kTasksPerThread * team_.threads();

  const size_t rows = block_queries_ * shape_.group;
  const uint64_t keys = round_up(shape.keys, kMostLanes);
  const size_t width = round_up(shape.width, kMostLanes);
  const uint64_t scores = rows * (keys + 3 * kWidestPanel);
  // A longer sequence never takes less, so that shorter ones fit the plan for the longest.
  const uint64_t one_panel = kWidestPanel * std::max(shape.depth, kKeysPerRun);
  const uint64_t whole_head = blocks_ > 1 ? keys * (shape.depth + width) : 0;
  const uint64_t packed = shape.is_cached ? 0 : std::max(one_panel, whole_head);
  score_floats_ = static_cast<size_t>(scores);
  sum_floats_ = rows * width;
  slot_floats_ = scores + sum_floats_ + kRowsPerBlock + packed;
  floats_ = scratch.take<float>((is_spread_ ? groups_ : team_.threads()) * slot_floats_);
}

void AttentionJob::pack_whole(HeadMemory& memory, float* to) const {
  const KernelTable& kernels = team_.kernels();
  const size_t keys = memory.keys.columns;
  memory.packed_keys = {reinterpret_cast<const std::byte*>(to), ElementType::float32, keys};
  for (size_t key = 0; key < keys; key += key_panel_width(kernels)) {
    MatrixView panel = memory.keys;
    panel.data += key * panel.column_stride;
    panel.columns = std::min(key_panel_width(kernels), keys - key);
    pack(kernels, panel, to);
    to += packed_size(kernels, panel.rows, panel.columns);
  }
  memory.packed_values = {reinterpret_cast<const std::byte*>(to), ElementType::float32, keys};
  pack(kernels, memory.values, to);
}

void AttentionJob::run(const Sources& sources) const {
  if (is_spread_) return run_spread(sources);
  // With few groups, threads share out the blocks too. They take turns, since in causal attention
  // later blocks are larger.
  const size_t threads = team_.threads();
  const bool has_few = groups_ % threads != 0 && groups_ < kTasksPerThread * threads;
  const size_t parts = has_few ? std::min(threads, blocks_) : 1;
  team_.for_each(groups_ * parts, [&](size_t task, size_t thread) {
    const size_t group = task / parts;
    HeadMemory memory = sources.memory_of(group * shape_.group);
    for (size_t index = task % parts; index < blocks_; index += parts) {
      count_work(uint64_t{kRowsPerBlock} * shape_.keys * shape_.depth);
      Block block(*this, sources, memory, group, index, thread);
      if (!memory.packed_keys.data && blocks_ > 1) pack_whole(memory, block.spare());
      block.score();
      block.weigh();
      block.blend();
    }
  });
}

void AttentionJob::run_spread(const Sources& sources) const {
  const size_t parts = team_.threads();
  for (size_t stage = 0; stage < 3; ++stage) {
    team_.for_each(groups_ * parts, [&](size_t task, size_t /*thread*/) {
      const size_t group = task / parts;
      const HeadMemory memory = sources.memory_of(group * shape_.group);
      Block block(*this, sources, memory, group, 0, group);
      if (stage == 0) block.score(task % parts, parts);
      if (stage == 1) block.weigh(task % parts, parts);
      if (stage == 2) block.blend(task % parts, parts);
    });
  }
}

}  // namespace twinfer::engine
