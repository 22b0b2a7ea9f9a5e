// TopK and Unique. NaN sorts above every number, -0 equals +0, and equals keep their order.
#include <compare>
#include <numeric>

#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"
#include "engine/ops/lines.h"
#include "engine/ops/tensor/gather.h"

namespace twinfer::engine {
namespace {

/// For each element, an int64 that compares with the others as the element does.
Tensor sort_keys(Allocator& allocator, const TensorView& tensor) {
  Tensor keys(allocator, ElementType::int64, tensor.shape);
  const std::span<int64_t> all(keys.as<int64_t>(), keys.size());
  if (!is_floating(tensor.type)) {
    read_elements(tensor, 0, 1, all.size(), all.data());
    if (tensor.type == ElementType::uint64) {
      for (int64_t& key : all) key ^= INT64_MIN;
    }
    return keys;
  }
  constexpr int64_t kInfinity = 0x7ff0000000000000;
  convert(tensor, {ElementType::float64, tensor.shape, keys.bytes().data()});
  for (int64_t& key : all) {
    const int64_t magnitude = key & INT64_MAX;
    key = magnitude > kInfinity ? INT64_MAX : key < 0 ? -magnitude : magnitude;
  }
  return keys;
}

/// Fills `positions` with 0, 1, 2 and so on, arranged so that the first `count` are the least, in
/// order. Ties go by position, so the result does not depend on the library's algorithm.
void sort_positions(std::span<int64_t> positions, size_t count,
                    FunctionRef<std::strong_ordering(size_t, size_t)> compare) {
  std::iota(positions.begin(), positions.end(), int64_t{0});
  std::partial_sort(positions.data(), positions.data() + count, positions.data() + positions.size(),
                    [&](int64_t a, int64_t b) {
                      count_work(1);
                      const auto order = compare(static_cast<size_t>(a), static_cast<size_t>(b));
                      return std::is_eq(order) ? a < b : std::is_lt(order);
                    });
}

/// A tensor of int64, to index like an array.
struct List {
  List(Allocator& allocator, size_t length)
      : tensor(allocator, ElementType::int64, Shape{static_cast<int64_t>(length)}),
        items(tensor.as<int64_t>(), length) {}
  int64_t& operator[](std::integral auto index) const { return items[static_cast<size_t>(index)]; }

  Tensor tensor;
  std::span<int64_t> items;
};

void values_then_positions(const Inference& node) {
  for (TensorInfo& output : node.outputs) output.type = ElementType::int64;
  node.outputs[0].type = node.type(0);
}

void top_k_shape(const Inference& node) {
  Dims shape = node.shape(0);
  Dim& size = shape[resolve_axis(node.attributes.integer("axis", -1), shape.size())];
  require_scalar(node, 1, "k");
  const auto given = node.integers(1);
  const Dim k = given ? given->front() : Dim::unknown();
  if (k.is_constant() && (k.value() < 0 || (size.is_constant() && k.value() > size.value()))) {
    reject({"cannot take the top ", k.value(), " along an axis of ", to_text({size})});
  }
  size = k;
  node.set_shape(shape);
  node.set_shape(shape, 1);
}

void top_k(const Invocation& call) {
  const TensorView& input = call.inputs[0];
  const size_t width = input.width();
  const int64_t axis = call.attributes.integer("axis", -1);
  const bool takes_largest = call.attributes.flag("largest", true);
  const Lines from(input.shape, axis);
  const Lines to(call.output().shape, axis);
  const Tensor keys = sort_keys(call.allocator, input);
  const List positions(call.allocator, from.length);
  for (size_t line = 0; line < from.count; ++line) {
    const int64_t* key = keys.as<int64_t>() + from.first(line);
    sort_positions(positions.items, to.length, [&](size_t a, size_t b) {
      if (takes_largest) std::swap(a, b);
      return key[a * from.step] <=> key[b * from.step];
    });
    for (size_t i = 0; i < to.length; ++i) {
      const size_t source = from.first(line) + static_cast<size_t>(positions[i]) * from.step;
      const size_t target = to.first(line) + i * to.step;
      copy_bytes(call.output().data + target * width, input.data + source * width, width);
      if (call.outputs.size() > 1) call.outputs[1].as<int64_t>()[target] = positions[i];
    }
  }
}

void unique_shape(const Inference& node) {
  set_selection_shape(node);
  for (size_t i = 1; i < node.outputs.size(); ++i) node.set_shape({Dim::unknown()}, i);
}

void unique(const Production& call) {
  const AxisSplit split = selection_split(call.attributes, call.input(0).shape);
  const Tensor keys = sort_keys(call.allocator, call.input(0));
  const size_t size = keys.size();
  const auto compare = [&](size_t a, size_t b) {
    for (size_t block = 0; block < size; block += split.length * split.inner) {
      const int64_t* key = keys.as<int64_t>() + block;
      count_work(split.inner);
      for (size_t i = 0; i < split.inner; ++i) {
        const auto order = key[a * split.inner + i] <=> key[b * split.inner + i];
        if (std::is_neq(order)) return order;
      }
    }
    return std::strong_ordering::equal;
  };
  const List sorted(call.allocator, split.length);
  sort_positions(sorted.items, split.length, compare);

  // For each slice, the first that equals it.
  const List originals(call.allocator, split.length);
  size_t count = 0;
  int64_t original = 0;
  for (const int64_t slice : sorted.items) {
    if (count == 0 ||
        std::is_neq(compare(static_cast<size_t>(original), static_cast<size_t>(slice)))) {
      original = slice;
      ++count;
    }
    originals[slice] = original;
  }

  // In either order, an original comes before its copies.
  const bool is_sorted = call.attributes.flag("sorted", true);
  const List firsts(call.allocator, count);
  const List places(call.allocator, split.length);
  const List counts(call.allocator, count);
  int64_t next = 0;
  for (int64_t i = 0; i < std::ssize(sorted.items); ++i) {
    const int64_t slice = is_sorted ? sorted[i] : i;
    if (originals[slice] == slice) {
      firsts[next] = slice;
      counts[next] = 0;
      places[slice] = next++;
    }
    places[slice] = places[originals[slice]];
    ++counts[places[slice]];
  }
  produce_selection(call, firsts.tensor.view());
  const std::array lists{&firsts, &places, &counts};
  for (size_t i = 1; i < call.outputs.size(); ++i) call.outputs[i] = lists[i - 1]->tensor;
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"TopK", "axis k largest sorted"},
     2,
     2,
     values_then_positions,
     top_k_shape,
     top_k,
     0,
     0b10,
     2,
     {"k"}},
});

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"Unique", "axis sorted"},
     1,
     1,
     values_then_positions,
     unique_shape,
     nullptr,
     Operator::kAnyRank,
     0,
     4,
     {},
     unique},
});

}  // namespace

std::span<const Operator> sort_operators() { return kOperators; }
std::span<const Operator> rare_sort_operators() { return kRareOperators; }

}  // namespace twinfer::engine
