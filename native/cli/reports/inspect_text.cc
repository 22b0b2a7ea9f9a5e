#include "native/cli/made_up_inputs.h"
#include "native/cli/reports/arena_drawing.h"
#include "native/cli/reports/graph_drawing.h"
#include "native/cli/reports/text.h"

namespace twinfer::cli {
namespace {

using experimental::GraphOutline;

/// Those of the file, and beside them those that run.
std::string operator_table(const GraphOutline& before, const std::optional<GraphOutline>& after) {
  std::vector<Column> columns{{"nodes", true}, {"in the file"}};
  std::vector<Row> rows;
  const auto add = [&](const GraphOutline& graph, size_t column) {
    rows.resize(std::max(rows.size(), graph.operators.size()), Row(4));
    for (size_t i = 0; i < graph.operators.size(); ++i) {
      rows[i][column] = std::to_string(graph.operators[i].nodes);
      rows[i][column + 1] = graph.operators[i].op;
    }
  };
  add(before, 0);
  if (after) {
    columns.insert(columns.end(), {{"    nodes", true}, {"after the passes"}});
    add(*after, 2);
  }
  return table(columns, rows);
}

std::string slow_table(const std::vector<NodeAssignment>& nodes) {
  if (nodes.empty()) return "no node is slow: all that handle large tensors have tuned kernels\n\n";
  std::vector<Row> rows;
  rows.reserve(nodes.size());
  for (const NodeAssignment& node : nodes) rows.push_back({node.node, node.op});
  return counted(nodes.size(), "node") + " may be slow, for want of a tuned kernel:\n" +
         table({{"node"}, {"operator"}}, rows) + "\n";
}

std::string run_summary(const InspectedRun& run, const MemoryUse& memory) {
  const std::string inputs = run.inputs.empty() ? "" : " on " + describe_feeds(run.inputs);
  return "a run" + inputs + " takes " + counted(run.inspection.steps.size(), "step") + " and " +
         quantity(static_cast<double>(run.operations) / 2, "") + " multiply-adds\n" +
         table({{"memory", true}, {"for"}},
               {{byte_count(memory.weight_bytes), "weights, as they are held"},
                {byte_count(memory.arena_bytes), "the arena between steps, with at most " +
                                                     byte_count(memory.peak_live_bytes) + " alive"},
                {byte_count(memory.scratch_bytes), "scratch within steps"}}) +
         draw_arena(run.inspection);
}

}  // namespace

std::string text_of(const InspectReport& report) {
  const GraphOutline& before = report.before;
  std::string text;
  if (report.draws_graph) {
    text += "before the passes\n" + draw_for_terminal(before) + "\n";
    if (report.after) text += "after the passes\n" + draw_for_terminal(*report.after) + "\n";
  }
  text += printable(report.file) + ": " + byte_count(report.file_bytes) + ", with " +
          quantity(static_cast<double>(before.constant_elements), "") + " parameters in " +
          byte_count(before.constant_bytes) + "\n\n" +
          signature_tables(before.declared_inputs, before.declared_outputs) + "\n" +
          operator_table(before, report.after) + "\n";
  if (!report.unsupported.empty()) text += unsupported_table(report.unsupported);
  if (report.session) text += slow_table(slow_nodes(*report.session));
  if (report.run_error) text += "no memory plan: " + printable(*report.run_error) + "\n";
  if (report.run) text += run_summary(*report.run, report.session->memory());
  return text;
}

}  // namespace twinfer::cli
