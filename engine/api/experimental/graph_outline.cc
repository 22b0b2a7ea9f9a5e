#include <cstring>
#include <map>

#include "engine/api/access.h"
#include "engine/api/experimental/inspection.h"

namespace twinfer::experimental {
namespace {

using engine::ApiAccess;
using engine::Graph;
using engine::Value;

/// Calls `visit` with each constant that is in use, and its size. A layer that has packed a weight
/// has let go of its elements, so a constant is known by its having no other source.
void visit_constants(const Graph& graph, engine::FunctionRef<void(const Value&, size_t)> visit) {
  std::vector<uint8_t> is_candidate(graph.values.size());
  const auto mark = [&](std::span<Value* const> values, bool state) {
    for (const Value* value : values) {
      if (value) is_candidate[value->id] = state;
    }
  };
  for (const auto& node : graph.nodes) mark(node->inputs, true);
  mark(graph.outputs, true);
  mark(graph.inputs, false);
  for (const auto& value : graph.values) {
    if (is_candidate[value->id] && !value->producer && value->info.shape)
      visit(*value, engine::element_count(engine::settled_shape(value->info)));
  }
}

void count_contents(const Graph& graph, GraphOutline& outline,
                    std::map<std::string_view, size_t>& operators) {
  visit_constants(graph, [&](const Value& constant, size_t elements) {
    outline.constant_elements += elements;
    outline.constant_bytes += byte_size(constant.info.type, elements);
  });
  for (const auto& node : graph.nodes) {
    ++operators[engine::shown_name(*node->op)];
    for (const engine::Subgraph& subgraph : node->subgraphs) {
      if (subgraph.graph) count_contents(*subgraph.graph, outline, operators);
    }
  }
}

GraphOutline outline_of(const Graph& graph) {
  GraphOutline outline;
  std::vector<size_t> places(graph.values.size(), engine::kNone);
  const auto places_of = [&](std::span<Value* const> values) {
    std::vector<size_t> found;
    for (const Value* value : values) {
      if (!value) continue;
      if (places[value->id] == engine::kNone) {
        places[value->id] = outline.values.size();
        const engine::TensorInfo& info = value->info;
        outline.values.push_back(
            {value->name,
             info.shape ? engine::compose({info.type, " ", to_text(*info.shape)}) : ""});
      }
      found.push_back(places[value->id]);
    }
    return found;
  };
  outline.inputs = places_of(graph.inputs);
  for (const auto& node : graph.nodes) {
    outline.nodes.push_back({node->name, std::string(engine::shown_name(*node->op)),
                             places_of(node->inputs), places_of(node->outputs)});
    for (const engine::Subgraph& subgraph : node->subgraphs) {
      if (!subgraph.graph) continue;
      outline.nodes.back().subgraphs.push_back(outline_of(*subgraph.graph));
      outline.nodes.back().subgraphs.back().name = subgraph.name;
    }
  }
  // A pass may put another value in an output's place.
  outline.outputs = places_of(graph.outputs);
  for (size_t i = 0; i < outline.outputs.size(); ++i) {
    if (graph.outputs[i]->producer && i < graph.signature.outputs.size())
      outline.values[outline.outputs[i]].name = graph.signature.outputs[i].name;
  }
  visit_constants(graph, [&](const Value& constant, size_t) {
    outline.values[places[constant.id]].is_constant = true;
  });
  for (const engine::Placeholder& input : graph.signature.inputs)
    outline.declared_inputs.push_back(describe(input));
  for (const engine::Placeholder& output : graph.signature.outputs)
    outline.declared_outputs.push_back(describe(output));

  std::map<std::string_view, size_t> operators;
  count_contents(graph, outline, operators);
  for (const auto& [op, nodes] : operators) outline.operators.push_back({std::string(op), nodes});
  std::ranges::stable_sort(outline.operators, std::greater{}, &GraphOutline::OperatorCount::nodes);
  return outline;
}

GraphOutline outline_source(const Runtime& runtime, const engine::ByteSource& source) {
  const engine::StoredModel model =
      engine::read_model(source, {}, ApiAccess::unwrap(runtime)->allocator());
  GraphOutline outline = outline_of(model.graph);
  outline.metadata = *model.metadata;
  return outline;
}

}  // namespace

GraphOutline outline_file(const Runtime& runtime, const std::string& path) {
  const engine::ByteSource file = ApiAccess::unwrap(runtime)->platform().open_file(path);
  try {
    return outline_source(runtime, file);
  } catch (...) {
    engine::rethrow_at(engine::compose({"file ", engine::Quoted{path}}));
  }
}

GraphOutline outline_bytes(const Runtime& runtime, std::span<const std::byte> model) try {
  return outline_source(runtime,
                        {model.size(), [model](std::uint64_t offset, std::span<std::byte> into) {
                           std::memcpy(into.data(), model.data() + offset, into.size());
                         }});
} catch (...) {
  engine::rethrow_at({});
}

GraphOutline outline_session(const Session& session) {
  return outline_of(ApiAccess::unwrap(session).graph->program().graph());
}

}  // namespace twinfer::experimental
