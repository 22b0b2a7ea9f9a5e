// RNN, GRU and LSTM.
#include "engine/ops/nn/recurrent.h"

#include <cmath>
#include <limits>

#include "engine/core/time_limit.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace recurrent {
namespace {

struct GateFunction {
  std::string_view name;
  double (*apply)(double x, double alpha, double beta);
  uint8_t parameters = 0;  // Alpha, and then beta.
  float alpha = 1;
  float beta = 0;

  double operator()(double x) const { return apply(x, alpha, beta); }
};

constexpr auto kGateFunctions = std::to_array<GateFunction>({
    {"sigmoid", [](double x, double, double) { return 1 / (1 + math::exp(-x)); }},
    {"tanh", [](double x, double, double) { return math::tanh(x); }},
    {"relu", [](double x, double, double) { return x < 0 ? 0 : x; }},
    {"affine", [](double x, double a, double b) { return a * x + b; }, 2},
    {"leakyrelu", [](double x, double a, double) { return x < 0 ? a * x : x; }, 1, 0.01F},
    {"thresholdedrelu", [](double x, double a, double) { return x < a ? 0 : x; }, 1},
    {"scaledtanh", [](double x, double a, double b) { return a * math::tanh(b * x); }, 2, 1, 1},
    {"hardsigmoid", [](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }, 2,
     0.2F, 0.5F},
    {"elu", [](double x, double a, double) { return x < 0 ? a * math::expm1(x) : x; }, 1},
    {"softsign", [](double x, double, double) { return x / (1 + std::abs(x)); }},
    {"softplus", [](double x, double,
                    double) { return (x < 0 ? 0 : x) + math::log1p(math::exp(-std::abs(x))); }},
});

/// The specification's f, g and h, as many as the cell has.
using GateFunctions = std::array<GateFunction, 3>;

GateFunctions default_functions(Cell cell) {
  return {kGateFunctions[cell == Cell::rnn ? 1 : 0], kGateFunctions[1], kGateFunctions[1]};
}

GateFunction function_named(std::string_view name) {
  // Exporters differ in how they capitalise.
  const auto same_letter = [](char given, char lower) { return (given | 0x20) == lower; };
  for (const GateFunction& function : kGateFunctions) {
    if (std::ranges::equal(name, function.name, same_letter)) return function;
  }
  reject({"there is no activation ", Quoted{name}});
}

GateFunctions gate_functions(const Attributes& attributes, Cell cell, size_t direction) {
  GateFunctions functions = default_functions(cell);
  const std::span<const std::string> names = attributes.texts("activations");
  if (names.empty()) return functions;
  const size_t count = static_cast<size_t>(cell) + 1;
  if (names.size() < (direction + 1) * count || names.size() > 2 * count) {
    reject({"it needs ", count, " activations for each direction, but has ", names.size()});
  }
  const auto take = [](std::span<const float>& list, float& parameter) {
    if (list.empty()) return;
    parameter = list[0];
    list = list.subspan(1);
  };
  std::span<const float> alphas = attributes.reals("activation_alpha");
  std::span<const float> betas = attributes.reals("activation_beta");
  for (size_t i = 0; i < (direction + 1) * count; ++i) {
    GateFunction& function = functions[i % count] = function_named(names[i]);
    if (function.parameters > 0) take(alphas, function.alpha);
    if (function.parameters > 1) take(betas, function.beta);
  }
  return functions;
}

double clip_of(const Attributes& attributes) {
  const float clip = attributes.real("clip", std::numeric_limits<float>::infinity());
  if (!(clip > 0)) reject({"clip must be positive"});
  return clip;
}

}  // namespace

Spec::Spec(const Node& node)
    : cell(is(&node, "LSTM")  ? Cell::lstm
           : is(&node, "GRU") ? Cell::gru
                              : Cell::rnn),
      is_batch_first(node.attributes.flag("layout")),
      resets_product(node.attributes.flag("linear_before_reset")),
      is_ordinary(std::isinf(clip_of(node.attributes)) && !node.attributes.flag("input_forget") &&
                  !node.input(kPeepholes)) {
  const size_t way = node.attributes.choice("direction", {"forward", "reverse", "bidirectional"});
  is_reverse = way == 1;
  directions = way == 2 ? 2 : 1;
  for (size_t direction = 0; direction < directions; ++direction) {
    is_ordinary &=
        std::ranges::equal(gate_functions(node.attributes, cell, direction),
                           default_functions(cell), {}, &GateFunction::name, &GateFunction::name);
  }
}

