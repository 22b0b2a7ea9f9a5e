// RNN, GRU and LSTM with constant weights. One product gives every step its share of the input, so
// that only the state's product is left to the loop over time.
#include "engine/backends/cpu/gemm/gemm.h"
#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/ops/nn/recurrent.h"

namespace twinfer::engine {
namespace {

using namespace recurrent;

class RecurrentLayer final : public JobLayer<RecurrentLayer> {
 public:
  RecurrentLayer(const Node& node, const Cpu& cpu, const Spec& spec, const Shape& input_weights)
      : cpu_(cpu),
        spec_(spec),
        features_(static_cast<size_t>(input_weights[2])),
        units_(static_cast<size_t>(input_weights[1])),
        hidden_(units_ / spec.gates()),
        early_units_(spec.cell == Cell::gru ? 2 * hidden_ : units_),
        input_weights_(packed(*node.inputs[kInputWeights], features_, units_)),
        hidden_weights_(packed(*node.inputs[kHiddenWeights], hidden_, early_units_)),
        biases_(summed_biases(node.input(kBias))) {}

  [[nodiscard]] bool has_packed(size_t input) const override {
    return input == kInputWeights || input == kHiddenWeights || input == kBias;
  }

 private:
  friend JobLayer;

  struct Job {
    Job(const RecurrentLayer& layer, const Operands& operands, Scratch& scratch)
        : layout(layer.spec_, operands),
          team(layer.cpu_),
          all_gates(uint64_t{layout.batch} * layer.units_),
          all_states(round_up(layout.batch * layout.hidden, kMostLanes)),
          projected(scratch.take<float>(layer.spec_.directions * all_gates * layout.steps)),
          gates(scratch.take<float>(layer.spec_.directions * all_gates)),
          hidden(scratch.take<float>(layer.spec_.directions * all_states)),
          cell(scratch.take<float>(layer.spec_.directions * all_states)),
          gemm(layer.cpu_, 1, scratch) {}

    [[nodiscard]] Job in_direction(size_t index) const {
      Job part = *this;
      part.direction = index;
      part.projected += index * all_gates * layout.steps;
      part.gates += index * all_gates;
      part.hidden += index * all_states;
      part.cell += index * all_states;
      return part;
    }

    Layout layout;
    Cpu team;  // For one step.
    size_t direction = 0;
    uint64_t all_gates;
    uint64_t all_states;
    // Each direction has its own.
    float* projected;  // [steps, batch, units]
    float* gates;      // [batch, units]
    float* hidden;     // [batch, hidden]
    float* cell;       // An LSTM's cell, or a GRU's state after its reset.
    GemmScratch gemm;
  };

  void run_job(const Job& job, const Operands& operands) const {
    for (size_t direction = 0; direction < spec_.directions; ++direction)
      project_inputs(job.in_direction(direction), operands.inputs[kInput].as<float>());
    // Two directions take a thread each, unless a step has work for more than that.
    const uint64_t step = job.all_gates * hidden_;
    const bool shares_steps = spec_.directions == 1 || cpu_.for_work(step).threads() > 2;
    const Cpu across = shares_steps ? cpu_.alone() : cpu_.for_work(2 * step * job.layout.steps);
    across.for_each(spec_.directions, [&](size_t direction, size_t thread) {
      Job part = job.in_direction(direction);
      part.team = shares_steps ? cpu_ : cpu_.alone();
      part.gemm = job.gemm.of_thread(thread);
      run_direction(part, operands);
    });
  }

  void run_direction(const Job& job, const Operands& operands) const {
    load_state(job, operands.input(kInitialHidden), job.hidden);
    load_state(job, operands.input(kInitialCell), job.cell);
    for (size_t step = 0; step < job.layout.steps; ++step) {
      advance(job, spec_.time_at(job.direction, step, job.layout.steps),
              operands.output().as<float>());
    }
    for (size_t i = kLastHidden; i < operands.outputs.size(); ++i) {
      store_state(job, i == kLastHidden ? job.hidden : job.cell, operands.outputs[i]);
    }
  }

