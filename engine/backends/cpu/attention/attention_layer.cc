// Attention, a block of queries at a time, so that their scores never leave the cache.
#include <cmath>
#include "engine/backends/cpu/gemm/gemm.h"
#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/core/strided_walk.h"
#include "engine/ops/fused.h"

namespace twinfer::engine {
namespace {

using attention::kEndKey;
using attention::kFirstKey;
using attention::kKey;
using attention::kMask;
using attention::kQuery;
using attention::kValue;

constexpr size_t kQueriesPerBlock = 48;
/// A task packs the keys for itself, so it needs at least this many queries to be worth that.
constexpr size_t kFewestSplitQueries = 16;
constexpr float kNoMask = -0.F;

/// A tensor as a batch of matrices, read in place. Axes of size 1 have a stride of 0, to broadcast.
struct Matrices {
  Matrices() = default;
  Matrices(const TensorView& tensor, const Permutation& order) : data(tensor.as<float>()) {
    Shape padded(order.size() - tensor.shape.size(), 1);
    for (const int64_t size : tensor.shape) padded.push_back(size);
    batch = permuted(padded, order);
    batch_strides = permuted(broadcast_strides(tensor.shape, order.size()), order);
    columns = static_cast<size_t>(batch.back());
    column_stride = static_cast<size_t>(batch_strides.back());
    batch.pop_back();
    batch_strides.pop_back();
    rows = static_cast<size_t>(batch.back());
    row_stride = static_cast<size_t>(batch_strides.back());
    batch.pop_back();
    batch_strides.pop_back();
  }

  float* data = nullptr;
  Shape batch;
  Strides batch_strides;
  size_t rows = 0;
  size_t columns = 0;
  size_t row_stride = 0;
  size_t column_stride = 0;
};

class AttentionLayer final : public JobLayer<AttentionLayer> {
 public:
  AttentionLayer(const Node& node, const Cpu& cpu)
      : cpu_(cpu),
        scale_(node.attributes.real("scale", 1)),
        output_order_(inverse(node.attributes.integers(attention::kOutputOrder))) {
    for (const size_t input : {kQuery, kKey, kValue}) {
      orders_[input] = node.attributes.integers(attention::kOrders[input]);
    }
    for (const size_t input : {kMask, kFirstKey, kEndKey})
      orders_[input] = identity_permutation(output_order_.size());
  }

 private:
  friend JobLayer;

  struct Job {
    Job(const AttentionLayer& layer, const Operands& operands, Scratch& scratch)
        : output(operands.output(), layer.output_order_), team(layer.cpu_), gemm(team, 1, scratch) {
      for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = {operands.input(i), layer.orders_[i]};
      depth = inputs[kKey].rows;
      keys = inputs[kValue].rows;
      score_stride = round_up(keys, kMostLanes);
      team = team.for_work(uint64_t{operands.output().size()} * keys * 2);
      key_floats = uint64_t{depth} * score_stride;
      value_floats = uint64_t{keys} * round_up(output.columns, kMostLanes);
      thread_floats = key_floats + value_floats + uint64_t{kQueriesPerBlock} * score_stride;
      floats = scratch.take<float>(team.threads() * thread_floats);
    }

    std::array<Matrices, attention::kInputCount> inputs;
    Matrices output;
    Cpu team;
    GemmScratch gemm;
    size_t depth;
    size_t keys;
    size_t score_stride;
    // Each thread has packed keys, packed values and a block of scores.
    uint64_t key_floats;
    uint64_t value_floats;
    uint64_t thread_floats;
    float* floats;
  };

  /// Where one head's operands start.
  struct Head {
    StridedWalk::Offsets inputs;
    float* output;
    ptrdiff_t first_keys;
    ptrdiff_t end_keys;
  };

  /// The first key that a query sees, and the one after the last.
  static std::pair<size_t, size_t> range_of(const Job& job, const Head& head, size_t query) {
    if (!job.inputs[kFirstKey].data) return {0, job.keys};
    const auto bound = [&](const Matrices& bounds, ptrdiff_t start) {
      const auto* numbers = reinterpret_cast<const int64_t*>(bounds.data) + start;
      return static_cast<size_t>(std::clamp(numbers[query * bounds.row_stride], int64_t{0},
                                            static_cast<int64_t>(job.keys)));
    };
    return {bound(job.inputs[kFirstKey], head.first_keys),
            bound(job.inputs[kEndKey], head.end_keys)};
  }