Layout::Layout(const Spec& spec, const Operands& operands)
    : steps(static_cast<size_t>(operands.inputs[kInput].shape[spec.is_batch_first ? 1 : 0])),
      batch(static_cast<size_t>(operands.inputs[kInput].shape[spec.is_batch_first ? 0 : 1])),
      features(static_cast<size_t>(operands.inputs[kInput].shape[2])),
      hidden(static_cast<size_t>(operands.output().shape[3])),
      directions_(spec.directions),
      is_batch_first_(spec.is_batch_first),
      lengths_(operands.input(kLengths)) {}

size_t Layout::length(size_t row) const {
  if (!lengths_) return steps;
  const auto given = element_at<int64_t>(lengths_, row);
  if (given < 0 || given > static_cast<int64_t>(steps)) {
    reject({"sequence ", row, " has length ", given, ", but the input has ", steps, " steps"});
  }
  return static_cast<size_t>(given);
}

size_t Layout::input_offset(size_t time, size_t row) const {
  return (is_batch_first_ ? row * steps + time : time * batch + row) * features;
}

size_t Layout::state_offset(size_t direction, size_t row) const {
  return (is_batch_first_ ? row * directions_ + direction : direction * batch + row) * hidden;
}

size_t Layout::sequence_offset(size_t time, size_t direction, size_t row) const {
  return is_batch_first_ ? state_offset(direction, row * steps + time)
                         : state_offset(time * directions_ + direction, row);
}

namespace {

void recurrent_type(const Inference& node) {
  first_floating(node);
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.has(i) && (i == kLengths ? !is_index(node.type(i)) : node.type(i) != node.type(0))) {
      reject({"input ", i, " must be ", i == kLengths ? ElementType::int32 : node.type(0), ", not ",
              node.type(i)});
    }
  }
}

void recurrent_shape(const Inference& node) {
  const Spec spec(node.node);
  const Dims any(3, Dim::unknown());
  require_shape(node, kInput, any, "the input");
  require_shape(node, kHiddenWeights, any, "R");
  const Dims input = node.inputs[kInput]->shape.value_or(any);
  const Dim& steps = input[spec.is_batch_first ? 1 : 0];
  const Dim& batch = input[spec.is_batch_first ? 0 : 1];
  const Dim directions = static_cast<int64_t>(spec.directions);
  const Dim hidden = node.attributes.has("hidden_size")
                         ? node.attributes.integer("hidden_size")
                         : node.inputs[kHiddenWeights]->shape.value_or(any)[2];
  const Dim gates = hidden * static_cast<int64_t>(spec.gates());
  const Dims state =
      spec.is_batch_first ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden};

  require_shape(node, kHiddenWeights, {directions, gates, hidden}, "R");
  require_shape(node, kInputWeights, {directions, gates, input[2]}, "W");
  require_shape(node, kBias, {directions, gates * 2}, "the bias");
  require_shape(node, kLengths, {batch}, "sequence_lens");
  require_shape(node, kInitialHidden, state, "initial_h");
  require_shape(node, kInitialCell, state, "initial_c");
  require_shape(node, kPeepholes, {directions, hidden * 3}, "P");

  Dims sequence = state;
  sequence.insert(sequence.begin() + (spec.is_batch_first ? 1 : 0), steps);
  node.set_shape(sequence, kSequence);
  node.set_shape(state, kLastHidden);
  node.set_shape(state, kLastCell);
}

/// Takes one sequence at a time through one direction.
class Stepper {
 public:
  Stepper(const Invocation& call, const Spec& spec, const Layout& layout, size_t direction)
      : call_(call),
        spec_(spec),
        layout_(layout),
        direction_(direction),
        size_(layout.hidden),
        functions_(gate_functions(call.attributes, spec.cell, direction)),
        clip_(clip_of(call.attributes)),
        couples_gates_(call.attributes.flag("input_forget")),
        state_(call.allocator, ElementType::float64, Shape{4, static_cast<int64_t>(size_)}),
        hidden_(state_.as<double>()),
        cell_(hidden_ + size_),
        next_(cell_ + size_),
        reset_(next_ + size_) {
    for (const Input input : {kInput, kInputWeights, kHiddenWeights, kBias, kPeepholes}) {
      wide_[input] = call.widened(input);
    }
  }

  void run(size_t row) {
    const size_t length = layout_.length(row);
    const size_t state = layout_.state_offset(direction_, row);
    std::fill_n(hidden_, 2 * size_, 0.0);
    for (size_t i = 0; i < 2; ++i) {
      // As in onnxruntime, a sequence with no steps ends in a state of zeros.
      if (const TensorView initial = call_.input(kInitialHidden + i); initial && length > 0) {
        read_elements(initial, static_cast<ptrdiff_t>(state), 1, size_, hidden_ + i * size_);
      }
    }
    for (size_t step = 0; step < length; ++step) {
      const size_t time = spec_.time_at(direction_, step, length);
      input_ = wide_[kInput].as<double>() + layout_.input_offset(time, row);
      advance();
      write_elements(hidden_, size_, call_.output(),
                     layout_.sequence_offset(time, direction_, row));
    }
    for (size_t i = kLastHidden; i < call_.outputs.size(); ++i) {
      write_elements(hidden_ + (i - kLastHidden) * size_, size_, call_.outputs[i], state);
    }
  }

