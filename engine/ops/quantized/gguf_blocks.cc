// DequantizePacked: the blocks of GGUF files, but for those that need a large codebook.
#include <cmath>
#include <cstring>

#include "engine/core/half_floats.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

/// One block's fields, by their offsets in bytes.
struct Block {
  template <class T>
  [[nodiscard]] T at(size_t offset) const {
    T value{};
    std::memcpy(&value, bytes + offset, sizeof value);
    return value;
  }
  [[nodiscard]] float half(size_t offset) const { return to_float(at<Float16>(offset)); }

  /// Field `index` of a list in which each `run` bytes hold their lowest fields first, then their
  /// next, and so on.
  [[nodiscard]] int field(size_t offset, size_t bits, size_t run, size_t index) const {
    const size_t each = 8 / bits;
    const uint8_t byte = bytes[offset + index / (run * each) * run + index % run];
    return byte >> (index / run % each * bits) & ((1 << bits) - 1);
  }

  const uint8_t* bytes;
};

float times(float scale, int code) { return scale * static_cast<float>(code); }

constexpr std::array kNonLinear{-127, -104, -83, -65, -49, -35, -22, -10,
                                1,    13,   25,  38,  53,  69,  89,  113};
float non_linear(float scale, int code) {
  return times(scale, kNonLinear[static_cast<size_t>(code)]);
}

int five_bits(Block b, size_t offset, size_t i) {
  return b.field(offset + 4, 4, 16, i) | b.field(offset, 1, 1, i) << 4;
}

/// Q4_K and Q5_K have a 6-bit scale and minimum for each 32 elements.
float with_six_bit_range(Block b, size_t i, int code) {
  const size_t group = i / 32;
  const auto six_bits = [&](size_t which) {
    const int low = b.bytes[4 + 4 * which + group % 4];
    return group < 4 ? low & 63 : b.field(12, 4, 4, 4 * which + group % 4) | (low >> 6) << 4;
  };
  return times(times(b.half(0), six_bits(0)), code) - times(b.half(2), six_bits(1));
}

struct Format {
  std::string_view name;
  size_t elements;
  size_t bytes;
  float (*decode)(Block, size_t index);
};

constexpr auto kFormats = std::to_array<Format>({
    {"gguf:q4_0", 32, 18,
     [](Block b, size_t i) { return times(b.half(0), b.field(2, 4, 16, i) - 8); }},
    {"gguf:q4_1", 32, 20,
     [](Block b, size_t i) { return times(b.half(0), b.field(4, 4, 16, i)) + b.half(2); }},
    {"gguf:q5_0", 32, 22,
     [](Block b, size_t i) { return times(b.half(0), five_bits(b, 2, i) - 16); }},
    {"gguf:q5_1", 32, 24,
     [](Block b, size_t i) { return times(b.half(0), five_bits(b, 4, i)) + b.half(2); }},
    {"gguf:q8_0", 32, 34, [](Block b, size_t i) { return times(b.half(0), b.at<int8_t>(2 + i)); }},
    {"gguf:q8_1", 32, 36, [](Block b, size_t i) { return times(b.half(0), b.at<int8_t>(4 + i)); }},
    {"gguf:q2_k", 256, 84,
     [](Block b, size_t i) {
       const int range = b.bytes[i / 16];
       return times(times(b.half(80), range & 15), b.field(16, 2, 32, i)) -
              times(b.half(82), range >> 4);
     }},
    {"gguf:q3_k", 256, 110,
     [](Block b, size_t i) {
       const int scale = b.field(96, 4, 8, i / 16) | b.field(104, 2, 4, i / 16) << 4;
       const int code = b.field(32, 2, 32, i) | b.field(0, 1, 32, i) << 2;
       return times(times(b.half(108), scale - 32), code - 4);
     }},
    {"gguf:q4_k", 256, 144,
     [](Block b, size_t i) { return with_six_bit_range(b, i, b.field(16, 4, 32, i)); }},
    {"gguf:q5_k", 256, 176,
     [](Block b, size_t i) {
       return with_six_bit_range(b, i, b.field(48, 4, 32, i) | b.field(16, 1, 32, i) << 4);
     }},
    {"gguf:q6_k", 256, 210,
     [](Block b, size_t i) {
       const int code = b.field(0, 4, 64, i) | b.field(128, 2, 32, i) << 4;
       return times(times(b.half(208), b.at<int8_t>(192 + i / 16)), code - 32);
     }},
    {"gguf:q8_k", 256, 292,
     [](Block b, size_t i) { return times(b.at<float>(0), b.at<int8_t>(4 + i)); }},
    {"gguf:iq4_nl", 32, 18,
     [](Block b, size_t i) { return non_linear(b.half(0), b.field(2, 4, 16, i)); }},
    {"gguf:iq4_xs", 256, 136,
     [](Block b, size_t i) {
       const int scale = b.field(4, 4, 1, i / 32) | b.field(2, 2, 1, i / 32) << 4;
       return non_linear(times(b.half(0), scale - 32), b.field(8, 4, 16, i));
     }},
    {"gguf:tq2_0", 256, 66,
     [](Block b, size_t i) { return times(b.half(64), b.field(0, 2, 32, i) - 1); }},
    {"gguf:mxfp4", 32, 17,
     [](Block b, size_t i) {
       constexpr std::array kDoubled{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
       return times(std::ldexp(1.F, b.bytes[0] - 128),
                    kDoubled[static_cast<size_t>(b.field(1, 4, 16, i))]);
     }},
});

const Format& format_of(const Attributes& attributes) {
  const std::string_view name = attributes.text("format", "");
  const auto found = std::ranges::find(kFormats, name, &Format::name);
  if (found == kFormats.end()) decline({"format ", Quoted{name}, " is not supported"});
  return *found;
}

void blocks_type(const Inference& node) {
  format_of(node.attributes);
  if (node.type(0) != ElementType::uint8) reject({"it takes uint8, not ", node.type(0)});
  const ElementType type = element_type_numbered(node.attributes.integer("output_dtype", 1));
  if (!is_floating(type)) reject({"it gives floating point, not ", type});
  node.outputs[0].type = type;
}

void blocks_shape(const Inference& node) {
  const Format& format = format_of(node.attributes);
  const ShapeView shape = node.attributes.integers("shape");
  const size_t count = checked_byte_size(ElementType::uint8, shape);
  if (shape.empty() || shape.back() % static_cast<int64_t>(format.elements) != 0)
    reject({"shape ", shape, " must end in a multiple of ", format.elements});
  require_shape(node, 0, {static_cast<int64_t>(count / format.elements * format.bytes)},
                "the input");
  node.set_shape(to_dims(shape));
}

void decode_blocks(const Invocation& call) {
  const Format& format = format_of(call.attributes);
  std::array<double, 256> elements{};
  for (size_t block = 0; block < call.inputs[0].size() / format.bytes; ++block) {
    for (size_t i = 0; i < format.elements; ++i)
      elements[i] = format.decode({call.inputs[0].as<uint8_t>() + block * format.bytes}, i);
    write_elements(elements.data(), format.elements, call.output(), block * format.elements);
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"DequantizePacked", "format output_dtype shape"},
     1,
     1,
     blocks_type,
     blocks_shape,
     decode_blocks},
});

}  // namespace

std::span<const Operator> gguf_blocks_operators() { return kOperators; }

}  // namespace twinfer::engine
