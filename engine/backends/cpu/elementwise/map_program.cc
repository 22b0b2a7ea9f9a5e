#include "engine/backends/cpu/elementwise/map_program.h"

#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/fused.h"

namespace twinfer::engine {
namespace {

using StepKind = MapStep::Kind;

constexpr auto kUnaryOperators = std::to_array<std::pair<const char*, Unary>>({
    {"Abs", Unary::absolute},
    {"Sign", Unary::sign},
    {"Floor", Unary::floor},
    {"Round", Unary::round},
    {"Sqrt", Unary::sqrt},
    {"Log", Unary::log},
    {"Sin", Unary::sin},
    {"Cos", Unary::cos},
    {"Atan", Unary::atan},
    {"Softplus", Unary::softplus},
    {"Mish", Unary::mish},
});

/// Those with more than two inputs fold them from the left.
constexpr auto kBinaryOperators = std::to_array<std::pair<const char*, Binary>>({
    {"Add", Binary::add},
    {"Sum", Binary::add},
    {"Sub", Binary::subtract},
    {"Mul", Binary::multiply},
    {"Div", Binary::divide},
    {"Max", Binary::maximum},
    {"Min", Binary::minimum},
    {"Or", Binary::maximum},
    {"And", Binary::minimum},
    {"PRelu", Binary::prelu},
    {"Less", Binary::less},
    {"LessOrEqual", Binary::at_most},
    {"Equal", Binary::equal},
});

bool is_held_as_float(ElementType type) {
  return type == ElementType::float32 || type == ElementType::boolean;
}

/// The one number of a constant, of any type, if float32 holds it.
std::optional<float> exact_number(const Value& value) {
  const Tensor& tensor = value.info.constant;
  if (!tensor || tensor.size() != 1 || tensor.type() == ElementType::uint64) return std::nullopt;
  const auto number = element_at<double>(tensor.view(), 0);
  const auto narrow = static_cast<float>(number);
  return narrow == number ? std::optional(narrow) : std::nullopt;
}

/// Writes one node as steps. Each function gives the place of the last that it has added.
class MapWriter {
 public:
  explicit MapWriter(const Node& node) : node_(node) {}

  std::optional<MapProgram> write() {
    if (!has_suitable_types() || !(is_cast() ? write_cast() : write_tabled() || write_composed()))
      return std::nullopt;
    // Only a computed step can write the output.
    if (program_.steps.back().kind <= StepKind::constant) activate({}, program_.steps.size() - 1);
    return std::move(program_);
  }

 private:
  [[nodiscard]] bool is_cast() const { return is(&node_, "Cast"); }
  [[nodiscard]] bool is_op(std::string_view op) const { return is(&node_, op); }

  [[nodiscard]] bool has_suitable_types() const {
    const ElementType from = node_.inputs[0]->info.type;
    const ElementType to = node_.output()->info.type;
    if (is_cast()) {
      // A tiny float64 is true, but would become 0 on the way.
      return (is_held_as_float(from) || is_held_as_float(to)) && !is_packed(from) &&
             !is_packed(to) && !(from == ElementType::float64 && to == ElementType::boolean);
    }
    const auto suits = [](const Value* input) {
      return !input || is_held_as_float(input->info.type) || exact_number(*input);
    };
    return is_held_as_float(from) && is_held_as_float(to) &&
           node_.inputs.size() <= StridedWalk::kMaxOperands &&
           std::ranges::all_of(node_.inputs, suits);
  }

  size_t number(float x) { return program_.add({.kind = StepKind::constant, .numbers = {x}}); }
  size_t input(size_t index) {
    const auto known = exact_number(*node_.inputs[index]);
    return known ? number(*known) : program_.add({StepKind::input, index});
  }
  size_t activate(const Activation& activation, size_t x) {
    return program_.add({StepKind::activation, 0, {x}, activation});
  }
  size_t apply(Unary function, size_t x) {
    return program_.add({StepKind::unary, static_cast<size_t>(function), {x}});
  }
  size_t apply(Binary function, size_t x, size_t y) {
    return program_.add({StepKind::binary, static_cast<size_t>(function), {x, y}});
  }
  size_t with(Binary function, size_t x, float y) { return apply(function, x, number(y)); }
  size_t select(size_t condition, size_t x, size_t y) {
    return program_.add({StepKind::select, 0, {condition, x, y}});
  }
  size_t negation(size_t x) { return with(Binary::equal, x, 0); }

  bool write_cast() {
    const size_t x = input(0);
    if (node_.output()->info.type == ElementType::boolean) negation(negation(x));
    return true;
  }

  bool write_tabled() {
    if (const auto activation = activation_of(node_)) {
      activate(*activation, input(0));
      return true;
    }
    for (const auto& [op, function] : kUnaryOperators) {
      if (is_op(op)) apply(function, input(0));
    }
    for (const auto& [op, function] : kBinaryOperators) {
      if (!is_op(op)) continue;
      for (size_t total = input(0), i = 1; i < node_.inputs.size(); ++i)
        total = apply(function, total, input(i));
    }
    return !program_.steps.empty();
  }

