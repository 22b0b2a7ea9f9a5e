#include <map>
#include <set>

#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/fused.h"
#include "engine/passes/matching.h"

namespace twinfer::engine {
namespace {

/// Keys or values as attention reads them: each of the source's heads so many times.
struct Repeated {
  Value* source;
  int64_t repeats = 1;
};

/// The x of one with five axes, whose third was added.
Value* without_third_axis(const Value* value) {
  const Node* node = value->producer;
  if (!is(node, "Unsqueeze") || !is_float_tensor(node->inputs[0]) || rank_of(node->inputs[0]) != 4)
    return nullptr;
  const auto axes = node->input(1) ? constant_list(node->inputs[1])
                                   : std::optional(Shape(node->attributes.integers("axes")));
  return axes && axes->size() == 1 && resolve_axis((*axes)[0], 5) == 2 ? node->inputs[0] : nullptr;
}

/// Exporters repeat heads by Unsqueeze, Expand and Reshape.
Repeated trace_repeats(Value* value) {
  if (rank_of(value) == 5) return {without_third_axis(value)};
  const Node* expand =
      is(value->producer, "Reshape") ? value->producer->inputs[0]->producer : nullptr;
  Value* source = is(expand, "Expand") ? without_third_axis(expand->inputs[0]) : nullptr;
  if (!source || !is_float_tensor(expand->output()) || rank_of(expand->output()) != 5)
    return {value};
  const Dims& from = *source->info.shape;
  const Dims& to = *value->info.shape;
  const Dim& repeats = (*expand->output()->info.shape)[2];
  const bool only_repeats = repeats.is_constant() && repeats.value() > 0 &&
                            always_equal(to[1], from[1] * repeats) &&
                            always_equal(to[3], from[3]) &&
                            (always_equal(to[0], from[0]) || always_equal(to[2], from[2]));
  return only_repeats ? Repeated{source, repeats.value()} : Repeated{value};
}

/// Null unless the node is an attention whose keys and values have their tokens on the last axis
/// but one, and are repeated alike.
std::optional<std::array<Repeated, 2>> keys_and_values(const Node& node) {
  if (!is(&node, attention::kName)) return std::nullopt;
  const size_t rank = rank_of(node.inputs[attention::kKey]);
  if (rank != 4 && rank != 5) return std::nullopt;
  Permutation swapped = identity_permutation(rank);
  std::swap(swapped[rank - 2], swapped[rank - 1]);
  const auto order_of = [&](size_t input) {
    return Shape(node.attributes.integers(attention::kOrders[input]));
  };
  const Repeated keys = trace_repeats(node.inputs[attention::kKey]);
  const Repeated values = trace_repeats(node.inputs[attention::kValue]);
  if (order_of(attention::kKey) != swapped ||
      order_of(attention::kValue) != identity_permutation(rank) || !keys.source || !values.source ||
      keys.source == values.source || keys.repeats != values.repeats) {
    return std::nullopt;
  }
  return std::array{keys, values};
}

/// Those that leave the graph, as they are or narrowed.
std::set<const Value*> outputs_of(const Graph& graph) {
  std::set<const Value*> found;
  for (const Value* output : graph.outputs)
    found.insert(is(output->producer, "Cast") ? output->producer->inputs[0] : output);
  return found;
}

/// The cache that a value is, or is widened from.
Value* cache_under(Value* value) {
  if (is(value->producer, "Cast")) value = value->producer->inputs[0];
  return is(value->producer, attention::kExtendCache) ? value : nullptr;
}

void make_cache(Rewriter& rewriter, const Node& concat, bool holds_keys) {
  Value* past = concat.inputs[0];
  if (is(past->producer, "Cast")) past = past->producer->inputs[0];
  Value* cache = rewriter.emit(attention::kExtendCache, {past, concat.inputs[1]},
                               Attributes().set_integer("keys", holds_keys ? 1 : 0));
  rewriter.replace(concat.output(), rewriter.cast(cache, ElementType::float32));
}

void read_caches(Rewriter& rewriter, const Node& node) {
  const auto found = keys_and_values(node);
  Value* keys = found ? cache_under((*found)[0].source) : nullptr;
  Value* values = found ? cache_under((*found)[1].source) : nullptr;
  if (!keys || !values) return;
  std::vector<Value*> inputs = node.inputs;
  inputs[attention::kKey] = keys;
  inputs[attention::kValue] = values;
  rewriter.redefine(attention::kCached, inputs,
                    Attributes(node.attributes).set_integer("repeats", (*found)[0].repeats));
}

}  // namespace

void fuse_caches(Graph& graph) {
  const std::set<const Value*> outputs = outputs_of(graph);
  // A cache of 16 bits rounds its new tokens, which only one that leaves as it came may do.
  const auto is_cache = [&](const Repeated& read) {
    if (!extends_input(read.source->producer) || !outputs.contains(read.source)) return false;
    const Node* widening = read.source->producer->inputs[0]->producer;
    return !widening || std::ranges::any_of(graph.outputs, [&](const Value* output) {
      return is(output->producer, "Cast") && output->producer->inputs[0] == read.source &&
             output->info.type == widening->inputs[0]->info.type;
    });
  };
  std::map<const Node*, bool> holds_keys;
  for (const auto& node : graph.nodes) {
    const auto found = keys_and_values(*node);
    if (!found || !std::ranges::all_of(*found, is_cache)) continue;
    holds_keys[(*found)[0].source->producer] = true;
    holds_keys[(*found)[1].source->producer] = false;
  }

  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) {
    if (const auto role = holds_keys.find(&node); role != holds_keys.end())
      return make_cache(rewriter, node, role->second);
    Value* cache = node.input(0) ? cache_under(node.inputs[0]) : nullptr;
    if (cache && is(&node, "Shape")) {
      rewriter.redefine("Shape", {cache}, node.attributes);
    } else if (cache && is(&node, "Cast") && node.output()->info.type == cache->info.type) {
      rewriter.replace(node.output(), cache);
    } else {
      read_caches(rewriter, node);
    }
  });
}

}  // namespace twinfer::engine
