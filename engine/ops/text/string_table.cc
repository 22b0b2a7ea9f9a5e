#include "engine/ops/text/string_table.h"

#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "engine/core/strings.h"
#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"

namespace twinfer::engine {
namespace {

constexpr ElementType kString = ElementType::string;

bool has_strings(const Value* value) { return value && value->info.type == kString; }

/// The strings of several tensors, one after another.
class JoinedStrings {
 public:
  void add(const TensorView& tensor) {
    parts_.emplace_back(tensor);
    ends_.push_back(size() + tensor.size());
  }
  [[nodiscard]] size_t size() const { return ends_.empty() ? 0 : ends_.back(); }
  std::string_view operator[](size_t index) const {
    const auto part = static_cast<size_t>(std::ranges::upper_bound(ends_, index) - ends_.begin());
    return parts_[part][index - (ends_[part] - parts_[part].size())];
  }

 private:
  std::vector<Strings> parts_;
  std::vector<size_t> ends_;
};

/// 0, 1, 2 and so on, in the order of `less`. Equals keep their order.
Tensor sorted_positions(Allocator& allocator, size_t count,
                        FunctionRef<bool(size_t, size_t)> less) {
  Tensor positions(allocator, ElementType::int64, Shape{static_cast<int64_t>(count)});
  const std::span all(positions.as<int64_t>(), count);
  std::iota(all.begin(), all.end(), 0);
  std::ranges::stable_sort(all, [&](int64_t a, int64_t b) {
    count_work(8);
    return less(static_cast<size_t>(a), static_cast<size_t>(b));
  });
  return positions;
}

// PickStrings takes positions, and then tensors of strings, which it sees as one list.

void pick_type(const Inference& node) {
  require_index_type(node, 0, "positions");
  all_strings({node.node, node.attributes, node.inputs.subspan(1), node.outputs});
}

void first_shape(const Inference& node) {
  if (node.inputs[0]->shape) same_shape(node);
}

void pick_strings(const Production& call) {
  JoinedStrings list;
  for (size_t i = 1; i < call.inputs.size(); ++i) list.add(call.input(i));
  const TensorView positions = call.input(0);
  call.outputs[0] = make_strings(call.allocator, positions.shape, [&](size_t i) {
    return list[resolve_index(index_at(positions, i), list.size())];
  });
}

// RankStrings gives for each input integers that compare as all their strings do.

void rank_type(const Inference& node) {
  all_strings(node);
  if (node.outputs.size() != node.inputs.size()) reject({"it needs an output for each input"});
  for (TensorInfo& output : node.outputs) output.type = ElementType::int64;
}

void rank_shape(const Inference& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) node.outputs[i].shape = node.inputs[i]->shape;
}

void rank_strings(const Invocation& call) {
  JoinedStrings list;
  for (const TensorView& input : call.inputs) list.add(input);
  const Tensor order = sorted_positions(call.allocator, list.size(),
                                        [&](size_t a, size_t b) { return list[a] < list[b]; });
  const Tensor ranks(call.allocator, ElementType::int64, order.shape());
  int64_t rank = 0;
  for (size_t i = 0, last = 0; i < list.size(); ++i) {
    const auto next = static_cast<size_t>(order.as<int64_t>()[i]);
    if (i > 0 && list[next] != list[last]) ++rank;
    ranks.as<int64_t>()[last = next] = rank;
  }
  const int64_t* next = ranks.as<int64_t>();
  for (const TensorView& output : call.outputs) {
    std::copy_n(next, output.size(), output.as<int64_t>());
    next += output.size();
  }
}

// FindKeys takes elements, a sorted list of keys, and a code for each key and then for no key.

/// Calls `visit` with a function that gives an element of such a tensor as something that sorts.
void with_sort_key(ElementType type, const auto& visit) {
  if (type == kString)
    return visit([](const TensorView& tensor, size_t i) { return Strings(tensor)[i]; });
  if (!is_floating(type))
    return visit([](const TensorView& tensor, size_t i) { return element_at<int64_t>(tensor, i); });
  visit([](const TensorView& tensor, size_t i) {
    const auto x = element_at<double>(tensor, i);
    return x == x ? std::pair(false, x) : std::pair(true, 0.0);
  });
}

void find_type(const Inference& node) {
  if (node.type(0) != node.type(1))
    reject({"its input is ", node.type(0), ", but its keys are ", node.type(1)});
  if (node.type(2) != ElementType::int64) reject({"the codes must be int64"});
  node.outputs[0].type = ElementType::int64;
}

void find_shape(const Inference& node) {
  require_shape(node, 2, {product(node.shape(1)) + 1}, "the list of codes");
  same_shape(node);
}

void find(const Invocation& call) {
  const TensorView& keys = call.inputs[1];
  const size_t count = keys.size();
  const bool must_find = call.attributes.flag("must_find");
  with_sort_key(keys.type, [&](const auto& key_at) {
    for (size_t i = 0, size = call.output().size(); i < size; ++i) {
      count_work(64);
      const auto wanted = key_at(call.inputs[0], i);
      size_t end = 0;  // Of the keys that are not greater.
      for (size_t step = std::bit_floor(count); step > 0; step /= 2) {
        if (end + step <= count && !(wanted < key_at(keys, end + step - 1))) end += step;
      }
      const bool is_found = end > 0 && key_at(keys, end - 1) == wanted;
      if (must_find && !is_found) reject({"element ", i, " is not among its categories"});
      call.output().as<int64_t>()[i] = call.inputs[2].as<int64_t>()[is_found ? end - 1 : count];
    }
  });
}

// FormatNumbers and ParseNumbers are Cast, to and from strings.

void format_type(const Inference& node) {
  if (node.type(0) == kString) reject({"it takes numbers"});
  node.outputs[0].type = kString;
}

void format_numbers(const Production& call) {
  const TensorView numbers = call.input(0);
  std::array<char, 32> text{};
  call.outputs[0] = make_strings(call.allocator, numbers.shape, [&](size_t i) -> std::string_view {
    if (!is_floating(numbers.type) && !is_narrow_float(numbers.type)) {
      const auto bits = element_at<int64_t>(numbers, i);
      char* const end = text.data() + text.size();
      return {text.data(), numbers.type == ElementType::uint64
                               ? std::to_chars(text.data(), end, static_cast<uint64_t>(bits)).ptr
                               : std::to_chars(text.data(), end, bits).ptr};
    }
    const auto x = element_at<double>(numbers, i);
    if (!std::isfinite(x)) return x != x ? "NaN" : x > 0 ? "INF" : "-INF";
    // So many digits as onnxruntime writes.
    std::snprintf(text.data(), text.size(), "%.8g", x);
    return text.data();
  });
}

void parse_type(const Inference& node) {
  all_strings(node);
  node.outputs[0].type = element_type_numbered(node.attributes.integer("to"));
  if (node.outputs[0].type == kString) reject({"it gives numbers"});
}

void parse_numbers(const Invocation& call) {
  const Strings strings(call.inputs[0]);
  const TensorView& output = call.output();
  const bool has_fractions = is_floating(output.type) || is_narrow_float(output.type);
  for (size_t i = 0; i < strings.size(); ++i) {
    const std::string text(strings[i]);
    char* end = nullptr;
    const double real = std::strtod(text.c_str(), &end);
    if (end == text.c_str()) reject({"element ", i, " is ", Quoted{text}, ", not a number"});
    // A double has too few digits for a large integer.
    char* integer_end = nullptr;
    const auto integer = static_cast<int64_t>(std::strtoull(text.c_str(), &integer_end, 10));
    has_fractions || integer_end != end ? write_elements(&real, 1, output, i)
                                        : write_elements(&integer, 1, output, i);
  }
}

constexpr uint16_t kRare = Operator::kRareValues;
constexpr uint16_t kAnyRank = Operator::kAnyRank;

constexpr auto kOperators = std::to_array<Operator>({
    producing({"twinfer.PickStrings", 2, Operator::kVariadic, pick_type, first_shape, nullptr,
               kRare | kAnyRank},
              pick_strings),
    {"twinfer.RankStrings", 1, 2, rank_type, rank_shape, rank_strings, kRare | kAnyRank, 0, 2},
    {{"twinfer.FindKeys", "must_find"},
     3,
     3,
     find_type,
     find_shape,
     find,
     kRare | Operator::kTuned},
    producing({"twinfer.FormatNumbers", 1, 1, format_type, same_shape, nullptr, kRare},
              format_numbers),
    {{"twinfer.ParseNumbers", "to"}, 1, 1, parse_type, same_shape, parse_numbers, kRare},
});

Value* empty_string(Expansion& graph) {
  return graph.graph().add_constant(Tensor(graph.graph().allocator(), kString, {}));
}

std::vector<Value*> emit_unique(Expansion& graph, size_t outputs, Value* strings,
                                const Attributes& attributes) {
  std::vector<Value*> results =
      graph.emit_outputs(std::max<size_t>(outputs, 2), "Unique",
                         std::array{graph.emit("twinfer.RankStrings", {strings})}, attributes);
  results[0] = attributes.has("axis")
                   ? emit_on_any_type(graph, "Gather", {strings, results[1]},
                                      Attributes().set_integer("axis", attributes.integer("axis")))
                   : graph.emit("twinfer.PickStrings", {results[1], strings});
  results.resize(outputs);
  return results;
}

}  // namespace

