#include "native/cli/reports/json.h"

namespace twinfer::cli {
namespace {

Json layer_json(const QuantizationReport::Layer& layer) {
  Json json = {
      {"node", layer.node}, {"op", layer.op}, {"form", layer.form}, {"snr_db", layer.snr_db}};
  if (!layer.reason.empty()) json["reason"] = layer.reason;
  return json;
}

Json output_error_json(const QuantizationReport::Output& output) {
  Json json = {{"name", output.name}, {"snr_db", output.snr_db}};
  if (output.top1_agreement) json["top1_agreement"] = *output.top1_agreement;
  if (output.kl_divergence) json["kl_divergence"] = *output.kl_divergence;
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
               {"source_bytes", result.source_bytes},
               {"verdict", name_of(result.verdict)},
               {"summary", result.summary},
               {"measured_samples", result.measured_samples},
               {"outputs", array_of(result.outputs, output_error_json)}};
  if (result.speed) {
    json["speed"] = {{"float_ms", result.speed->float_ms},
                     {"quantized_ms", result.speed->quantized_ms}};
  }
  if (result.output_snr_db) json["output_snr_db"] = *result.output_snr_db;
  json["layers"] = array_of(result.layers, layer_json);
  return json;
}

}  // namespace twinfer::cli
