#include <algorithm>
#include <cmath>

#include "native/cli/reports/text.h"

namespace twinfer::cli {
namespace {

std::string decibels(double snr_db) {
  return std::isinf(snr_db) && snr_db > 0 ? "-" : decimal(snr_db, 1);
}

std::string layer_table(const std::vector<QuantizationReport::Layer>& layers) {
  std::vector<Row> rows;
  size_t in_float = 0;
  size_t widened = 0;
  for (const QuantizationReport::Layer& layer : layers) {
    if (!layer.reason.empty()) ++(layer.form == "float" ? in_float : widened);
    rows.push_back({decibels(layer.snr_db), layer.form, layer.op, layer.node, layer.reason});
  }
  const char* why = in_float + widened > 0 ? "why it is wider" : "";
  return table({{"SNR dB", true}, {"form"}, {"op"}, {"node"}, {why}}, rows) + "\nquantized " +
         std::to_string(rows.size() - in_float) + " of " + counted(rows.size(), "layer") +
         (widened > 0 ? ", " + std::to_string(widened) + " of them in a wider form" : "") + "\n";
}

/// Scores come first, and then the worst, since a decoder has dozens of other outputs.
std::string output_error_table(std::vector<QuantizationReport::Output> outputs) {
  constexpr size_t kMostShown = 8;
  std::ranges::stable_sort(outputs, {}, [](const QuantizationReport::Output& output) {
    return std::pair(!output.top1_agreement, output.snr_db);
  });
  const bool has_answers = outputs[0].top1_agreement.has_value();
  std::vector<Row> rows;
  for (const auto& output : std::span(outputs).first(std::min(outputs.size(), kMostShown))) {
    rows.push_back({output.name, decibels(output.snr_db),
                    output.top1_agreement ? decimal(100 * *output.top1_agreement, 1) + "%" : "",
                    output.kl_divergence ? decimal(*output.kl_divergence, 4) : ""});
  }
  const size_t hidden = outputs.size() - rows.size();
  return table({{"output"},
                {"SNR dB", true},
                {has_answers ? "top-1 agreement" : "", true},
                {has_answers ? "KL divergence" : "", true}},
               rows) +
         (hidden > 0 ? "and " + std::to_string(hidden) + " more\n" : "");
}

std::string speed_line(const QuantizationReport::Speed& speed) {
  const bool is_faster = speed.quantized_ms <= speed.float_ms;
  const auto [less, more] = std::minmax(speed.quantized_ms, speed.float_ms);
  return "a sample takes " + decimal(speed.quantized_ms) + " ms here, and " +
         decimal(speed.float_ms) + " in float" +
         (less > 0 ? ": " + decimal(more / less, 2) + " times as " + (is_faster ? "fast" : "slow")
                   : "") +
         "\n";
}

}  // namespace

std::string text_of(const CalibrateReport& report) {
  return "wrote " + printable(report.file) + ", " + byte_count(report.bytes) + ", from " +
         counted(report.profile.sample_count(), "sample") + "\n";
}

std::string text_of(const QuantizeReport& report) {
  const QuantizationReport& result = report.quantization;
  std::string text = layer_table(result.layers);
  if (!result.outputs.empty()) text += "\n" + output_error_table(result.outputs) + "\n";
  if (result.speed) text += speed_line(*result.speed);
  const double share =
      static_cast<double>(result.quantized_bytes) / static_cast<double>(result.source_bytes);
  return text + "wrote " + printable(report.file) + ", " + byte_count(result.quantized_bytes) +
         ", " + decimal(100 * share, 1) + "% of " + byte_count(result.source_bytes) + "\n" +
         name_of(result.verdict) + ": " + printable(result.summary) + "\n";
}

}  // namespace twinfer::cli
