#include <cstdio>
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

std::string value_text(const Printed& number) {
  if (const auto* truth = std::get_if<bool>(&number)) return *truth ? "true" : "false";
  if (const auto* real = std::get_if<double>(&number)) {
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "%.6g", *real);
    return text.data();
  }
  if (const auto* text = std::get_if<std::string>(&number)) return in_quotes(*text);
  const auto* whole = std::get_if<std::int64_t>(&number);
  return whole ? std::to_string(*whole) : std::to_string(std::get<std::uint64_t>(number));
}

/// The output's name, and its values in aligned columns. Each row of its last axis starts a line.
std::string values_text(const OutputSummary& output, const std::vector<Printed>& values) {
  constexpr size_t kLineWidth = 100;
  std::vector<std::string> cells(values.size());
  std::ranges::transform(values, cells.begin(), value_text);
  const size_t width = std::ranges::max(cells, {}, &std::string::size).size() + 2;
  const size_t row = output.shape.empty() || output.shape.back() == 1
                         ? cells.size()
                         : static_cast<size_t>(output.shape.back());
  const size_t lines_in_row = (row * width + kLineWidth - 1) / kLineWidth;
  const size_t cells_in_line = (row + lines_in_row - 1) / lines_in_row;
  std::string text = printable(output.name) + ":";
  for (size_t i = 0; i < cells.size(); ++i) {
    if (i % row % cells_in_line == 0 && cells.size() > 1) text += '\n';
    text += std::string(width - cells[i].size(), ' ') + cells[i];
  }
  return text + "\n";
}

/// The tables and lines that say what runs found, gathered over any number of them.
class FindingsText {
 public:
  /// `source` is the input's path, or empty for a lone run. False if it found only tensors.
  bool add(const Findings& findings, const std::string& source) {
    const std::string prefix = source.empty() ? "" : printable(source) + ": ";
    bool is_read = findings.boxes || !findings.files.empty();
    if (const Ranking* ranking = ranking_in(findings.outputs)) {
      add_class_rows(*ranking, source, classes_);
      if (ranking->size() > 1) class_owner_ = "row";
      is_read = true;
    }
    if (findings.boxes) add_boxes(*findings.boxes, source, prefix);
    for (const OutputSummary& output : findings.outputs) {
      if (!output.text) continue;
      for (const std::string& text : *output.text) lines_ += prefix + printable(text) + "\n";
      is_read = true;
    }
    for (const std::string& file : findings.files) lines_ += "wrote " + printable(file) + "\n";
    has_sources_ |= !source.empty();
    return is_read;
  }

  [[nodiscard]] std::string text() const {
    std::string text =
        classes_.empty() ? "" : class_table(has_sources_ ? "input" : class_owner_, classes_);
    if (!boxes_.empty()) {
      const bool has_labels = !boxes_[0].back().empty();
      text += table({{has_sources_ ? "input" : ""},
                     {"%", true},
                     {"left", true},
                     {"top", true},
                     {"right", true},
                     {"bottom", true},
                     {"class", true},
                     {has_labels ? "label" : ""}},
                    boxes_);
    }
    return text + lines_;
  }

 private:
  void add_boxes(const std::vector<LabelledBox>& boxes, std::string source,
                 const std::string& prefix) {
    if (boxes.empty()) lines_ += prefix + "no boxes\n";
    for (const auto& [box, label] : boxes) {
      // Without an image among the inputs, they may be shares of its size.
      const int places = std::max(box.right, box.bottom) > 2 ? 0 : 3;
      boxes_.push_back({std::exchange(source, ""), decimal(100.0 * box.score, 1),
                        decimal(box.left, places), decimal(box.top, places),
                        decimal(box.right, places), decimal(box.bottom, places),
                        std::to_string(box.class_index), label.value_or("")});
    }
  }

  std::vector<Row> classes_;
  std::vector<Row> boxes_;
  std::string lines_;
  const char* class_owner_ = "";
  bool has_sources_ = false;
};

std::string all_values_text(const Findings& findings, const std::string& prefix) {
  std::string text;
  for (const OutputSummary& output : findings.outputs) {
    if (output.values && !output.values->empty())
      text += prefix + values_text(output, *output.values);
  }
  return text;
}

}  // namespace

std::string text_of(const RunReport& report) {
  const std::vector<OutputSummary>& outputs = report.findings.outputs;
  std::vector<Row> rows(outputs.size());
  std::ranges::transform(outputs, rows.begin(), output_row);
  FindingsText found;
  const std::string rest =
      found.add(report.findings, "") ? found.text() : all_values_text(report.findings, "");
  return (report.steps ? trace_table(*report.steps) + "\n" : "") + settings_of(report.session) +
         "\n" + table(output_columns(outputs), rows) + (rest.empty() ? "" : "\n" + rest);
}

std::string text_of(const FolderReport& report) {
  FindingsText found;
  std::vector<Row> rows;
  std::vector<Column> columns;
  std::string values;
  std::string problems;
  for (const auto& [path, reason] : report.skipped)
    problems += "skipped " + printable(path) + ": " + reason + "\n";
  for (const auto& [input, findings, error] : report.results) {
    if (error) {
      problems += "failed " + printable(input) + ": " + printable(error->what()) + "\n";
    } else if (!found.add(findings, input)) {
      columns = output_columns(findings.outputs);
      for (const OutputSummary& output : findings.outputs) {
        Row& row = rows.emplace_back(output_row(output));
        row.insert(row.begin(), input);
      }
      values += all_values_text(findings, printable(input) + ", ");
    }
  }
  columns.insert(columns.begin(), {"input"});
  return settings_of(report.session) + "\n" + (rows.empty() ? "" : table(columns, rows)) + values +
         found.text() + problems + std::to_string(report.results.size() - report.failures()) +
         " ran, " + std::to_string(report.failures()) + " failed" +
         (report.skipped.empty() ? "" : ", " + std::to_string(report.skipped.size()) + " skipped") +
         "\n";
}

}  // namespace twinfer::cli
