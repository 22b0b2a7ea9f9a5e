// Reports as tables, for people.

#include <cstdio>

#include "native/reports.h"
#include "native/terminal.h"

namespace twinfer::cli {
namespace {

std::string decimal(double number, int places = 3) {
  char text[32];
  std::snprintf(text, sizeof text, "%.*f", places, number);
  return text;
}

std::string counted(int count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string settings_line(const Session& session) {
  return std::string(session.backend()) + " backend, " + std::string(session.instruction_set()) +
         ", " + std::string(name_of(session.arithmetic())) + " arithmetic, " +
         counted(session.threads(), "thread") + "\n";
}

std::string trace_table(const std::vector<experimental::TracedStep>& steps) {
  std::vector<Row> rows;
  rows.reserve(steps.size());
  for (const auto& step : steps) {
    rows.push_back({decimal(step.milliseconds), step.fingerprint, step.op, step.shape, step.node});
  }
  return table({{"ms", true}, {"fingerprint"}, {"op"}, {"shape"}, {"node"}}, rows);
}

std::string output_table(const std::vector<OutputSummary>& outputs) {
  std::vector<Column> columns = {{"output"}, {"type"}, {"shape"}, {"fingerprint"}};
  if (!outputs.empty() && outputs.front().file) columns.push_back({"file"});
  std::vector<Row> rows;
  for (const auto& [name, tensor, file] : outputs) {
    rows.push_back({name, std::string(name_of(tensor.type())), shape_text(tensor.shape()),
                    fingerprint(tensor)});
    if (file) rows.back().push_back(*file);
  }
  return table(columns, rows);
}

std::string layer_tables(const LayerTimes& layers) {
  double total = 0;
  for (const auto& step : layers.steps) total += step.milliseconds;
  const auto share = [total](double part) {
    return decimal(total > 0 ? 100 * part / total : 0, 1);
  };

  std::vector<Row> steps;
  steps.reserve(layers.steps.size());
  for (const auto& step : layers.steps) {
    steps.push_back(
        {decimal(step.milliseconds), share(step.milliseconds), step.op, step.shape, step.node});
  }
  std::vector<Row> operators;
  operators.reserve(layers.operators.size() + 1);
  for (const auto& [op, count, milliseconds] : layers.operators) {
    operators.push_back({decimal(milliseconds), share(milliseconds), std::to_string(count), op});
  }
  operators.push_back({decimal(total), share(total), std::to_string(steps.size()), "(all)"});
  return table({{"best ms", true}, {"%", true}, {"op"}, {"shape"}, {"node"}}, steps) + "\n" +
         table({{"best ms", true}, {"%", true}, {"steps", true}, {"op"}}, operators);
}

std::string declared_shape(const TensorDescription& tensor) {
  if (!tensor.shape) return "any";
  std::string text = "[";
  for (const auto& [size, name] : *tensor.shape) {
    if (text.size() > 1) text += ',';
    text += size ? std::to_string(*size) : name.empty() ? "?" : name;
  }
  return text + ']';
}

std::string description_table(const char* heading, const std::vector<TensorDescription>& tensors) {
  std::vector<Row> rows;
  rows.reserve(tensors.size());
  for (const TensorDescription& tensor : tensors) {
    rows.push_back({tensor.name, std::string(name_of(tensor.type)), declared_shape(tensor)});
  }
  return table({{heading}, {"type"}, {"shape"}}, rows);
}

std::string text_of(const RunReport& report) {
  const std::string trace = report.steps ? trace_table(*report.steps) + "\n" : "";
  return trace + settings_line(report.session) + output_table(report.outputs);
}

std::string text_of(const BenchReport& report) {
  const std::string layers = report.layers ? layer_tables(*report.layers) + "\n" : "";
  return layers + settings_line(report.session) + "best " + decimal(report.best_ms) +
         " ms, median " + decimal(report.median_ms) + " ms of " + counted(report.runs, "run") +
         "; loading took " + decimal(report.load_ms) + " ms\n";
}

std::string text_of(const ModelReport& report) {
  return description_table("input", report.inputs) + "\n" +
         description_table("output", report.outputs);
}

std::string text_of(const MachineReport& report) {
  std::string text = "twinfer " TWINFER_VERSION "\ninstruction sets, best first:";
  for (const std::string& name : report.instruction_sets) text += " " + name;
  return text + "\n";
}

std::string text_of(const NodesReport& report) {
  std::vector<Row> rows;
  rows.reserve(report.unsupported.size() + report.nodes.size());
  for (const auto& [name, op, reason] : report.unsupported) rows.push_back({name, op, reason});
  if (!rows.empty()) return table({{"unsupported"}, {"op"}, {"reason"}}, rows);
  for (const NodeAssignment& node : report.nodes)
    rows.push_back({node.backend, node.op, node.node});
  return table({{"backend"}, {"op"}, {"node"}}, rows);
}

std::string text_of(const PrepareReport& report) {
  return "wrote " + printable(report.file) + ", " + std::to_string(report.bytes) + " bytes\n";
}

std::string text_of(const CheckReport& report) {
  std::string text;
  for (const auto& [folder, verdict, cause] : report.cases) {
    if (verdict == Verdict::passed) continue;
    text += kVerdictNames[static_cast<size_t>(verdict)];
    text += ' ' + printable(folder) + ": " + printable(cause) + "\n";
  }
  for (size_t i = 0; i < kVerdictNames.size(); ++i) {
    text += (i > 0 ? ", " : "") + std::to_string(report.count(static_cast<Verdict>(i))) + " " +
            kVerdictNames[i];
  }
  return text + "\n";
}

}  // namespace

std::string as_text(const Report& report) {
  return std::visit([](const auto& kind) { return text_of(kind); }, report);
}

}  // namespace twinfer::cli