  bool write_composed() {
    using enum Binary;
    const size_t x = input(0);
    if (is_op("Neg")) with(multiply, x, -1);
    if (is_op("Reciprocal")) apply(divide, number(1), x);
    if (is_op("Ceil")) with(multiply, apply(Unary::floor, with(multiply, x, -1)), -1);
    if (is_op("Not")) negation(x);
    if (is_op("Xor")) negation(apply(equal, x, input(1)));
    if (is_op("IsNaN")) negation(apply(equal, x, x));
    if (is_op("Greater")) apply(less, input(1), x);
    if (is_op("GreaterOrEqual")) apply(at_most, input(1), x);
    if (is_op("Softsign")) apply(divide, x, with(add, apply(Unary::absolute, x), 1));
    if (is_op("Pow")) write_power(x);
    if (is_op("Clip")) write_clip(x);
    if (is_op("Where")) {
      const size_t first = input(1);
      select(x, first, input(2));
    }
    if (is_op("ThresholdedRelu")) {
      const size_t passes = apply(less, number(node_.attributes.real("alpha", 1)), x);
      select(passes, x, number(0));
    }
    if (is_op("Elu") || is_op("Selu") || is_op("Celu")) write_elu(x);
    return program_.steps.size() > 1;
  }

  void write_power(size_t x) {
    const auto exponent = exact_number(*node_.inputs[1]);
    if (exponent == 2 || exponent == 3) {
      const size_t square = apply(Binary::multiply, x, x);
      if (exponent == 3) apply(Binary::multiply, square, x);
    } else if (exponent == -1) {
      apply(Binary::divide, number(1), x);
    } else {
      apply(Binary::power, x, input(1));
    }
  }

  /// With bounds that a run computes. Only a scalar is sure to be one number in every run.
  void write_clip(size_t x) {
    const auto is_scalar = [&](size_t index) {
      const Value* bound = node_.input(index);
      return !bound || (bound->info.shape && bound->info.shape->empty());
    };
    for (size_t index = 1; index <= 2 && is_scalar(1) && is_scalar(2); ++index) {
      if (!node_.input(index)) continue;
      const size_t bound = input(index);
      x = select(index == 1 ? apply(Binary::less, x, bound) : apply(Binary::less, bound, x), bound,
                 x);
    }
  }

  void write_elu(size_t x) {
    const auto [alpha, gamma] = elu_factors(node_);
    if (alpha == 1 && gamma == 1) {
      apply(Unary::elu, x);
    } else if (!is_op("Celu")) {
      activate({Activation::Kind::leaky_relu, alpha, 0, gamma}, apply(Unary::elu, x));
    } else if (alpha > 0) {
      const size_t below = apply(Unary::elu, with(Binary::divide, x, alpha));
      const size_t is_below = with(Binary::less, x, 0);
      select(is_below, with(Binary::multiply, below, alpha), x);
    }
  }

  const Node& node_;
  MapProgram program_;
};

}  // namespace

std::optional<MapProgram> MapProgram::of(const Node& node) {
  if (is(&node, kMap)) return stored_in(node.attributes, kMapProgram);
  return node.op->has(Operator::kElementwise) ? MapWriter(node).write() : std::nullopt;
}

size_t MapProgram::add(const MapStep& step) {
  steps.push_back(step);
  return steps.size() - 1;
}

size_t MapProgram::add(const MapProgram& other, FunctionRef<size_t(size_t)> input) {
  std::vector<size_t> places;
  for (MapStep step : other.steps) {
    for (size_t i = 0; i < step.operand_count(); ++i) step.operands[i] = places[step.operands[i]];
    places.push_back(step.kind == StepKind::input ? input(step.code) : add(step));
  }
  return places.back();
}

void MapProgram::store(Attributes& attributes, std::string_view name) const {
  Attribute& stored = attributes.add(name, Attribute::Kind::other);
  for (const auto& [kind, code, operands, activation, numbers] : steps) {
    for (const size_t field : {static_cast<size_t>(kind), code, operands[0], operands[1],
                               operands[2], static_cast<size_t>(activation.kind), numbers.size()}) {
      stored.integers.push_back(static_cast<int64_t>(field));
    }
    for (const float field :
         {activation.alpha, activation.beta, activation.scale, activation.shift})
      stored.reals.push_back(field);
    for (const float number : numbers) stored.reals.push_back(number);
  }
}

MapProgram MapProgram::stored_in(const Attributes& attributes, std::string_view name) {
  MapProgram program;
  const Attribute* stored = attributes.find(name);
  const float* real = stored ? stored->reals.data() : nullptr;
  for (size_t next = 0; stored && next < stored->integers.size();) {
    const auto field = [&] { return static_cast<size_t>(stored->integers[next++]); };
    MapStep& step = program.steps.emplace_back(
        MapStep{static_cast<StepKind>(field()),
                field(),
                {field(), field(), field()},
                {static_cast<Activation::Kind>(field()), real[0], real[1], real[2], real[3]}});
    step.numbers.assign(real + 4, real + 4 + field());
    real += 4 + step.numbers.size();
  }
  return program;
}

}  // namespace twinfer::engine
