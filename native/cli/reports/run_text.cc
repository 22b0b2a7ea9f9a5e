#include <utility>

#include "native/cli/reports/text.h"

namespace twinfer::cli {
namespace {

constexpr size_t kScoreBarWidth = 20;

std::string trace_table(const std::vector<experimental::TracedStep>& steps) {
  std::vector<Row> rows;
  rows.reserve(steps.size());
  for (const auto& step : steps) {
    rows.push_back({decimal(step.milliseconds), step.fingerprint, step.op, step.shape, step.node});
  }
  return table({{"ms", true}, {"fingerprint"}, {"op"}, {"shape"}, {"node"}}, rows);
}

Row output_row(const OutputSummary& output) {
  return {output.name, std::string(name_of(output.type)), shape_text(output.shape),
          output.fingerprint, output.file.value_or("")};
}

std::vector<Column> output_columns(const std::vector<OutputSummary>& outputs) {
  const bool has_files = !outputs.empty() && outputs.front().file;
  return {{"output"}, {"type"}, {"shape"}, {"fingerprint"}, {has_files ? "file" : ""}};
}

const Ranking* ranking_in(const std::vector<OutputSummary>& outputs) {
  const auto found =
      std::ranges::find_if(outputs, [](const auto& output) { return output.top.has_value(); });
  return found == outputs.end() ? nullptr : &*found->top;
}

/// The first cell says whose classes they are: `source`'s, and which of its rows.
void add_class_rows(const Ranking& ranking, const std::string& source, std::vector<Row>& rows) {
  for (size_t row = 0; row < ranking.size(); ++row) {
    std::string owner = source;
    if (ranking.size() > 1) owner += (source.empty() ? "" : ", row ") + std::to_string(row);
    for (const RankedClass& each : ranking[row]) {
      rows.push_back({std::exchange(owner, ""), decimal(100 * each.probability, 1),
                      bar(each.probability, kScoreBarWidth), std::to_string(each.index),
                      each.label.value_or("")});
    }
  }
}

std::string class_table(const char* owner, const std::vector<Row>& rows) {
  const bool has_labels = !rows.empty() && !rows[0].back().empty();
  return table({{owner}, {"%", true}, {""}, {"class", true}, {has_labels ? "label" : ""}}, rows);
}

}  // namespace

std::string text_of(const RunReport& report) {
  std::vector<Row> rows(report.outputs.size());
  std::ranges::transform(report.outputs, rows.begin(), output_row);
  std::string text = (report.steps ? trace_table(*report.steps) + "\n" : "") +
                     settings_of(report.session) + "\n" +
                     table(output_columns(report.outputs), rows);
  if (const Ranking* ranking = ranking_in(report.outputs)) {
    std::vector<Row> classes;
    add_class_rows(*ranking, "", classes);
    text += "\n" + class_table(ranking->size() > 1 ? "row" : "", classes);
  }
  return text;
}

std::string text_of(const FolderReport& report) {
  std::vector<Row> classes;
  std::vector<Row> rows;
  std::vector<Column> columns;
  std::string errors;
  for (const auto& [input, outputs, error] : report.results) {
    if (error) {
      errors += "failed " + printable(input) + ": " + printable(error->what()) + "\n";
    } else if (const Ranking* ranking = ranking_in(outputs)) {
      add_class_rows(*ranking, input, classes);
    } else {
      columns = output_columns(outputs);
      for (const OutputSummary& output : outputs) {
        Row& row = rows.emplace_back(output_row(output));
        row.insert(row.begin(), input);
      }
    }
  }
  columns.insert(columns.begin(), {"input"});
  return settings_of(report.session) + "\n" + (rows.empty() ? "" : table(columns, rows)) +
         (classes.empty() ? "" : class_table("input", classes)) + errors +
         std::to_string(report.results.size() - report.failures()) + " ran, " +
         std::to_string(report.failures()) + " failed\n";
}

}  // namespace twinfer::cli
