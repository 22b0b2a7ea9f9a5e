// ArgMax, ArgMin and TopK of floats.
#include <bit>

#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/core/time_limit.h"
#include "engine/ops/lines.h"

namespace twinfer::engine {
namespace {

class ArgExtremeLayer final : public Layer {
 public:
  ArgExtremeLayer(const Node& node, const Cpu& cpu)
      : cpu_(cpu),
        axis_(node.attributes.integer("axis", 0)),
        sign_(is(&node, "ArgMax") ? 1 : -1),
        finds_last_(node.attributes.flag("select_last_index")) {}

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    const TensorView& input = operands.inputs[0];
    const Lines lines(input.shape, axis_);
    // The kernel counts rows in floats.
    const bool takes_columns = lines.step >= 4 && lines.length <= size_t{1} << 24;
    auto* const out = operands.output().as<int64_t>();
    const auto search = [&](size_t line, size_t end) {
      std::array<float, 128> places{};
      for (size_t count = 1; line < end; line += count) {
        const float* first = input.as<float>() + lines.first(line);
        if (!takes_columns) {
          out[line] = static_cast<int64_t>(find_in_line(first, lines));
          continue;
        }
        count = std::min({places.size(), end - line, lines.step - line % lines.step});
        cpu_.kernels().find_in_columns({first, lines.length, count, lines.step, places.data()},
                                       sign_, finds_last_);
        for (size_t i = 0; i < count; ++i) out[line + i] = static_cast<int32_t>(places[i]);
      }
    };
    cpu_.for_work(input.size() * kOperationsPerElement).for_ranges(lines.count, search);
  }

 private:
  [[nodiscard]] size_t find_in_line(const float* x, const Lines& lines) const {
    constexpr size_t kBlock = 128;
    float best = sign_ * *x;
    size_t place = 0;
    for (size_t first = 0; first < lines.length; first += kBlock) {
      const size_t end = std::min(first + kBlock, lines.length);
      // Few blocks of a long line hold anything better.
      if (first > 0 && lines.step == 1 &&
          sign_ * cpu_.kernels().fold_row(sign_ > 0 ? Fold::maximum : Fold::minimum, x + first,
                                          end - first) <
              best) {
        continue;
      }
      for (size_t i = first; i < end; ++i) {
        const float next = sign_ * x[i * lines.step];
        place = (finds_last_ ? best <= next : best < next) ? i : place;
        best = best < next ? next : best;
      }
    }
    return place;
  }

  Cpu cpu_;
  int64_t axis_;
  float sign_;
  bool finds_last_;
};

/// Keeps the best so far in a heap, whose root is the worst of them.
class TopKLayer final : public JobLayer<TopKLayer> {
 public:
  TopKLayer(const Node& node, const Cpu& cpu)
      : node_(node),
        cpu_(cpu),
        axis_(node.attributes.integer("axis", -1)),
        takes_largest_(node.attributes.flag("largest", true)) {}

 private:
  friend JobLayer;

  struct Job {
    Job(const TopKLayer& layer, const Operands& operands, Scratch& scratch)
        : from(operands.inputs[0].shape, layer.axis_),
          to(operands.output().shape, layer.axis_),
          heaps(scratch.take<uint64_t>(uint64_t{layer.cpu_.threads()} * to.length)) {}

    Lines from;
    Lines to;
    uint64_t* heaps;
  };

  /// The greater key comes first: NaN is above every number, -0 equals +0, and ties go by position.
  [[nodiscard]] uint64_t key_of(float x, size_t position) const {
    const auto bits = std::bit_cast<uint32_t>(x + 0.F);
    const uint32_t order = x != x ? UINT32_MAX : bits ^ ((0U - (bits >> 31)) | 0x80000000U);
    return uint64_t{takes_largest_ ? order : ~order} << 32 | ~static_cast<uint32_t>(position);
  }

  /// Puts a key in an empty place, or further down. A parent is less than its children.
  static void sift_down(uint64_t* heap, size_t size, size_t hole, uint64_t key) {
    for (size_t child = 2 * hole + 1; child < size; hole = child, child = 2 * child + 1) {
      child += child + 1 < size && heap[child + 1] < heap[child] ? 1 : 0;
      if (key < heap[child]) break;
      heap[hole] = heap[child];
    }
    heap[hole] = key;
  }

  void run_job(const Job& job, const Operands& operands) const {
    // A key has 32 bits of position, and only the reference can stop within a line.
    if (job.from.length > (TimedScope::is_active() ? 1 << 16 : UINT32_MAX))
      return node_.op->run({operands, node_, node_.attributes, *cpu_.context().temporaries});
    const Cpu team = cpu_.for_work(operands.inputs[0].size() * 4 * kOperationsPerElement);
    const size_t share = ceil_div(job.from.count, team.threads() * kTasksPerThread);
    team.for_each(ceil_div(job.from.count, share), [&](size_t task, size_t thread) {
      for (size_t line = task * share; line < std::min((task + 1) * share, job.from.count); ++line)
        select(job, operands, line, job.heaps + thread * job.to.length);
    });
  }

  void select(const Job& job, const Operands& operands, size_t line, uint64_t* heap) const {
    const float* x = operands.inputs[0].as<float>() + job.from.first(line);
    const size_t step = job.from.step;
    const size_t k = job.to.length;
    for (size_t i = k; i-- > 0;) sift_down(heap, k, i, key_of(x[i * step], i));
    const auto position_of_worst = [&] { return size_t{~static_cast<uint32_t>(heap[0])}; };
    const float sign = takes_largest_ ? 1 : -1;
    float worst = sign * x[position_of_worst() * step];
    for (size_t i = k; i < job.from.length; ++i) {
      if (sign * x[i * step] <= worst) continue;
      const uint64_t key = key_of(x[i * step], i);
      if (key < heap[0]) continue;
      sift_down(heap, k, 0, key);
      worst = sign * x[position_of_worst() * step];
    }
    for (size_t size = k; size-- > 0;) {
      const size_t target = job.to.first(line) + size * job.to.step;
      operands.output().as<float>()[target] = x[position_of_worst() * step];
      if (operands.outputs.size() > 1)
        operands.outputs[1].as<int64_t>()[target] = static_cast<int64_t>(position_of_worst());
      sift_down(heap, size, 0, heap[size]);
    }
  }

  const Node& node_;
  Cpu cpu_;
  int64_t axis_;
  bool takes_largest_;
};

}  // namespace

std::unique_ptr<Layer> make_search(const Node& node, const Cpu& cpu) {
  const bool finds_one = is(&node, "ArgMax") || is(&node, "ArgMin");
  if ((!finds_one && !is(&node, "TopK")) || node.inputs[0]->info.type != ElementType::float32)
    return nullptr;
  if (finds_one) return std::make_unique<ArgExtremeLayer>(node, cpu);
  return std::make_unique<TopKLayer>(node, cpu);
}

}  // namespace twinfer::engine