void all_strings(const Inference& node) {
  for (const TensorInfo* input : node.inputs) {
    if (input->type != kString) reject({"it takes strings, not ", input->type});
  }
  like_first(node);
}

bool only_moves_or_compares(std::string_view op) {
  constexpr OperatorNames kNames{
      "",
      "CenterCropPad Compress Concat DepthToSpace Equal Expand Flatten Gather GatherElements "
      "GatherND OneHot Pad Reshape ReverseSequence Scatter ScatterElements ScatterND Slice "
      "SpaceToDepth Split Squeeze Tile Transpose Trilu Unique Unsqueeze Where"};
  return kNames.has_attribute(op);
}

std::vector<Value*> emit_on_any_type(Expansion& graph, size_t outputs, std::string_view op,
                                     std::span<Value* const> inputs, const Attributes& attributes) {
  if (std::ranges::none_of(inputs, has_strings))
    return graph.emit_outputs(outputs, op, inputs, attributes);
  if (op == "Unique") return emit_unique(graph, outputs, inputs[0], attributes);
  if (op == "Equal")
    return {graph.emit(op, graph.emit_outputs(2, "twinfer.RankStrings", inputs, {}), attributes)};
  if (attributes.text("reduction", "none") != "none") reject({"strings have no reduction"});

  // Position 0, which pads, is the empty string.
  std::vector<Value*> sources{nullptr, empty_string(graph)};
  std::vector<Value*> positions(inputs.begin(), inputs.end());
  Value* const one = graph.scalar(1, ElementType::int64);
  Value* first = one;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_data = op == "Concat" ||
                         (op == "Where"    ? i > 0
                          : op == "OneHot" ? i == 2
                                           : i == 0) ||
                         (i == 2 && (op == "Pad" || op.starts_with("Scatter")));
    if (!inputs[i]) continue;
    if (is_data != has_strings(inputs[i]))
      reject({"input ", i, " cannot be ", inputs[i]->info.type});
    if (!is_data) continue;
    Value* const end = graph.sum(first, graph.emit("Size", {inputs[i]}));
    positions[i] =
        graph.reshape(graph.emit("Range", {first, end, one}), {graph.emit("Shape", {inputs[i]})});
    sources.push_back(inputs[i]);
    first = end;
  }
  std::vector<Value*> results = graph.emit_outputs(outputs, op, positions, attributes);
  for (Value*& result : results) {
    sources[0] = result;
    result = graph.emit("twinfer.PickStrings", sources, {});
  }
  return results;
}

