#include <cmath>

#include "native/cli/reports/text.h"

namespace twinfer::cli {

std::string text_of(const CalibrateReport& report) {
  return "wrote " + printable(report.file) + ", " + byte_count(report.bytes) + ", from " +
         counted(report.profile.sample_count(), "sample") + "\n";
}

std::string text_of(const QuantizeReport& report) {
  const QuantizationReport& result = report.quantization;
  std::vector<Row> rows;
  size_t float_layers = 0;
  for (const QuantizationReport::Layer& layer : result.layers) {
    float_layers += layer.reason.empty() ? 0 : 1;
    rows.push_back({std::isinf(layer.snr_db) && layer.snr_db > 0 ? "-" : decimal(layer.snr_db, 1),
                    layer.form, layer.op, layer.node, layer.reason});
  }
  std::string text = table({{"SNR dB", true},
                            {"form"},
                            {"op"},
                            {"node"},
                            {float_layers > 0 ? "why it is float" : ""}},
                           rows) +
                     "\nquantized " + std::to_string(rows.size() - float_layers) + " of " +
                     counted(rows.size(), "layer");
  if (result.output_snr_db)
    text +=
        "; the worst output's SNR is " + decimal(*result.output_snr_db, 1) + " dB on the samples";
  const double share =
      static_cast<double>(result.quantized_bytes) / static_cast<double>(result.source_bytes);
  return text + "\nwrote " + printable(report.file) + ", " + byte_count(result.quantized_bytes) +
         ", " + decimal(100 * share, 1) + "% of " + byte_count(result.source_bytes) + "\n";
}

}  // namespace twinfer::cli