  /// The floats of one direction's matrix, packed in two parts that meet at unit `split`.
  [[nodiscard]] uint64_t packed_floats(size_t depth, size_t split) const {
    return packed_size(kernels(), depth, split) + packed_size(kernels(), depth, units_ - split);
  }

  [[nodiscard]] PackedWeights packed(const Value& weights, size_t depth, size_t split) const {
    const uint64_t floats = packed_floats(depth, split);
    const Tensor result(cpu_.context().allocator, ElementType::float32,
                        Shape{static_cast<int64_t>(spec_.directions * floats)});
    const Tensor matrices = weights.read();
    for (size_t direction = 0; direction < spec_.directions; ++direction) {
      const float* from = matrices.as<float>() + direction * units_ * depth;
      float* to = result.as<float>() + direction * floats;
      pack(cpu_, {from, depth, split, 1, depth}, to);
      pack(cpu_, {from + split * depth, depth, units_ - split, 1, depth},
           to + packed_size(kernels(), depth, split));
    }
    return {cpu_.context(), result, stored_type_of(matrices), {}};
  }

  /// For each direction, Wb + Rb and then Rb. A bias that the reset gate scales is not in the sum.
  [[nodiscard]] Tensor summed_biases(const Value* given) const {
    const size_t count = spec_.directions * 2 * units_;
    Tensor biases(cpu_.context().allocator, ElementType::float32,
                  Shape{static_cast<int64_t>(count + kMostLanes)});
    std::fill_n(biases.as<float>(), biases.size(), 0.F);
    if (given) std::copy_n(given->read().as<float>(), count, biases.as<float>());
    for (size_t direction = 0; direction < spec_.directions; ++direction) {
      float* bias = biases.as<float>() + direction * 2 * units_;
      add(bias, bias + units_, bias, spec_.resets_product ? early_units_ : units_);
    }
    return cpu_.context().keep_weight(biases);
  }

  [[nodiscard]] const KernelTable& kernels() const { return cpu_.kernels(); }
  [[nodiscard]] const float* bias(const Job& job) const {
    return biases_.as<float>() + job.direction * 2 * units_;
  }

  void add(const float* a, const float* b, float* out, size_t count) const {
    kernels().add({a, 1}, {b, 1}, out, count);
  }
  void times(const float* a, const float* b, float* out) const {
    kernels().multiply({a, 1}, {b, 1}, out, hidden_);
  }
  void sigmoid(float* x, size_t count) const {
    kernels().activate({Activation::Kind::sigmoid}, x, x, 1, count, 0);
  }
  void tanh(const float* x, float* out) const {
    kernels().activate({Activation::Kind::tanh}, x, out, 1, hidden_, 0);
  }

  void load_state(const Job& job, const TensorView& initial, float* state) const {
    for (size_t row = 0; row < job.layout.batch; ++row, state += hidden_) {
      if (job.layout.length(row) > 0 && initial) {
        std::copy_n(initial.as<float>() + job.layout.state_offset(job.direction, row), hidden_,
                    state);
      } else {
        std::fill_n(state, hidden_, 0.F);
      }
    }
  }

  void store_state(const Job& job, const float* state, const TensorView& last) const {
    for (size_t row = 0; row < job.layout.batch; ++row, state += hidden_) {
      std::copy_n(state, hidden_, last.as<float>() + job.layout.state_offset(job.direction, row));
    }
  }

  void project_inputs(const Job& job, const float* input) const {
    const Layout& layout = job.layout;
    const WeightPanels weights =
        input_weights_.from(job.direction * packed_floats(features_, units_));
    const auto locate = [&](size_t first, size_t count, const float** pointers) {
      for (size_t i = first; i < first + count; ++i) {
        *pointers++ = input + layout.input_offset(i / layout.batch, i % layout.batch);
      }
    };
    multiply(cpu_,
             {layout.steps * layout.batch,
              1,
              features_,
              weights,
              units_,
              job.projected,
              units_,
              {bias(job)}},
             locate, job.gemm);
  }

