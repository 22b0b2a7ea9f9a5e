// Pack and Unpack: groups of small codes, as numbers in a stream of bits.
#include <bit>

#include <utility>

#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/lines.h"

namespace twinfer::engine {
namespace {

struct Packing {
  explicit Packing(const Attributes& attributes) {
    const bool has_bits = attributes.has("bits");
    if (has_bits == attributes.has("radix") || has_bits == attributes.has("group_size"))
      reject({"it needs either bits, or both radix and group_size"});
    const int64_t bits = attributes.integer("bits", 1);
    if (bits < 1 || bits > 8) reject({"bits must be from 1 to 8, not ", bits});
    const int64_t base = attributes.integer("radix", int64_t{1} << bits);
    const int64_t digits = attributes.integer("group_size", 1);
    if (base < 2 || base > 256 || digits < 1) reject({"radix or group_size is out of range"});
    int64_t numbers = 1;
    for (int64_t i = 0; i < digits; ++i, numbers *= base) {
      if (numbers > INT64_MAX / base) reject({"a group does not fit in 63 bits"});
    }
    radix = static_cast<uint64_t>(base);
    group_size = static_cast<size_t>(digits);
    group_bits = static_cast<size_t>(std::bit_width(static_cast<uint64_t>(numbers - 1)));
  }

  [[nodiscard]] Dim words_for(const Dim& codes, ElementType word) const {
    const auto ceiling = [](const Dim& a, size_t b) {
      return floor_div(a + static_cast<int64_t>(b - 1), static_cast<int64_t>(b));
    };
    return ceiling(ceiling(codes, group_size) * static_cast<int64_t>(group_bits),
                   byte_size(word, 8));
  }

  uint64_t radix;
  size_t group_size;
  size_t group_bits;
};

/// The bits of one line of little-endian words.
struct BitStream {
  [[nodiscard]] uint8_t& byte_of(size_t bit) const {
    const size_t width = words.width();
    const size_t word = first + bit / 8 / width * step;
    return words.as<uint8_t>()[word * width + bit / 8 % width];
  }

  const TensorView& words;
  size_t first;
  size_t step;
};

void require_words(ElementType type) {
  if (type != ElementType::uint8 && type != ElementType::uint32)
    reject({"packed words are uint8 or uint32, not ", type});
}

int64_t axis_of(const Attributes& attributes) { return attributes.integer("axis", -1); }

void pack_type(const Inference& node) {
  if (node.type(0) != ElementType::uint8) reject({"codes are uint8, not ", node.type(0)});
  node.outputs[0].type = element_type_numbered(node.attributes.integer("output_type", 2));
  require_words(node.outputs[0].type);
}

void pack_shape(const Inference& node) {
  Dims shape = node.shape(0);
  Dim& length = shape[resolve_axis(axis_of(node.attributes), shape.size())];
  length = Packing(node.attributes).words_for(length, node.outputs[0].type);
  node.set_shape(shape);
}

void pack(const Invocation& call) {
  const Packing packing(call.attributes);
  const Lines codes(call.inputs[0].shape, axis_of(call.attributes));
  const Lines words(call.output().shape, axis_of(call.attributes));
  std::ranges::fill(call.output().bytes(), std::byte{0});
  for (size_t line = 0; line < codes.count; ++line) {
    const BitStream stream{call.output(), words.first(line), words.step};
    const uint8_t* const from = call.inputs[0].as<uint8_t>() + codes.first(line);
    for (size_t first = 0, bit = 0; first < codes.length; first += packing.group_size) {
      count_work(packing.group_bits);
      uint64_t number = 0;
      for (size_t i = std::min(codes.length, first + packing.group_size); i-- > first;)
        number = number * packing.radix + from[i * codes.step];
      for (size_t i = 0; i < packing.group_bits; ++i, ++bit)
        stream.byte_of(bit) |= static_cast<uint8_t>((number >> i & 1) << bit % 8);
    }
  }
}

void unpack_type(const Inference& node) {
  require_words(node.type(0));
  node.outputs[0].type = ElementType::uint8;
}

void unpack_shape(const Inference& node) {
  require_scalar(node, 1, "count");
  const auto given = node.integers(1);
  const Dim count = given && given->size() == 1 ? (*given)[0] : Dim::unknown();
  Dims shape = node.shape(0);
  const Dim words =
      std::exchange(shape[resolve_axis(axis_of(node.attributes), shape.size())], count);
  node.set_shape(shape);
  if (count.is_constant()) checked_byte_size(ElementType::uint8, Shape{count.value()});
  unify(words, Packing(node.attributes).words_for(count, node.type(0)),
        "the words that it has and that count needs");
}

void unpack(const Invocation& call) {
  const Packing packing(call.attributes);
  const Lines words(call.inputs[0].shape, axis_of(call.attributes));
  const Lines codes(call.output().shape, axis_of(call.attributes));
  for (size_t line = 0; line < codes.count; ++line) {
    const BitStream stream{call.inputs[0], words.first(line), words.step};
    uint8_t* const to = call.output().as<uint8_t>() + codes.first(line);
    for (size_t first = 0, bit = 0; first < codes.length; first += packing.group_size) {
      count_work(packing.group_bits);
      uint64_t number = 0;
      for (size_t i = 0; i < packing.group_bits; ++i, ++bit)
        number |= static_cast<uint64_t>(stream.byte_of(bit) >> bit % 8 & 1) << i;
      for (size_t i = first; i < std::min(codes.length, first + packing.group_size); ++i) {
        to[i * codes.step] = static_cast<uint8_t>(number % packing.radix);
        number /= packing.radix;
      }
    }
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"Pack", "axis bits group_size output_type radix"}, 1, 1, pack_type, pack_shape, pack},
    {{"Unpack", "axis bits group_size radix"}, 2, 2, unpack_type, unpack_shape, unpack, 0, 0b10},
});

}  // namespace

std::span<const Operator> code_packing_operators() { return kOperators; }

}  // namespace twinfer::engine
