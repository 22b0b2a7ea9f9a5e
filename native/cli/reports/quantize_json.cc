#include "native/cli/reports/json.h"

namespace twinfer::cli {
namespace {

Json layer_json(const QuantizationReport::Layer& layer) {
  Json json = {
      {"node", layer.node}, {"op", layer.op}, {"form", layer.form}, {"snr_db", layer.snr_db}};
  if (!layer.reason.empty()) json["reason"] = layer.reason;
  return json;
}

}  // namespace

Json json_of(const CalibrateReport& report) {
  return {{"file", report.file},
          {"bytes", report.bytes},
          {"samples", report.profile.sample_count()},
          {"model_hash", report.profile.model_hash()}};
}

Json json_of(const QuantizeReport& report) {
  const QuantizationReport& result = report.quantization;
  Json json = {{"file", report.file},
               {"bytes", result.quantized_bytes},
               {"source_bytes", result.source_bytes}};
  if (result.output_snr_db) json["output_snr_db"] = *result.output_snr_db;
  json["layers"] = array_of(result.layers, layer_json);
  return json;
}

}  // namespace twinfer::cli
