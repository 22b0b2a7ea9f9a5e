// What the tests of Quantizer share.
#pragma once

#include <cmath>
#include <map>

#include "onnx-ml.pb.h"
#include "tests/engine/support/checks.h"

namespace twinfer::test {

using Mode = QuantizeOptions::Mode;
using Schema = QuantizeOptions::Schema;
using Calibration = QuantizeOptions::Calibration;

constexpr uint32_t kUnseen = 1000;

/// The model's first input, with other random numbers.
inline std::vector<Feed> feeds_of(const Model& model, uint32_t seed) {
  std::vector<Feed> feeds = model.feeds();
  if (feeds[0].array.type == ElementType::float32)
    feeds[0].array = Array::random(feeds[0].array.shape, seed + 1);
  return feeds;
}

inline Sample sample_of(const std::vector<Feed>& feeds, const std::string& name = {}) {
  Sample sample{name};
  for (const auto& [input, array] : feeds)
    sample.inputs.emplace_back(input, array.to_tensor(shared_runtime()));
  return sample;
}

inline Quantizer calibrated(const Model& model, uint32_t samples = 16,
                            const SessionOptions& options = {}) {
  Quantizer quantizer = Quantizer::from_bytes(shared_runtime(), model.bytes(), options);
  for (uint32_t seed = 0; seed < samples; ++seed)
    quantizer.add_sample(sample_of(feeds_of(model, seed)));
  return quantizer;
}

inline Numbers output_of(const std::vector<std::byte>& file, const std::vector<Feed>& feeds) {
  return run(shared_runtime().load_bytes(file), feeds)[0].numbers();
}

/// Against the float model, on some seeds' inputs.
inline double snr_of(const QuantizedModel& quantized, const Model& model, uint32_t first = kUnseen,
                     uint32_t count = 4) {
  double signal = 0;
  double noise = 0;
  for (uint32_t seed = first; seed < first + count; ++seed) {
    const Numbers expected = output_of(model.bytes(), feeds_of(model, seed));
    const Numbers actual = output_of(quantized.bytes, feeds_of(model, seed));
    for (size_t i = 0; i < expected.size(); ++i) {
      signal += expected[i] * expected[i];
      noise += (actual.at(i) - expected[i]) * (actual[i] - expected[i]);
    }
  }
  return 10 * std::log10(signal / noise);
}

inline onnx::GraphProto graph_of(const QuantizedModel& quantized) {
  onnx::ModelProto proto;
  EXPECT_TRUE(
      proto.ParseFromArray(quantized.bytes.data(), static_cast<int>(quantized.bytes.size())));
  return proto.graph();
}

/// The operators in order, without those that dequantize weights, such as "Q DQ Conv Relu".
inline std::string operators_of(const QuantizedModel& quantized) {
  const onnx::GraphProto graph = graph_of(quantized);
  std::string list;
  for (const onnx::NodeProto& node : graph.node()) {
    const std::string& op = node.op_type();
    if (op == "DequantizeLinear" && node.attribute_size() > 0) continue;
    list += list.empty() ? "" : " ";
    list += op == "QuantizeLinear" ? "Q" : op == "DequantizeLinear" ? "DQ" : op;
  }
  return list;
}

inline std::map<std::string, std::string> forms_of(const QuantizedModel& quantized) {
  std::map<std::string, std::string> forms;
  for (const auto& layer : quantized.report.layers) forms[layer.node] = layer.form;
  return forms;
}

}  // namespace twinfer::test