  void run_job(const Job& job, const Operands& /*operands*/) const {
    const auto& in = job.inputs;
    const StridedWalk inputs(job.output.batch, {in[kQuery].batch_strides, in[kKey].batch_strides,
                                                in[kValue].batch_strides, in[kMask].batch_strides});
    const StridedWalk others(
        job.output.batch,
        {job.output.batch_strides, in[kFirstKey].batch_strides, in[kEndKey].batch_strides});
    const auto head_at = [&](size_t index) {
      const StridedWalk::Offsets at = others.offsets_of_element(index);
      return Head{inputs.offsets_of_element(index), job.output.data + at[0], at[1], at[2]};
    };
    // Heads that share their keys and values go together, and pack them once. With few such groups,
    // threads share out the queries too, and each packs for itself.
    const Shape& batch = job.output.batch;
    const bool shares_keys = !batch.empty() && in[kKey].batch_strides.back() == 0 &&
                             in[kValue].batch_strides.back() == 0;
    const size_t group = shares_keys ? static_cast<size_t>(batch.back()) : 1;
    const size_t groups = element_count(batch) / group;
    const size_t threads = job.team.threads();
    const bool splits_queries = groups % threads != 0 && groups < kTasksPerThread * threads &&
                                job.output.rows >= kFewestSplitQueries;
    const size_t queries = ceil_div(job.output.rows, splits_queries ? threads : 1);
    const size_t parts = ceil_div(job.output.rows, queries);
    job.team.for_each(groups * parts, [&](size_t task, size_t thread) {
      const size_t first = task % parts * queries;
      const size_t first_head = task / parts * group;
      // The unused end of a cache may hold anything, even NaNs, so it is never read.
      size_t keys = in[kEndKey].data ? std::min<size_t>(job.keys, 1) : job.keys;
      for (size_t index = first_head; index < first_head + group && keys < job.keys; ++index) {
        const Head head = head_at(index);
        for (size_t query = 0; query < job.output.rows; ++query)
          keys = std::max(keys, range_of(job, head, query).second);
      }
      pack_keys_and_values(job, head_at(first_head).inputs, keys, thread);
      for (size_t index = first_head; index < first_head + group; ++index) {
        attend(job, head_at(index), keys, first, std::min(first + queries, job.output.rows),
               thread);
      }
    });
  }

  void pack_keys_and_values(const Job& job, const StridedWalk::Offsets& at, size_t keys,
                            size_t thread) const {
    const Matrices& key = job.inputs[kKey];
    const Matrices& value = job.inputs[kValue];
    float* packed = job.floats + thread * job.thread_floats;
    pack(cpu_.kernels(), {key.data + at[kKey], job.depth, keys, key.row_stride, key.column_stride},
         packed);
    pack(cpu_.kernels(),
         {value.data + at[kValue], keys, job.output.columns, value.row_stride, value.column_stride},
         packed + job.key_floats);
  }

  void attend(const Job& job, const Head& head, size_t keys, size_t first_query, size_t end_query,
              size_t thread) const {
    const StridedWalk::Offsets& at = head.inputs;
    const KernelTable& kernels = cpu_.kernels();
    const Matrices& query = job.inputs[kQuery];
    const Matrices& mask = job.inputs[kMask];
    float* packed_keys = job.floats + thread * job.thread_floats;
    float* packed_values = packed_keys + job.key_floats;
    float* scores = packed_values + job.value_floats;
    const size_t width = job.output.columns;

    std::array<float, kQueriesPerBlock> inverses{};
    const Cpu alone = cpu_.alone();
    const GemmScratch scratch = job.gemm.of_thread(thread);
    for (size_t first = first_query; first < end_query; first += kQueriesPerBlock) {
      const size_t rows = std::min(kQueriesPerBlock, end_query - first);
      multiply(alone,
               {rows, 1, job.depth, packed_keys, round_up(keys, kernels.lanes), scores,
                job.score_stride},
               query.data + at[kQuery] + first * query.row_stride, query.row_stride, scratch);
      for (size_t row = 0; row < rows; ++row) {
        float* line = scores + row * job.score_stride;
        inverses[row] = 1;
        const auto [begin, end] = range_of(job, head, first + row);
        if (begin >= end) {
          std::fill_n(line, keys, NAN);  // As the softmax of nothing but -infinity is.
          continue;
        }
        const float* bias = mask.data ? mask.data + at[kMask] + (first + row) * mask.row_stride +
                                            begin * mask.column_stride
                                      : &kNoMask;
        inverses[row] /= kernels
                             .exponentiate(line + begin, scale_, {bias, mask.column_stride},
                                           line + begin, end - begin)
                             .sum;
        std::fill(line, line + begin, 0.F);
        std::fill(line + end, line + keys, 0.F);
      }
      // The softmax's division waits for the results, which are fewer than the scores.
      float* out = head.output + first * job.output.row_stride;
      multiply(alone, {rows, 1, keys, packed_values, width, out, job.output.row_stride}, scores,
               job.score_stride, scratch);
      for (size_t row = 0; row < rows; ++row, out += job.output.row_stride)
        kernels.multiply({out, 1}, {&inverses[row], 0}, out, width);
    }
  }

  Cpu cpu_;
  float scale_;
  Permutation output_order_;  // From the output back to the formula's result.
  std::array<Permutation, attention::kInputCount> orders_;
};

}  // namespace

std::unique_ptr<Layer> make_attention(const Node& node, const Cpu& cpu) {
  return is(&node, attention::kName) ? std::make_unique<AttentionLayer>(node, cpu) : nullptr;
}

}  // namespace twinfer::engine
