// Tree ensembles. A step down a tree has no branch to mispredict, and eight walks overlap their
// loads: those of eight rows in one tree, or for a few rows those of eight trees.
//
// A feature becomes a key: an unsigned integer in the order of the numbers, with 0 for NaN. That is
// next to the least key, and by wrapping round next to the greatest, so each comparison is one test
// of a range, whichever way it sends a missing value.
#include <bit>
#include <map>
#include <numeric>

#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/core/time_limit.h"
#include "engine/ops/ml/forest.h"

namespace twinfer::engine {
namespace {

constexpr size_t kWalks = 8;
/// A step takes about as long as so many multiply-adds.
constexpr uint64_t kOperationsPerStep = 100;

template <class Real>
class ForestLayer final : public JobLayer<ForestLayer<Real>> {
 public:
  ForestLayer(const Node& node, const Cpu& cpu)
      : cpu_(cpu), forest_(node, cpu.context().allocator) {
    // A branch's two children lie side by side, at twice its index.
    steps_.resize(2 * forest_.branches.size());
    std::vector<Step> entries;
    entries.reserve(forest_.branches.size());
    std::map<uint32_t, uint32_t> columns;
    for (const Forest::Branch& branch : forest_.branches) {
      const auto [at, is_new] = columns.try_emplace(branch.feature, features_.size() * kWalks);
      if (is_new) features_.push_back(branch.feature);
      entries.push_back(add_tests(branch, at->second, static_cast<uint32_t>(2 * entries.size())));
    }
    const auto place = [&](size_t at, Forest::Link link) {
      steps_[at] =
          link.is_leaf ? Step{link.index, kAll, 0, static_cast<uint32_t>(at)} : entries[link.index];
    };
    for (size_t i = 0; i < entries.size(); ++i) {
      place(2 * i, forest_.branches[i].if_true);
      place(2 * i + 1, forest_.branches[i].if_false);
    }
    for (const auto& [copy, original] : copies_) steps_[copy] = steps_[original];
    first_root_ = steps_.size();
    trees_ = forest_.roots.size();
    for (const uint32_t depth : forest_.depths)
      operations_ += (uint64_t{depth} + 2) * kOperationsPerStep;
    // The last group of trees is filled up with leaves.
    steps_.resize(first_root_ + round_up(trees_, kWalks));
    for (size_t i = 0; first_root_ + i < steps_.size(); ++i)
      place(first_root_ + i, i < trees_ ? forest_.roots[i] : Forest::Link{true, 0});
    if (features_.empty()) features_.push_back(kNoFeature);
    copies_ = decltype(copies_)();
    forest_.branches = decltype(forest_.branches)();
    forest_.numbers = decltype(forest_.numbers)();
  }

 private:
  friend JobLayer<ForestLayer>;

  using Key = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  static constexpr Key kAll = std::numeric_limits<Key>::max();
  static constexpr uint32_t kNoFeature = UINT32_MAX;

  /// It goes on to `next` if the key is from `first` to `first + span`, and else to the step after
  /// that. A leaf spans all keys and leads to itself, and `first` is its number.
  struct Step {
    Key first;
    Key span;
    uint32_t column;
    uint32_t next;
  };

  struct Job {
    Job(const ForestLayer& layer, const Operands& operands, Scratch& scratch)
        : rows(static_cast<size_t>(operands.output().shape[0])),
          cpu(layer.cpu_.for_work(rows * layer.operations_)),
          tile_keys(layer.features_.size() * kWalks),
          width(layer.forest_.tally.width()) {
      const size_t bytes_each = tile_keys * sizeof(Key) + kWalks * width * sizeof(double);
      tiles = std::clamp<size_t>(kBlockBytes / bytes_each, 1,
                                 std::max<size_t>(ceil_div(rows, kWalks * cpu.threads()), 1));
      keys = scratch.take<Key>(uint64_t{cpu.threads()} * tiles * tile_keys);
      totals = scratch.take<double>(uint64_t{cpu.threads()} * tiles * kWalks * width);
      leaves = scratch.take<uint32_t>(round_up(layer.trees_, kWalks));
    }