Value* emit_on_any_type(Expansion& graph, std::string_view op, std::initializer_list<Value*> inputs,
                        const Attributes& attributes) {
  return emit_on_any_type(graph, 1, op, std::span(inputs.begin(), inputs.size()), attributes)[0];
}

Value* cast_numbers_or_strings(Expansion& graph, Value* value, ElementType type) {
  if (has_strings(value) == (type == kString)) return graph.cast(value, type);
  if (type == kString) return graph.emit("twinfer.FormatNumbers", {value});
  return graph.emit("twinfer.ParseNumbers", {value},
                    Attributes().set_integer("to", static_cast<int64_t>(type)));
}

Value* pick(Expansion& graph, const Tensor& list, Value* positions) {
  Value* const constant = graph.graph().add_constant(list);
  return has_strings(constant) ? graph.emit("twinfer.PickStrings", {positions, constant})
                               : graph.emit("Gather", {constant, positions});
}

Value* find_keys(Expansion& graph, Value* elements, const Tensor& keys, bool must_find) {
  Allocator& allocator = graph.graph().allocator();
  const size_t count = keys.size();
  Tensor order;
  with_sort_key(keys.type(), [&](const auto& key_at) {
    order = sorted_positions(allocator, count, [&](size_t a, size_t b) {
      return key_at(keys.view(), a) < key_at(keys.view(), b);
    });
  });
  Value* const positions = graph.graph().add_constant(order);
  const auto string_at = [&](size_t i) {
    return Strings(keys.view())[static_cast<size_t>(order.as<int64_t>()[i])];
  };
  Value* const sorted =
      keys.type() == kString
          ? graph.graph().add_constant(make_strings(allocator, order.shape(), string_at))
          : pick(graph, keys, positions);
  if (!has_strings(elements) && !has_strings(sorted)) elements = graph.cast(elements, keys.type());
  return graph.emit("twinfer.FindKeys",
                    {elements, sorted,
                     graph.concat(0, {positions, graph.integers({static_cast<int64_t>(count)})})},
                    Attributes().set_integer("must_find", must_find ? 1 : 0));
}

Tensor list_attribute(const Attributes& attributes, std::initializer_list<const char*> names,
                      Allocator& allocator) {
  for (const char* name : names) {
    const Attribute* found = attributes.find(name);
    if (!found) continue;
    if (found->tensor && found->tensor.size() > 0)
      return found->tensor.reshaped(Shape{static_cast<int64_t>(found->tensor.size())});
    if (!found->integers.empty()) {
      return Tensor::of<int64_t>(allocator, ElementType::int64, Shape{std::ssize(found->integers)},
                                 found->integers);
    }
    if (!found->reals.empty()) {
      return Tensor::of<float>(allocator, ElementType::float32, Shape{std::ssize(found->reals)},
                               found->reals);
    }
    const std::span<const std::string> texts =
        found->kind == Attribute::Kind::text ? std::span(&found->text, 1) : std::span(found->texts);
    if (!texts.empty()) {
      return make_strings(allocator, Shape{std::ssize(texts)},
                          [&](size_t i) -> std::string_view { return texts[i]; });
    }
  }
  return {};
}

std::span<const Operator> string_table_operators() { return kOperators; }

}  // namespace twinfer::engine
