// The operators that turn categories into numbers, and back.
#include <bit>
#include <cstring>
#include <numeric>

#include "engine/core/strings.h"
#include "engine/ops/catalog.h"
#include "engine/ops/ml/scores.h"
#include "engine/ops/text/string_table.h"

namespace twinfer::engine {
namespace {

constexpr ElementType kString = ElementType::string;

/// A list of the values, and then the one for what has no key.
Tensor with_default(const Tensor& values, const Attributes& attributes, Allocator& allocator) {
  const size_t count = values.size();
  const Shape shape{static_cast<int64_t>(count) + 1};
  const Tensor given = attributes.tensor("default_tensor");
  if (given && (given.type() != values.type() || given.size() != 1))
    reject({"default_tensor must be one ", values.type()});
  if (values.type() == kString) {
    const std::string_view last =
        given ? Strings(given.view())[0] : attributes.text("default_string", "_Unused");
    return make_strings(allocator, shape,
                        [&](size_t i) { return i < count ? Strings(values.view())[i] : last; });
  }
  Tensor all(allocator, values.type(), shape);
  std::ranges::copy(values.bytes(), all.bytes().begin());
  if (is_floating(values.type())) {
    const double last =
        given ? element_at<double>(given.view(), 0) : attributes.real("default_float", -0.F);
    write_elements(&last, 1, all.view(), count);
  } else {
    const int64_t last =
        given ? element_at<int64_t>(given.view(), 0) : attributes.integer("default_int64", -1);
    write_elements(&last, 1, all.view(), count);
  }
  return all;
}

bool replace_by_lookup(Expansion& graph, const Node& node, const Tensor& keys,
                       const Tensor& values) {
  if (!keys || !values || keys.size() != values.size())
    reject({"it needs keys, and as many values"});
  if (values.type() != node.output()->info.type) reject({"its values have the wrong type"});
  const Tensor table = with_default(values, node.attributes, graph.graph().allocator());
  return graph.replace_outputs(node, {pick(graph, table, find_keys(graph, node.inputs[0], keys))});
}

/// Strings become integers, and integers strings.
void mapper_type(const Inference& node) {
  node.outputs[0].type = node.type(0) == kString ? ElementType::int64 : kString;
}

bool map_either_way(Expansion& graph, const Node& node, const Tensor& strings,
                    const Tensor& integers) {
  return node.inputs[0]->info.type == kString ? replace_by_lookup(graph, node, strings, integers)
                                              : replace_by_lookup(graph, node, integers, strings);
}

bool expand_category_mapper(Expansion& graph, const Node& node) {
  Allocator& allocator = graph.graph().allocator();
  return map_either_way(graph, node, list_attribute(node.attributes, {"cats_strings"}, allocator),
                        list_attribute(node.attributes, {"cats_int64s"}, allocator));
}

void label_type(const Inference& node) {
  const Attributes& attributes = node.attributes;
  if (attributes.has("classes_strings")) return mapper_type(node);
  const Tensor values = attributes.tensor("values_tensor");
  node.outputs[0].type = values                                        ? values.type()
                         : !attributes.texts("values_strings").empty() ? kString
                         : !attributes.reals("values_floats").empty()  ? ElementType::float32
                                                                       : ElementType::int64;
}

bool expand_label_encoder(Expansion& graph, const Node& node) {
  const auto list = [&](std::initializer_list<const char*> names) {
    return list_attribute(node.attributes, names, graph.graph().allocator());
  };
  // In its first version, a class's number was its position.
  if (const Tensor classes = list({"classes_strings"})) {
    const Tensor positions(graph.graph().allocator(), ElementType::int64, classes.shape());
    std::iota(positions.as<int64_t>(), positions.as<int64_t>() + positions.size(), 0);
    return map_either_way(graph, node, classes, positions);
  }
  return replace_by_lookup(
      graph, node, list({"keys_tensor", "keys_strings", "keys_floats", "keys_int64s"}),
      list({"values_tensor", "values_strings", "values_floats", "values_int64s"}));
}

void one_hot_type(const Inference& node) { node.outputs[0].type = ElementType::float32; }

bool expand_one_hot(Expansion& graph, const Node& node) {
  constexpr size_t kMostExactFloat = size_t{1} << 24;
  const Tensor categories =
      list_attribute(node.attributes, {"cats_strings", "cats_int64s"}, graph.graph().allocator());
  if (!categories || categories.size() > kMostExactFloat)
    reject({"it needs from 1 to ", kMostExactFloat, " categories"});
  Value* found = find_keys(graph, node.inputs[0], categories, !node.attributes.flag("zeros", true));
  // In floats, for which the comparison has a kernel.
  Value* column =
      graph.emit("Unsqueeze", {graph.cast(found, ElementType::float32), graph.integers({-1})});
  Value* all = graph.emit(
      "Range",
      {graph.scalar(0), graph.scalar(static_cast<double>(categories.size())), graph.scalar(1)});
  return graph.replace_outputs(node, {graph.emit("Equal", {column, all})});
}

/// The 32-bit hash for x86, which scikit-learn's FeatureHasher uses.
uint32_t murmur_hash3(std::span<const std::byte> bytes, uint32_t hash) {
  for (size_t at = 0; at < bytes.size(); at += 4) {
    uint32_t word = 0;
    std::memcpy(&word, &bytes[at], std::min<size_t>(4, bytes.size() - at));
    hash ^= std::rotl(word * 0xcc9e2d51, 15) * 0x1b873593;
    if (at + 4 <= bytes.size()) hash = std::rotl(hash, 13) * 5 + 0xe6546b64;
  }
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ hash >> 16) * 0x85ebca6b;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35;
  return hash ^ hash >> 16;
}

void hash_type(const Inference& node) {
  // A NaN's bits differ between targets.
  if (is_floating(node.type(0))) decline({"it hashes strings and integers, not ", node.type(0)});
  if (node.type(0) != kString) require_numbers(node, 0);
  node.outputs[0].type =
      node.attributes.flag("positive", true) ? ElementType::uint32 : ElementType::int32;
}

void hash_elements(const Invocation& call) {
  const TensorView& input = call.inputs[0];
  const auto seed = static_cast<uint32_t>(call.attributes.integer("seed", 0));
  for (size_t i = 0, size = input.size(); i < size; ++i) {
    call.output().as<uint32_t>()[i] = murmur_hash3(
        input.type == kString
            ? std::as_bytes(std::span<const char>(Strings(input)[i]))
            : std::span<const std::byte>(input.data + i * input.width(), input.width()),
        seed);
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    expanded_on_any_type(
        {"ai.onnx.ml.CategoryMapper", "cats_int64s cats_strings default_int64 default_string"}, 1,
        1, mapper_type, expand_category_mapper),
    expanded_on_any_type(
        {"ai.onnx.ml.LabelEncoder",
         "classes_strings default_float default_int64 default_string default_tensor "
         "keys_floats keys_int64s keys_strings keys_tensor values_floats "
         "values_int64s values_strings values_tensor"},
        1, 1, label_type, expand_label_encoder),
    expanded_on_any_type({"ai.onnx.ml.OneHotEncoder", "cats_int64s cats_strings zeros"}, 1, 1,
                         one_hot_type, expand_one_hot),
    {{"com.microsoft.MurmurHash3", "positive seed"},
     1,
     1,
     hash_type,
     same_shape,
     hash_elements,
     Operator::kRareValues},
});

}  // namespace

std::span<const Operator> encoder_operators() { return kOperators; }

}  // namespace twinfer::engine