    /// A block of rows passes each tree while that is in cache. Its keys and totals take this much.
    static constexpr size_t kBlockBytes = size_t{96} << 10;

    size_t rows;
    Cpu cpu;
    size_t tile_keys;  // A tile is [column, kWalks rows].
    size_t width;
    size_t tiles;  // In a block.
    Key* keys;
    double* totals;
    uint32_t* leaves;
  };

  static Key key_of(Real x) {
    constexpr Key kSign = kAll / 2 + 1;
    const auto bits = std::bit_cast<Key>(x);
    // Both zeros get the same key.
    const Key ordered = bits >= kSign ? 0 - bits : bits + kSign;
    return x == x ? ordered : 0;
  }

  /// Adds the steps that a branch needs after its first, and gives that one.
  Step add_tests(const Forest::Branch& branch, uint32_t column, uint32_t children) {
    using enum Forest::Test;
    std::vector<std::pair<Key, Key>> ranges;  // The first and last keys that pass.
    bool takes_missing = branch.takes_missing || branch.test == differs;
    for (uint32_t i = branch.first_number; i < branch.end_number; ++i) {
      const double number = forest_.numbers[i];
      if (number != number) {
        if (branch.test == differs) ranges.emplace_back(1, kAll);
        continue;
      }
      const auto near = static_cast<Real>(number);
      const Key below = key_of(near) - (near > number ? 1 : 0);
      const Key above = key_of(near) + (near < number ? 1 : 0);
      if (branch.test == at_most) ranges.emplace_back(1, below);
      if (branch.test == less) ranges.emplace_back(1, above - 1);
      if (branch.test == at_least) ranges.emplace_back(above, kAll);
      if (branch.test == greater) ranges.emplace_back(below + 1, kAll);
      if (branch.test == differs) ranges.emplace_back(below + 1, above - 1);
      if ((branch.test == equal || branch.test == member) && below == above)
        ranges.emplace_back(below, below);
    }
    for (auto& [first, last] : ranges) {
      if (takes_missing && first == 1) first = 0;
      if (takes_missing && last == kAll && first != 0) last = 0;
      if (first == 0 || last < first) takes_missing = false;
    }
    if (takes_missing) ranges.emplace_back(0, 0);

    // Only a NaN's bits could give the last key, so leaving it out keeps a branch from being a
    // leaf.
    const auto test = [&](std::pair<Key, Key> range, uint32_t next) {
      if (range.second - range.first == kAll) range = {0, kAll - 1};
      return Step{range.first, range.second - range.first, column, next};
    };
    Step step = test(ranges.empty() ? std::pair(kAll, kAll) : ranges.back(), children);
    for (size_t i = 0; i + 1 < ranges.size(); ++i) {
      forest_.counted.add(8 * sizeof(Step));
      const auto pair = static_cast<uint32_t>(steps_.size());
      copies_.emplace_back(pair, children);
      steps_.insert(steps_.end(), 2, step);
      step = test(ranges[i], pair);
    }
    return step;
  }

  /// Takes each walk from its step to a leaf. The keys of walk `i` are `i * kApart` further on.
  template <size_t kApart, size_t... kEach>
  [[gnu::always_inline]] void walk(std::array<uint32_t, kWalks>& at, const Key* keys,
                                   std::index_sequence<kEach...> /*walks*/) const {
    const Step* const steps = steps_.data();
    const auto advance = [&](uint32_t& index, const Key* own) {
      const Step& step = steps[index];
      index = step.next + (own[step.column] - step.first > step.span ? 1 : 0);
    };
    do {
      (advance(at[kEach], keys + kEach * kApart), ...);
      (advance(at[kEach], keys + kEach * kApart), ...);
    } while ((steps[at[kEach]].span & ...) != kAll);
    ((at[kEach] = static_cast<uint32_t>(steps[at[kEach]].first)), ...);
  }

