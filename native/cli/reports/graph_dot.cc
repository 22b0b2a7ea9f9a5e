#include "native/cli/reports/graph_drawing.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

using experimental::GraphOutline;

constexpr size_t kLongestLine = 80;

/// Within a label, Graphviz gives a meaning to \ and to entities such as &lt;.
std::string label(std::initializer_list<std::string_view> lines) {
  std::string text;
  for (const std::string_view line : lines) {
    if (!text.empty() && !line.empty()) text += "\\n";
    for (const char letter : printable(line.substr(0, kLongestLine))) {
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter == '&' ? "&amp;" : std::string(1, letter);
    }
  }
  return "label=\"" + text + '"';
}

/// Its vertices' names begin with `side`. A branch or a body is a cluster within it.
std::string cluster(const GraphOutline& graph, const std::string& side, const std::string& title) {
  std::string text = "  subgraph cluster_" + side + " {\n    " + label({title}) + "\n";
  std::vector<std::string> sources(graph.values.size());
  size_t vertices = 0;
  const auto vertex = [&](const std::string& attributes, std::span<const size_t> inputs) {
    std::string id = side + std::to_string(vertices++);
    text += "    " + id + " [" + attributes + "]\n";
    for (const size_t input : inputs) {
      if (sources[input].empty()) continue;
      text += "    " + sources[input] + " -> " + id + " [" +
              label({graph.values[input].description}) + "]\n";
    }
    return id;
  };
  const auto terminal = [&](const std::string& name) { return label({name}) + ", shape=ellipse"; };

  for (const size_t input : graph.inputs)
    sources[input] = vertex(terminal(graph.values[input].name), {});
  for (const GraphOutline::Node& node : graph.nodes) {
    const std::string id = vertex(label({node.op, node.name}), node.inputs);
    for (const size_t output : node.outputs) sources[output] = id;
    for (size_t i = 0; i < node.subgraphs.size(); ++i) {
      const GraphOutline& subgraph = node.subgraphs[i];
      text +=
          cluster(subgraph, id + "_" + std::to_string(i) + "_", subgraph.name + " of " + node.name);
    }
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const bool is_declared = i < graph.declared_outputs.size();
    vertex(terminal(is_declared ? graph.declared_outputs[i].name
                                : graph.values[graph.outputs[i]].name),
           {&graph.outputs[i], 1});
  }
  return text + "  }\n";
}

}  // namespace

std::string draw_for_graphviz(const GraphOutline& before,
                              const std::optional<GraphOutline>& after) {
  return "digraph model {\n"
         "  fontname=\"sans-serif\"\n"
         "  node [shape=box, style=rounded, fontname=\"sans-serif\", fontsize=11]\n"
         "  edge [fontname=\"sans-serif\", fontsize=9]\n" +
         cluster(before, "before", "before the passes") +
         (after ? cluster(*after, "after", "after the passes") : "") + "}\n";
}

}  // namespace twinfer::cli