 private:
  /// One unit of one gate of `x W + Wb`, or of `x R + Rb`.
  [[nodiscard]] double affine(Input matrix, const double* x, size_t gate, size_t unit) const {
    const size_t units = spec_.gates() * size_;
    const size_t depth = matrix == kInputWeights ? layout_.features : size_;
    const size_t row = gate * size_ + unit;
    const double* weights = wide_[matrix].as<double>() + (direction_ * units + row) * depth;
    const size_t bias = (2 * direction_ + matrix - kInputWeights) * units + row;
    double sum = wide_[kBias] ? wide_[kBias].as<double>()[bias] : 0;
    for (size_t i = 0; i < depth; ++i) sum += x[i] * weights[i];
    return sum;
  }

  [[nodiscard]] double recurrence(size_t gate, size_t unit) const {
    return affine(kHiddenWeights, hidden_, gate, unit);
  }

  [[nodiscard]] double activate(size_t function, size_t gate, size_t unit, double state) const {
    const double sum = affine(kInputWeights, input_, gate, unit) + state;
    return functions_[function](std::clamp(sum, -clip_, clip_));
  }

  [[nodiscard]] double gate(size_t index, size_t unit) const {
    double state = recurrence(index, unit);
    if (const Tensor& peepholes = wide_[kPeepholes]) {
      state += peepholes.as<double>()[(direction_ * 3 + index) * size_ + unit] * cell_[unit];
    }
    return activate(0, index, unit, state);
  }

  [[nodiscard]] double gru_unit(size_t unit) const {
    const double update = gate(0, unit);
    const double state = spec_.resets_product ? gate(1, unit) * recurrence(2, unit)
                                              : affine(kHiddenWeights, reset_, 2, unit);
    return (1 - update) * activate(1, 2, unit, state) + update * hidden_[unit];
  }

  double lstm_unit(size_t unit) {
    const double input = gate(0, unit);
    const double forget = couples_gates_ ? 1 - input : gate(2, unit);
    cell_[unit] = forget * cell_[unit] + input * activate(1, 3, unit, recurrence(3, unit));
    return gate(1, unit) * functions_[2](cell_[unit]);
  }

  void advance() {
    count_work(size_ * (size_ + layout_.features));
    if (spec_.cell == Cell::gru && !spec_.resets_product) {
      for (size_t unit = 0; unit < size_; ++unit) reset_[unit] = gate(1, unit) * hidden_[unit];
    }
    for (size_t unit = 0; unit < size_; ++unit) {
      next_[unit] = spec_.cell == Cell::lstm  ? lstm_unit(unit)
                    : spec_.cell == Cell::gru ? gru_unit(unit)
                                              : gate(0, unit);
    }
    std::copy_n(next_, size_, hidden_);
  }

  const Invocation& call_;
  const Spec& spec_;
  const Layout& layout_;
  size_t direction_;
  size_t size_;
  GateFunctions functions_;
  double clip_;
  bool couples_gates_;
  std::array<Tensor, kPeepholes + 1> wide_;
  Tensor state_;
  double* hidden_;
  double* cell_;
  double* next_;
  double* reset_;
  const double* input_ = nullptr;
};

void recur(const Invocation& call) {
  const Spec spec(call.node);
  const Layout layout(spec, call);
  // The steps past a sequence's end stay zero.
  std::ranges::fill(call.output().bytes(), std::byte{});
  for (size_t direction = 0; direction < spec.directions; ++direction) {
    Stepper stepper(call, spec, layout, direction);
    for (size_t row = 0; row < layout.batch; ++row) stepper.run(row);
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"RNN", "activation_alpha activation_beta activations clip direction hidden_size layout"},
     3,
     6,
     recurrent_type,
     recurrent_shape,
     recur,
     Operator::kAnyRank,
     0,
     2},
    {{"GRU",
      "activation_alpha activation_beta activations clip direction hidden_size layout "
      "linear_before_reset"},
     3,
     6,
     recurrent_type,
     recurrent_shape,
     recur,
     Operator::kAnyRank,
     0,
     2},
    {{"LSTM",
      "activation_alpha activation_beta activations clip direction hidden_size input_forget "
      "layout"},
     3,
     8,
     recurrent_type,
     recurrent_shape,
     recur,
     Operator::kAnyRank,
     0,
     3},
});

}  // namespace
}  // namespace recurrent

std::span<const Operator> recurrent_operators() { return recurrent::kOperators; }

}  // namespace twinfer::engine
