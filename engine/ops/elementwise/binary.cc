// Functions of several broadcast inputs: arithmetic, comparison, logic and selection.
#include "engine/ops/elementwise/binary.h"

#include <cmath>

#include "engine/core/strided_walk.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {

void all_integers(const Inference& node) {
  if (is_floating(node.type(0))) reject({"it takes integers, not ", node.type(0)});
  all_numeric(node);
}

namespace {

template <class Wide>
void combine_as(const TensorView& a, const TensorView& b, const TensorView& output,
                Wide (*function)(Wide, Wide)) {
  const size_t rank = output.shape.size();
  const StridedWalk walk(output.shape,
                         {broadcast_strides(a.shape, rank), broadcast_strides(b.shape, rank)});
  const StridedWalk::Offsets& steps = walk.steps();
  std::array<Wide, 128> left{};
  std::array<Wide, 128> right{};
  size_t written = 0;
  walk.for_each_row([&](const StridedWalk::Offsets& row) {
    for (size_t first = 0; first < walk.row_length(); first += left.size()) {
      const size_t count = std::min(left.size(), walk.row_length() - first);
      const auto skipped = static_cast<ptrdiff_t>(first);
      read_elements(a, row[0] + skipped * steps[0], steps[0], count, left.data());
      read_elements(b, row[1] + skipped * steps[1], steps[1], count, right.data());
      for (size_t i = 0; i < count; ++i) left[i] = function(left[i], right[i]);
      write_elements(left.data(), count, output, written);
      written += count;
    }
  });
}

template <auto kFunction, class As, class Wide>
Wide as(Wide a, Wide b) {
  return static_cast<Wide>(kFunction(static_cast<As>(a), static_cast<As>(b)));
}

/// For a function that wraps, and so is the same for signed and unsigned bits.
template <auto kFunction>
void wrapping(const Invocation& call) {
  combine(call, {as<kFunction, double>, as<kFunction, uint64_t>});
}

template <auto kFunction>
void ordered(const Invocation& call) {
  combine(call, {as<kFunction, double>, as<kFunction, int64_t>, as<kFunction, uint64_t>});
}

constexpr auto kAdd = [](auto a, auto b) { return a + b; };
constexpr auto kSubtract = [](auto a, auto b) { return a - b; };
constexpr auto kMultiply = [](auto a, auto b) { return a * b; };
// A NaN on either side wins.
constexpr auto kMin = [](auto a, auto b) { return b < a || b != b ? b : a; };
constexpr auto kMax = [](auto a, auto b) { return a < b || b != b ? b : a; };
constexpr auto kEqual = [](auto a, auto b) { return a == b; };
constexpr auto kLess = [](auto a, auto b) { return a < b; };
constexpr auto kGreater = [](auto a, auto b) { return a > b; };
constexpr auto kAtMost = [](auto a, auto b) { return a <= b; };
constexpr auto kAtLeast = [](auto a, auto b) { return a >= b; };
constexpr auto kDiffer = [](auto a, auto b) { return a != b; };

constexpr auto kAnd = [](uint64_t a, uint64_t b) { return a & b; };
constexpr auto kOr = [](uint64_t a, uint64_t b) { return a | b; };
constexpr auto kXor = [](uint64_t a, uint64_t b) { return a ^ b; };
// A shift by the type's width or more, or by less than zero, leaves only a sign.
constexpr auto kShiftLeft = [](uint64_t a, uint64_t b) { return b < 64 ? a << b : 0; };
constexpr auto kShiftRight = [](uint64_t a, uint64_t b) { return b < 64 ? a >> b : 0; };

template <auto kFunction>
void bitwise(const Invocation& call) {
  combine(call, {nullptr, as<kFunction, uint64_t>});
}

bool shifts_left(const Attributes& attributes) {
  const std::string_view direction = attributes.text("direction", "");
  if (direction != "LEFT" && direction != "RIGHT") {
    reject({"the direction must be LEFT or RIGHT, not ", Quoted{direction}});
  }
  return direction == "LEFT";
}

void shift_type(const Inference& node) {
  shifts_left(node.attributes);
  all_integers(node);
}

void shift(const Invocation& call) {
  if (shifts_left(call.attributes)) return bitwise<kShiftLeft>(call);
  combine(call, {nullptr, [](int64_t a, int64_t b) { return a >> (b < 0 || b > 63 ? 63 : b); },
                 as<kShiftRight, uint64_t>});
}

void mean(const Invocation& call) {
  // A sum may overflow the inputs' type where their mean does not.
  const Tensor sums(call.allocator, ElementType::float64, call.output().shape);
  combine({call.inputs, std::array{sums.view()}}, {as<kAdd, double>, nullptr});
  for (double& sum : std::span(sums.as<double>(), sums.size())) {
    sum /= static_cast<double>(call.inputs.size());
  }
  convert(sums.view(), call.output());
}

// Integer division truncates, wraps, and gives zero for a divisor of zero.
constexpr auto kQuotient = [](auto a, auto b) { return b == 0 ? 0 : a / b; };
constexpr auto kRemainder = [](auto a, auto b) { return b == 0 ? 0 : a % b; };
int64_t signed_quotient(int64_t a, int64_t b) {
  return b == -1 ? as<kMultiply, uint64_t>(a, b) : kQuotient(a, b);
}
int64_t signed_remainder(int64_t a, int64_t b) { return b == -1 ? 0 : kRemainder(a, b); }

/// Gives a remainder the divisor's sign.
template <class Wide>
Wide floored(Wide remainder, Wide divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

void divide(const Invocation& call) {
  combine(call,
          {[](double a, double b) { return a / b; }, signed_quotient, as<kQuotient, uint64_t>});
}

void modulo(const Invocation& call) {
  // fmod is exact, and so the same everywhere.
  constexpr BinaryFunction kTruncated{[](double a, double b) { return std::fmod(a, b); },
                                      signed_remainder, as<kRemainder, uint64_t>};
  constexpr BinaryFunction kFloored{
      [](double a, double b) { return std::copysign(floored(std::fmod(a, b), b), b); },
      [](int64_t a, int64_t b) { return floored(signed_remainder(a, b), b); },
      as<kRemainder, uint64_t>};
  combine(call, call.attributes.flag("fmod") ? kTruncated : kFloored);
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, square *= square) {
    if ((bits & 1) != 0) result *= square;
  }
  return static_cast<int64_t>(result);
}

void power(const Invocation& call) {
  combine(call,
          {[](double x, double y) { return y == 2 ? x * x : math::pow(x, y); }, integer_power});
}

/// Also follows the arithmetic that models do on shapes.
template <auto kFunction>
void arithmetic_shape(const Inference& node) {
  broadcast_shape(node);
  const auto a = node.shape_elements(0);
  const auto b = node.shape_elements(1);
  if (!a || !b || a->empty() || b->empty() || node.type(0) != ElementType::int64) return;
  Dims& elements = node.outputs[0].elements.emplace();
  for (size_t i = 0; i < std::max(a->size(), b->size()); ++i) {
    elements.push_back(kFunction((*a)[i % a->size()], (*b)[i % b->size()]));
  }
}

constexpr auto kDivideDims = [](const Dim& a, const Dim& b) {
  return a.is_never_negative() && b.is_constant() ? floor_div(a, b) : Dim::unknown();
};

void comparison(const Inference& node) {
  all_alike(node);
  node.outputs[0].type = ElementType::boolean;
}

void logical(const Inference& node) {
  if (node.type(0) != ElementType::boolean) reject({"it takes bool, not ", node.type(0)});
  all_alike(node);
}

void where_type(const Inference& node) {
  if (node.type(0) != ElementType::boolean)
    reject({"the condition is ", node.type(0), ", not bool"});
  all_alike({node.node, node.attributes, node.inputs.subspan(1), node.outputs});
}

void where(const Invocation& call) {
  const auto strides = [&](size_t i) {
    return broadcast_strides(call.inputs[i].shape, call.output().shape.size());
  };
  const size_t width = call.output().width();
  std::byte* to = call.output().data;
  const StridedWalk walk(call.output().shape, {strides(0), strides(1), strides(2)});
  const StridedWalk::Offsets steps = walk.steps();
  walk.for_each_row([&](const StridedWalk::Offsets& row) {
    for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(walk.row_length()); ++i, to += width) {
      const size_t side = call.inputs[0].data[row[0] + i * steps[0]] != std::byte{0} ? 1 : 2;
      const auto index = static_cast<size_t>(row[side] + i * steps[side]);
      copy_bytes(to, call.inputs[side].data + index * width, width);
    }
  });
}

