#include "engine/core/conversion.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "engine/core/half_floats.h"
#include "engine/core/rare_types.h"
#include "engine/core/time_limit.h"

namespace twinfer::engine {
namespace {

/// A bool in memory. Any byte but zero is true, whoever wrote it.
enum class BoolByte : uint8_t {};

template <class To, class From>
To cast(From x) {
  if constexpr (std::is_same_v<From, Float16> || std::is_same_v<From, BFloat16>) {
    return cast<To>(to_float(x));
  } else if constexpr (std::is_same_v<From, BoolByte>) {
    return x != BoolByte{} ? 1 : 0;
  } else if constexpr (std::is_same_v<To, Float16>) {
    return to_float16(static_cast<float>(x));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(static_cast<float>(x));
  } else if constexpr (std::is_same_v<To, BoolByte>) {
    return static_cast<BoolByte>(x != 0);
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (x >= static_cast<From>(Limits::max())) return Limits::max();
    if (x > static_cast<From>(Limits::min())) return static_cast<To>(x);
    return x == x ? Limits::min() : 0;
  } else {
    return static_cast<To>(x);
  }
}

template <class Visit>
void with_elements(const TensorView& tensor, const Visit& visit) {
  switch (tensor.type) {
    case ElementType::float32:
      return visit(tensor.as<float>());
    case ElementType::float64:
      return visit(tensor.as<double>());
    case ElementType::float16:
      return visit(tensor.as<Float16>());
    case ElementType::bfloat16:
      return visit(tensor.as<BFloat16>());
    case ElementType::int8:
      return visit(tensor.as<int8_t>());
    case ElementType::int16:
      return visit(tensor.as<int16_t>());
    case ElementType::int32:
      return visit(tensor.as<int32_t>());
    case ElementType::int64:
      return visit(tensor.as<int64_t>());
    case ElementType::uint8:
      return visit(tensor.as<uint8_t>());
    case ElementType::uint16:
      return visit(tensor.as<uint16_t>());
    case ElementType::uint32:
      return visit(tensor.as<uint32_t>());
    case ElementType::uint64:
      return visit(tensor.as<uint64_t>());
    case ElementType::boolean:
      return visit(tensor.as<BoolByte>());
    default:
      return;  // No pointer can address these.
  }
}

int read_nibble(const TensorView& tensor, ptrdiff_t index) {
  const int bits = tensor.as<uint8_t>()[index / 2] >> (index % 2 * 4) & 15;
  return tensor.type == ElementType::int4 && bits > 7 ? bits - 16 : bits;
}

/// The spare half of an odd tensor's last byte becomes zero, so that equal tensors have equal
/// bytes.
void write_nibble(int64_t value, const TensorView& tensor, size_t index, bool is_last) {
  uint8_t& byte = tensor.as<uint8_t>()[index / 2];
  const auto bits = static_cast<int>(value & 15);
  byte = static_cast<uint8_t>(index % 2 == 1 ? (byte & 15) | bits << 4
                                             : (is_last ? 0 : byte & 0xf0) | bits);
}

template <class Wide>
void read(const TensorView& tensor, ptrdiff_t first, ptrdiff_t step, size_t count, Wide* to) {
  count_work(count);
  if (is_rare(tensor.type)) {
    for (size_t i = 0; i < count; ++i, first += step)
      to[i] = cast<Wide>(read_rare_element(tensor, static_cast<size_t>(first)));
    return;
  }
  if (is_packed(tensor.type)) {
    for (size_t i = 0; i < count; ++i, first += step) to[i] = read_nibble(tensor, first);
    return;
  }
  with_elements(tensor, [&](const auto* from) {
    for (size_t i = 0; i < count; ++i, first += step) to[i] = cast<Wide>(from[first]);
  });
}

template <class Wide>
void write(const Wide* from, size_t count, const TensorView& tensor, size_t first) {
  count_work(count);
  if (is_rare(tensor.type)) {
    for (size_t i = 0; i < count; ++i)
      write_rare_element(static_cast<double>(from[i]), tensor, first + i);
    return;
  }
  if (is_packed(tensor.type)) {
    const size_t last = tensor.size() - 1;
    const int64_t lowest = tensor.type == ElementType::int4 ? -8 : 0;
    for (size_t i = 0; i < count; ++i) {
      const auto value = cast<int64_t>(from[i]);
      const bool vanishes =
          std::is_floating_point_v<Wide> && (value < lowest || value > lowest + 15);
      write_nibble(vanishes ? 0 : value, tensor, first + i, first + i == last);
    }
    return;
  }
  with_elements(tensor, [&]<class Stored>(Stored* to) {
    for (size_t i = 0; i < count; ++i) to[first + i] = cast<Stored>(from[i]);
  });
}

template <class Wide>
void convert_through(const TensorView& from, const TensorView& to) {
  std::array<Wide, 256> block{};
  for (size_t first = 0, size = from.size(); first < size; first += block.size()) {
    const size_t count = std::min(block.size(), size - first);
    read_elements(from, static_cast<ptrdiff_t>(first), 1, count, block.data());
    write_elements(block.data(), count, to, first);
  }
}

/// Whole weights, caches and outputs go between float16 and float32, and coordinates become
/// indices.
template <class From, class To>
void convert_directly(const TensorView& from, const TensorView& to) {
  count_work(from.size());
  std::transform(from.as<From>(), from.as<From>() + from.size(), to.as<To>(),
                 [](From x) { return cast<To>(x); });
}

template <class Bits>
void replace_nans(const TensorView& tensor, Bits infinity, Bits canonical) {
  constexpr Bits kMagnitude = std::numeric_limits<Bits>::max();
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on a dependent `using`.
  typedef Bits Vector __attribute__((vector_size(16)));
  constexpr ptrdiff_t kBlock = 8 * sizeof(Vector);
  std::byte* at = tensor.data;
  std::byte* const end = at + tensor.bytes().size();
  // Most tensors have no NaN, and are only read.
  for (; end - at >= kBlock; at += kBlock) {
    Vector found{};
#pragma GCC unroll 8
    for (ptrdiff_t i = 0; i < kBlock; i += sizeof(Vector)) {
      Vector bits;
      std::memcpy(&bits, at + i, sizeof bits);
      found |= (bits & kMagnitude) > infinity;
    }
    const auto [low, high] = std::bit_cast<std::array<uint64_t, 2>>(found);
    if ((low | high) != 0) break;
  }
  for (; at != end; at += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, at, sizeof bits);
    bits = (bits & kMagnitude) > infinity ? canonical : bits;
    std::memcpy(at, &bits, sizeof bits);
  }
}

}  // namespace