  /// Computes `epilogue(state x R)` for the gates that depend only on the previous state, or else
  /// for a GRU's candidate.
  void project_state(const Job& job, const float* state, bool is_early,
                     const Epilogue& epilogue) const {
    const size_t first = is_early ? 0 : early_units_;
    const WeightPanels weights =
        hidden_weights_.from(job.direction * packed_floats(hidden_, early_units_) +
                             packed_size(kernels(), hidden_, first));
    multiply(job.team,
             {job.layout.batch, 1, hidden_, weights, is_early ? early_units_ : units_ - first,
              job.gates + first, units_, epilogue},
             state, hidden_, job.gemm);
  }

  void advance(const Job& job, size_t time, float* sequence) const {
    const float* projected = job.projected + time * job.layout.batch * units_;
    project_state(job, job.hidden, true, {nullptr, projected});
    if (spec_.cell == Cell::gru) propose_gru_state(job, projected);

    for (size_t row = 0; row < job.layout.batch; ++row) {
      float* out = sequence + job.layout.sequence_offset(time, job.direction, row);
      if (time >= job.layout.length(row)) {
        std::fill_n(out, hidden_, 0.F);
        continue;
      }
      float* gates = job.gates + row * units_;
      float* hidden = job.hidden + row * hidden_;
      if (spec_.cell == Cell::rnn) tanh(gates, hidden);
      if (spec_.cell == Cell::gru) update_gru(gates, hidden);
      if (spec_.cell == Cell::lstm) update_lstm(gates, hidden, job.cell + row * hidden_);
      std::copy_n(hidden, hidden_, out);
    }
  }

  /// Finishes the update and reset gates, and sums the candidate state.
  void propose_gru_state(const Job& job, const float* projected) const {
    if (spec_.resets_product) {
      project_state(job, job.hidden, false, {bias(job) + units_ + early_units_});
    }
    for (size_t row = 0; row < job.layout.batch; ++row) {
      float* gates = job.gates + row * units_;
      float* candidate = gates + early_units_;
      sigmoid(gates, early_units_);
      if (spec_.resets_product) {
        times(gates + hidden_, candidate, candidate);
        add(candidate, projected + row * units_ + early_units_, candidate, hidden_);
      } else {
        times(gates + hidden_, job.hidden + row * hidden_, job.cell + row * hidden_);
      }
    }
    if (!spec_.resets_product) {
      project_state(job, job.cell, false, {nullptr, projected + early_units_});
    }
  }

  /// `candidate + update (hidden - candidate)`
  void update_gru(float* gates, float* hidden) const {
    float* candidate = gates + early_units_;
    tanh(candidate, candidate);
    kernels().subtract({hidden, 1}, {candidate, 1}, hidden, hidden_);
    times(gates, hidden, hidden);
    add(candidate, hidden, hidden, hidden_);
  }

  void update_lstm(float* gates, float* hidden, float* cell) const {
    const float* input = gates;
    const float* output = gates + hidden_;
    const float* forget = gates + 2 * hidden_;
    float* candidate = gates + 3 * hidden_;
    sigmoid(gates, 3 * hidden_);
    tanh(candidate, candidate);
    times(input, candidate, candidate);
    times(forget, cell, cell);
    add(cell, candidate, cell, hidden_);
    tanh(cell, hidden);
    times(output, hidden, hidden);
  }

  Cpu cpu_;
  Spec spec_;
  size_t features_;
  size_t units_;  // Of all the gates.
  size_t hidden_;
  /// How many gate units depend only on the previous state. That is all of them, except a GRU's
  /// candidate.
  size_t early_units_;
  PackedWeights input_weights_;
  PackedWeights hidden_weights_;
  Tensor biases_;
};

}  // namespace

std::unique_ptr<Layer> make_recurrent(const Node& node, const Cpu& cpu) {
  if (!is(&node, "LSTM") && !is(&node, "GRU") && !is(&node, "RNN")) return nullptr;
  for (const Input index : {kInputWeights, kHiddenWeights, kBias}) {
    const Value* weights = node.input(index);
    if (weights && (!weights->is_constant() || product(*weights->info.shape).is(0))) return nullptr;
  }
  const Spec spec(node);
  if (!spec.is_ordinary) return nullptr;
  return std::make_unique<RecurrentLayer>(node, cpu, spec,
                                          settled_shape(node.inputs[kInputWeights]->info));
}

}  // namespace twinfer::engine