constexpr uint8_t kElementwise = Operator::kElementwise;
constexpr size_t kVariadic = Operator::kVariadic;

constexpr auto kOperators = std::to_array<Operator>({
    {"Add", 2, 2, all_numeric, arithmetic_shape<kAdd>, wrapping<kAdd>, kElementwise},
    {"Sub", 2, 2, all_numeric, arithmetic_shape<kSubtract>, wrapping<kSubtract>, kElementwise},
    {"Mul", 2, 2, all_numeric, arithmetic_shape<kMultiply>, wrapping<kMultiply>, kElementwise},
    {"Div", 2, 2, all_numeric, arithmetic_shape<kDivideDims>, divide, kElementwise},
    {{"Mod", "fmod"}, 2, 2, all_numeric, broadcast_shape, modulo, kElementwise},
    {"Pow", 2, 2, like_first, broadcast_shape, power, kElementwise},
    {"Sum", 1, kVariadic, all_numeric, broadcast_shape, wrapping<kAdd>, kElementwise},
    {"Mean", 1, kVariadic, all_floating, broadcast_shape, mean, kElementwise},
    {"Min", 1, kVariadic, all_numeric, broadcast_shape, ordered<kMin>, kElementwise},
    {"Max", 1, kVariadic, all_numeric, broadcast_shape, ordered<kMax>, kElementwise},
    {"Equal", 2, 2, comparison, broadcast_shape, wrapping<kEqual>, kElementwise},
    {"Less", 2, 2, comparison, broadcast_shape, ordered<kLess>, kElementwise},
    {"Greater", 2, 2, comparison, broadcast_shape, ordered<kGreater>, kElementwise},
    {"LessOrEqual", 2, 2, comparison, broadcast_shape, ordered<kAtMost>, kElementwise},
    {"GreaterOrEqual", 2, 2, comparison, broadcast_shape, ordered<kAtLeast>, kElementwise},
    {"And", 2, 2, logical, broadcast_shape, ordered<kMin>, kElementwise},
    {"Or", 2, 2, logical, broadcast_shape, ordered<kMax>, kElementwise},
    {"Xor", 2, 2, logical, broadcast_shape, wrapping<kDiffer>, kElementwise},
    {"Where", 3, 3, where_type, broadcast_shape, where, kElementwise},
});

