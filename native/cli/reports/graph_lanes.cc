#include <algorithm>

#include "native/cli/reports/graph_drawing.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

using experimental::GraphOutline;

constexpr size_t kNone = SIZE_MAX;
/// Lanes past these are not drawn.
constexpr size_t kMostLanes = 24;

/// Each lane carries one node's outputs down to the last node that reads them.
class Lanes {
 public:
  explicit Lanes(const GraphOutline& graph)
      : graph_(graph), producers_(graph.values.size(), kNone), last_readers_(graph.nodes.size()) {
    for (size_t node = 0; node < graph.nodes.size(); ++node) {
      for (const size_t input : graph.nodes[node].inputs) {
        if (producers_[input] != kNone) last_readers_[producers_[input]] = node;
      }
      for (const size_t output : graph.nodes[node].outputs) producers_[output] = node;
    }
    carried_.fill(kNone);
  }

  /// Call it for each node in turn.
  std::string draw(size_t node) {
    std::array<bool, kMostLanes> is_read{};
    for (const size_t input : graph_.nodes[node].inputs) {
      for (size_t lane = 0; lane < kMostLanes; ++lane)
        is_read[lane] |= carried_[lane] != kNone && carried_[lane] == producers_[input];
    }
    const auto ends = [&](size_t lane) {
      return is_read[lane] && last_readers_[carried_[lane]] == node;
    };
    const size_t own = choose_lane(ends);
    size_t left = own;
    size_t right = own;
    for (size_t lane = 0; lane < kMostLanes; ++lane) {
      if (!is_read[lane]) continue;
      left = std::min(left, lane);
      right = std::max(right, lane);
    }

    std::string line;
    for (size_t lane = 0; lane < kMostLanes; ++lane) {
      const bool is_within = lane > left && lane < right;
      if (lane == own) {
        line += "●";
      } else if (ends(lane)) {
        line += is_within ? "┴" : lane == left ? "╰" : "╯";
      } else if (is_read[lane]) {
        line += is_within ? "┼" : lane == left ? "├" : "┤";
      } else {
        line += carried_[lane] != kNone ? "│" : is_within ? "─" : " ";
      }
      line += lane >= left && lane < right ? "─" : " ";
      if (ends(lane)) carried_[lane] = kNone;
    }
    if (carried_[own] == kNone && last_readers_[node] > node) carried_[own] = node;
    return line.erase(line.find_last_not_of(' ') + 1);
  }

 private:
  /// The first that ends here, or else the first that is free.
  template <class Ends>
  [[nodiscard]] size_t choose_lane(Ends ends) const {
    for (size_t lane = 0; lane < kMostLanes; ++lane) {
      if (ends(lane)) return lane;
    }
    return static_cast<size_t>(std::find(carried_.begin(), carried_.end() - 1, kNone) -
                               carried_.begin());
  }

  const GraphOutline& graph_;
  std::vector<size_t> producers_;     // By value.
  std::vector<size_t> last_readers_;  // By node.
  std::array<size_t, kMostLanes> carried_{};
};

}  // namespace

std::string draw_for_terminal(const GraphOutline& graph) {
  enum class Role { inner, input, output };
  std::vector<Role> roles(graph.values.size());
  for (const size_t output : graph.outputs) roles[output] = Role::output;
  for (const size_t input : graph.inputs) roles[input] = Role::input;

  Lanes lanes(graph);
  std::vector<Row> rows;
  bool has_shapes = false;
  for (const GraphOutline::Node& node : graph.nodes) {
    std::string edges;
    for (const size_t input : node.inputs) {
      if (roles[input] == Role::input) edges += "← " + graph.values[input].name + " ";
    }
    for (const size_t output : node.outputs) {
      if (roles[output] == Role::output) edges += "→ " + graph.values[output].name + " ";
    }
    const std::string& result = graph.values[node.outputs[0]].description;
    has_shapes |= !result.empty();
    rows.push_back({lanes.draw(rows.size()), node.op, result, node.name, edges});
  }
  std::string text = table({{""}, {"op"}, {has_shapes ? "result" : ""}, {"node"}, {""}}, rows);
  for (const GraphOutline::Node& node : graph.nodes) {
    for (const GraphOutline& subgraph : node.subgraphs)
      text += "\n" + printable(subgraph.name) + " of " + in_quotes(node.name) + "\n" +
              draw_for_terminal(subgraph);
  }
  return text;
}

}  // namespace twinfer::cli
