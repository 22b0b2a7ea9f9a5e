// From floats to bytes and back.
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/quantized/byte_coding.h"
#include "engine/ops/fused.h"
#include "engine/ops/quantized/quantize.h"

namespace twinfer::engine {
namespace {

void quantize(const Cpu& cpu, const TensorView& input, const TensorQuantization& quantization,
              const TensorView& output) {
  const ByteRounding rounding = rounding_of(quantization);
  cpu.for_elements(input.size(), [&](size_t begin, size_t end) {
    cpu.quantized().quantize(input.as<float>() + begin, quantization.scale, rounding,
                             output.as<uint8_t>() + begin, end - begin);
  });
}

class QuantizeLayer final : public Layer {
 public:
  QuantizeLayer(const Cpu& cpu, const TensorQuantization& output) : cpu_(cpu), output_(output) {}

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    quantize(cpu_, operands.inputs[0], output_, operands.output());
  }

 private:
  Cpu cpu_;
  TensorQuantization output_;
};

class DequantizeLayer final : public Layer {
 public:
  DequantizeLayer(const Cpu& cpu, const TensorQuantization& input)
      : cpu_(cpu), coding_(coding_of(input)) {}

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    cpu_.for_elements(operands.output().size(), [&](size_t begin, size_t end) {
      cpu_.quantized().dequantize(operands.inputs[0].as<uint8_t>() + begin, coding_,
                                  operands.output().as<float>() + begin, end - begin);
    });
  }

 private:
  Cpu cpu_;
  ByteCoding coding_;
};

class DynamicQuantizeLayer final : public Layer {
 public:
  explicit DynamicQuantizeLayer(const Cpu& cpu) : cpu_(cpu) {}

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    const TensorView& input = operands.inputs[0];
    std::array<Extremes, 16> parts{};
    const Cpu team = cpu_.for_work(input.size() * kOperationsPerElement / 2);
    const size_t count = std::min(team.threads(), parts.size());
    const size_t share = ceil_div(input.size(), count);
    team.for_each(count, [&](size_t part, size_t /*thread*/) {
      const size_t first = std::min(part * share, input.size());
      parts[part] = cpu_.quantized().extremes(input.as<float>() + first,
                                              std::min(share, input.size() - first));
    });
    Extremes range = parts[0];
    for (const auto& [least, most] : parts)
      range = {std::min(range.least, least), std::max(range.most, most)};
    const TensorQuantization found = dynamic_quantization(range.least, range.most);
    *operands.outputs[1].as<float>() = found.scale;
    *operands.outputs[2].as<uint8_t>() = static_cast<uint8_t>(found.zero_point);
    quantize(cpu_, input, found, operands.output());
  }

 private:
  Cpu cpu_;
};

class RowMagnitudeLayer final : public Layer {
 public:
  explicit RowMagnitudeLayer(const Cpu& cpu) : cpu_(cpu) {}

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    const TensorView& input = operands.inputs[0];
    cpu_.for_rows(input, input.shape.size() - 1, [&](size_t row, size_t length) {
      operands.output().as<float>()[row] =
          length > 0 ? cpu_.quantized().largest_magnitude(input.as<float>() + row * length, length)
                     : -std::numeric_limits<float>::infinity();
    });
  }

 private:
  Cpu cpu_;
};

class QuantizeRowsLayer final : public Layer {
 public:
  QuantizeRowsLayer(const Cpu& cpu, const TensorQuantization& output)
      : cpu_(cpu), rounding_(rounding_of(output)) {}

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    const TensorView& input = operands.inputs[0];
    cpu_.for_rows(input, input.shape.size() - 1, [&](size_t row, size_t length) {
      cpu_.quantized().quantize(input.as<float>() + row * length,
                                operands.inputs[1].as<float>()[row], rounding_,
                                operands.output().as<uint8_t>() + row * length, length);
    });
  }

 private:
  Cpu cpu_;
  ByteRounding rounding_;
};

}  // namespace

std::unique_ptr<Layer> make_quantize(const Node& node, const Cpu& cpu) {
  if (const auto output = as_quantize(&node)) return std::make_unique<QuantizeLayer>(cpu, *output);
  if (const auto input = as_dequantize(&node))
    return std::make_unique<DequantizeLayer>(cpu, *input);
  if (is(&node, "DynamicQuantizeLinear") && node.outputs.size() == 3) {
    return std::make_unique<DynamicQuantizeLayer>(cpu);
  }
  if (is(&node, quantized::kRowMagnitude)) return std::make_unique<RowMagnitudeLayer>(cpu);
  if (!is(&node, quantized::kQuantizeRows)) return nullptr;
  return std::make_unique<QuantizeRowsLayer>(
      cpu, stored_quantization(node.attributes, quantized::kOutput));
}

}  // namespace twinfer::engine