void read_elements(const TensorView& tensor, ptrdiff_t first, ptrdiff_t step, size_t count,
                   double* to) {
  read(tensor, first, step, count, to);
}

void read_elements(const TensorView& tensor, ptrdiff_t first, ptrdiff_t step, size_t count,
                   int64_t* to) {
  read(tensor, first, step, count, to);
}

void write_elements(const double* from, size_t count, const TensorView& tensor, size_t first) {
  write(from, count, tensor, first);
}

void write_elements(const int64_t* from, size_t count, const TensorView& tensor, size_t first) {
  write(from, count, tensor, first);
}

void convert(const TensorView& from, const TensorView& to) {
  if (from.type == to.type) {
    std::memcpy(to.data, from.data, from.bytes().size());
  } else if (from.type == ElementType::float16 && to.type == ElementType::float32) {
    convert_directly<Float16, float>(from, to);
  } else if (from.type == ElementType::float32 && to.type == ElementType::float16) {
    convert_directly<float, Float16>(from, to);
  } else if (from.type == ElementType::float32 && to.type == ElementType::int32) {
    convert_directly<float, int32_t>(from, to);
  } else if (from.type == ElementType::float32 && to.type == ElementType::int64) {
    convert_directly<float, int64_t>(from, to);
  } else if (is_floating(from.type) || is_narrow_float(from.type) ||
             (from.type == ElementType::uint64 && is_floating(to.type))) {
    convert_through<double>(from, to);
  } else {
    convert_through<int64_t>(from, to);
  }
}

Tensor converted(Allocator& allocator, const TensorView& from, ElementType type) {
  // A copy of strings needs room for their text.
  Tensor result = type == from.type
                      ? Tensor(allocator.allocate(from.bytes().size()), type, from.shape)
                      : Tensor(allocator, type, from.shape);
  convert(from, result.view());
  return result;
}

void canonicalize_nans(const TensorView& tensor) {
  switch (tensor.type) {
    case ElementType::float32:
      return replace_nans<int32_t>(tensor, 0x7f800000, 0x7fc00000);
    case ElementType::float64:
      return replace_nans<int64_t>(tensor, 0x7ff0000000000000, 0x7ff8000000000000);
    case ElementType::float16:
      return replace_nans<int16_t>(tensor, 0x7c00, 0x7e00);
    case ElementType::bfloat16:
      return replace_nans<int16_t>(tensor, 0x7f80, 0x7fc0);
    default:
      return;
  }
}

}  // namespace twinfer::engine
