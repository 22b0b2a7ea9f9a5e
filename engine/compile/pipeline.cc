#include "engine/compile/pipeline.h"

#include "engine/onnx/model_writer.h"
#include "engine/passes/passes.h"

namespace twinfer::engine {
namespace {

/// The passes that give a model its meaning. True if it is still to be fused, as a prepared model
/// of format 1 is where it computes in float16.
bool normalize(Graph& graph, bool is_prepared) {
  const bool is_raw = widen_half_floats(graph) || !is_prepared;
  (is_raw ? simplify : annotate)(graph);
  graph.visit_graphs([](Graph& each) { mend_fourier_phases(each); });
  return is_raw;
}

void fuse(Graph& graph) {
  graph.visit_graphs([](Graph& each) {
    fuse_long_hand(each);
    unfold_heads(each);
    fuse_attention(each);
  });
}

}  // namespace

void optimize(Graph& graph, bool is_prepared, std::span<const ActiveBackend> backends) {
  const bool fuses = std::ranges::any_of(
      backends, [](const auto& active) { return active.backend->takes_fused_nodes(); });
  // Without such a backend, simplifying a prepared model writes its attention out again.
  const bool is_raw = normalize(graph, is_prepared && fuses);
  for (const ActiveBackend& active : backends) {
    graph.visit_graphs([&](Graph& each) { active.context->claim(each); });
  }
  if (fuses && is_raw) fuse(graph);
  for (const ActiveBackend& active : backends) {
    graph.visit_graphs([&](Graph& each) { active.context->optimize(each); });
  }
}

std::vector<std::byte> prepare(StoredModel model) {
  model.require_support();
  Graph& graph = model.graph;
  graph.signature.initializers.clear();
  if (normalize(graph, model.is_prepared)) fuse(graph);
  return write_prepared_model(graph, *model.metadata);
}

std::vector<Unsupported> find_unsupported(StoredModel model) {
  std::vector<Unsupported>& found = model.unsupported;
  for (Unsupported& part : found) {
    if (part.reason.empty())
      part.reason = compose({"operator ", Quoted{part.op}, " is not supported"});
  }
  bool has_stand_ins = false;
  model.graph.visit_graphs([&](const Graph& graph) {
    for (const auto& value : graph.values) {
      if (!value->loader) continue;
      has_stand_ins |= is_small(value->info);
      value->loader = [&allocator = graph.allocator(), type = value->info.type,
                       shape = settled_shape(value->info)] {
        return zeros(allocator, type, shape);
      };
    }
  });
  simplify_reporting(model.graph, [&](const Node& node, const Error& error) {
    // After a gap, or among stand-ins for weights, types and shapes are guesses.
    if (error.code() == ErrorCode::unsupported || (found.empty() && !has_stand_ins)) {
      found.push_back({node.name, std::string(node.op->name), error.what()});
    }
  });
  return std::move(found);
}

}  // namespace twinfer::engine