  void write_keys(const TensorView& input, size_t row, Key* keys) const {
    if (features_[0] == kNoFeature) return static_cast<void>(*keys = 0);
    const size_t first = row * static_cast<size_t>(input.shape.back());
    const bool is_plain = input.type == ElementType::float32 || input.type == ElementType::float64;
    for (const uint32_t feature : features_) {
      *keys = key_of(is_plain ? input.as<Real>()[first + feature]
                              : static_cast<Real>(element_at<double>(input, first + feature)));
      keys += kWalks;
    }
  }

  void run_row(const Job& job, const Operands& operands, size_t row) const {
    write_keys(operands.inputs[0], row, job.keys);
    cpu_.for_work(operations_).for_ranges(ceil_div(trees_, kWalks), [&](size_t begin, size_t end) {
      for (size_t tree = begin * kWalks; tree < end * kWalks; tree += kWalks) {
        std::array<uint32_t, kWalks> at{};
        std::iota(at.begin(), at.end(), static_cast<uint32_t>(first_root_ + tree));
        walk<0>(at, job.keys, std::make_index_sequence<kWalks>());
        std::ranges::copy(at, job.leaves + tree);
      }
    });
    const Tally& tally = forest_.tally;
    tally.clear({job.totals, job.width});
    for (size_t tree = 0; tree < trees_; ++tree) tally.count(job.leaves[tree], job.totals);
    tally.finish(job.totals, operands, row);
  }

  void run_block(const Job& job, const Operands& operands, size_t first_row, size_t thread) const {
    const Tally& tally = forest_.tally;
    const size_t rows = std::min(job.tiles * kWalks, job.rows - first_row);
    const size_t tiles = ceil_div(rows, kWalks);
    const size_t width = job.width;
    Key* const keys = job.keys + thread * job.tiles * job.tile_keys;
    double* const totals = job.totals + thread * job.tiles * kWalks * width;
    // The last tile is filled up with its last row.
    for (size_t i = 0; i < tiles * kWalks; ++i) {
      write_keys(operands.inputs[0], first_row + std::min(i, rows - 1),
                 keys + i / kWalks * job.tile_keys + i % kWalks);
    }
    tally.clear({totals, tiles * kWalks * width});
    for (size_t tree = 0; tree < trees_; ++tree) {
      count_work(rows * (uint64_t{forest_.depths[tree]} + 2));
      for (size_t tile = 0; tile < tiles; ++tile) {
        std::array<uint32_t, kWalks> at{};
        at.fill(static_cast<uint32_t>(first_root_ + tree));
        walk<1>(at, keys + tile * job.tile_keys, std::make_index_sequence<kWalks>());
        [&]<size_t... kEach>(std::index_sequence<kEach...>) {
          (tally.count(at[kEach], totals + (tile * kWalks + kEach) * width), ...);
        }(std::make_index_sequence<kWalks>());
      }
    }
    for (size_t i = 0; i < rows; ++i) tally.finish(totals + i * width, operands, first_row + i);
  }

  void run_job(const Job& job, const Operands& operands) const {
    static_cast<void>(forest_.row_length(operands.inputs[0]));
    if (job.rows < kWalks) {
      for (size_t row = 0; row < job.rows; ++row) run_row(job, operands, row);
      return;
    }
    const size_t block = job.tiles * kWalks;
    job.cpu.for_each(ceil_div(job.rows, block), [&](size_t index, size_t thread) {
      run_block(job, operands, index * block, thread);
    });
  }

  Cpu cpu_;
  Forest forest_;
  std::vector<Step> steps_;
  std::vector<uint32_t> features_;  // Of each column.
  size_t first_root_ = 0;
  size_t trees_ = 0;
  uint64_t operations_ = 0;  // Of one row, at most.
  /// While it is made: the steps that must equal others.
  std::vector<std::pair<uint32_t, uint32_t>> copies_;
};

}  // namespace

std::unique_ptr<Layer> make_forest(const Node& node, const Cpu& cpu) {
  if (!is_tree_ensemble(node)) return nullptr;
  if (takes_float64(node)) return std::make_unique<ForestLayer<double>>(node, cpu);
  return std::make_unique<ForestLayer<float>>(node, cpu);
}

}  // namespace twinfer::engine