constexpr auto kRareOperators = std::to_array<Operator>({
    {"BitwiseAnd", 2, 2, all_integers, broadcast_shape, bitwise<kAnd>, kElementwise},
    {"BitwiseOr", 2, 2, all_integers, broadcast_shape, bitwise<kOr>, kElementwise},
    {"BitwiseXor", 2, 2, all_integers, broadcast_shape, bitwise<kXor>, kElementwise},
    {{"BitShift", "direction"}, 2, 2, shift_type, broadcast_shape, shift, kElementwise},
});

}  // namespace

void combine(const Operands& call, const BinaryFunction& function) {
  if (call.inputs.size() == 1) return convert(call.inputs[0], call.output());
  for (size_t i = 1; i < call.inputs.size(); ++i) {
    const TensorView& a = i == 1 ? call.inputs[0] : call.output();
    const TensorView& b = call.inputs[i];
    if (is_floating(a.type) || is_floating(b.type)) {
      combine_as(a, b, call.output(), function.on_floats);
    } else {
      const bool is_unsigned = a.type == ElementType::uint64 && function.on_unsigned;
      combine_as(a, b, call.output(), is_unsigned ? function.on_unsigned : function.on_signed);
    }
  }
}

std::span<const Operator> binary_operators() { return kOperators; }
std::span<const Operator> rare_binary_operators() { return kRareOperators; }

}  // namespace twinfer::engine
