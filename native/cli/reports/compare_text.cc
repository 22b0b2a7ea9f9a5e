#include <cstdio>

#include "native/cli/reports/text.h"

namespace twinfer::cli {
namespace {

std::string scientific(double number) {
  char text[32];
  std::snprintf(text, sizeof text, "%.1e", number);
  return text;
}

Row figures_of(const Divergence& divergence) {
  if (divergence.has_same_bits) return {"same", ""};
  return {scientific(divergence.error), decimal(divergence.snr_db, 1)};
}

std::string verdict(const CompareReport& report) {
  const std::string measure =
      report.tolerance > 0 ? "by more than " + scientific(report.tolerance) : "in their bits";
  const Divergence* first = report.first_parting();
  return (first ? "they first part at " + in_quotes(first->name) + " (" + first->op + ")\n" : "") +
         (report.outputs_agree() ? "the outputs do not differ " : "the outputs differ ") + measure +
         "\n";
}

}  // namespace

std::string text_of(const CompareReport& report) {
  const Divergence* first = report.first_parting();
  std::vector<Row> steps;
  for (const Divergence& step : report.steps) {
    Row& row = steps.emplace_back(figures_of(step));
    row.insert(row.end(), {step.op, step.shape, step.name, &step == first ? "<- first" : ""});
  }
  std::vector<Row> outputs;
  for (const Divergence& output : report.outputs) {
    Row& row = outputs.emplace_back(figures_of(output));
    row.insert(row.end(), {output.shape, output.name});
  }

  std::string text;
  if (!steps.empty())
    text = table({{"error", true}, {"SNR dB", true}, {"op"}, {"shape"}, {"node"}, {""}}, steps);
  if (report.unpaired_steps > 0)
    text += "and " + counted(report.unpaired_steps, "step") + " with no match on the other side\n";
  text += "\n" + table({{"error", true}, {"SNR dB", true}, {"shape"}, {"output"}}, outputs) + "\n" +
          made_up_line(report.made_up);
  for (const auto& [model, session] : report.sides) {
    text += (&model == &report.sides[0].model ? "    ran " : "against ") + printable(model) + ": " +
            settings_of(session) + "\n";
  }
  return text + verdict(report);
}

}  // namespace twinfer::cli
