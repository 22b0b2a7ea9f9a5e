#include "engine/quantize/model/half_precision.h"

#include <utility>

#include "engine/core/half_floats.h"
#include "engine/ops/attention/group_query.h"
#include "engine/passes/passes.h"
#include "engine/quantize/model/graph_builder.h"
#include "engine/quantize/model/weighted_layer.h"

namespace twinfer::engine::quant {
namespace {

/// Fewer would not pay for their Cast.
constexpr size_t kFewestNarrowedWeights = 256;

bool is_16_bit_float(const Value* value) {
  return value && is_floating(value->info.type) && width_of(value->info.type) == 2;
}

/// The engine keeps a cache in 16 bits beside float32 queries, which no file may ask for.
void widen_caches(GraphBuilder& builder, Node& node) {
  for (const size_t cache : {GroupQuery::kPastKey, GroupQuery::kPastValue}) {
    if (is(&node, GroupQuery::kName) && is_16_bit_float(node.input(cache)))
      node.inputs[cache] = builder.cast(node.inputs[cache], ElementType::float32);
  }
  builder.append(node);
}

bool is_exact_in_float16(const Value* value) {
  return is_float_constant(value) && floats_of(value).size() >= kFewestNarrowedWeights &&
         std::ranges::all_of(floats_of(value),
                             [](float x) { return to_float(to_float16(x)) == x; });
}

}  // namespace

bool compute_in_float32(Graph& graph) {
  int opset = 0;
  graph.visit_graphs([&](const Graph& each) {
    for (const auto& node : each.nodes) opset = std::max(opset, node->opset);
  });
  if (!widen_half_floats(graph)) return false;
  graph.visit_graphs([&](Graph& each) {
    for (const auto& node : each.nodes) node->opset = std::min(node->opset, opset);
    for (const auto& value : each.values) {
      if (value->loader) value->info.constant = std::exchange(value->loader, nullptr)();
    }
    // Tables, and what subgraphs capture. Whatever needs 16 bits now has a Cast before it.
    for (const auto& node : each.nodes) {
      for (Value* input : node->inputs) {
        if (!is_16_bit_float(input) || !input->is_constant()) continue;
        input->info = TensorInfo(
            converted(each.allocator(), input->info.constant.view(), ElementType::float32));
      }
    }
    GraphBuilder::rebuild(each,
                          [](GraphBuilder& builder, Node& node) { widen_caches(builder, node); });
  });
  return true;
}

void store_in_float16(Graph& graph) {
  graph.visit_graphs([](Graph& each) {
    std::vector<Value*> widened(each.values.size());
    GraphBuilder::rebuild(each, [&](GraphBuilder& builder, Node& node) {
      // Runtimes need these to be constants.
      const bool has_scales = is_one_of(&node, {"DequantizeLinear", "com.microsoft.MatMulNBits"});
      for (Value*& input : node.inputs) {
        if (has_scales || !is_exact_in_float16(input)) continue;
        Value*& wide = widened[input->id];
        if (!wide) wide = builder.float16s(input->name, input->info.constant);
        input = wide;
      }
      builder.append(node);
    });
  });
}

}  // namespace twinfer::engine::quant
