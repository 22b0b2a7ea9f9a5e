// Elementwise work from 8 bits to 8 bits.
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/per_channel.h"
#include "engine/backends/cpu/quantized/byte_coding.h"
#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/fused.h"

namespace twinfer::engine {
namespace {

class LookupLayer final : public Layer {
 public:
  explicit LookupLayer(const Cpu& cpu) : cpu_(cpu) {}

  [[nodiscard]] bool runs_in_place() const override { return true; }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    cpu_.for_elements(operands.output().size(), [&](size_t begin, size_t end) {
      cpu_.quantized().look_up(operands.inputs[0].as<uint8_t>() + begin,
                               operands.inputs[1].as<uint8_t>(),
                               operands.output().as<uint8_t>() + begin, end - begin);
    });
  }

 private:
  Cpu cpu_;
};

class ByteArithmeticLayer final : public Layer {
 public:
  ByteArithmeticLayer(const Attributes& attributes, const Cpu& cpu, bool multiplies)
      : cpu_(cpu), kernel_(multiplies ? cpu.quantized().multiply : cpu.quantized().add) {
    const TensorQuantization output = stored_quantization(attributes, quantized::kOutput);
    a_ = coding_of(stored_quantization(attributes, quantized::kInput), output.scale);
    b_ = coding_of(stored_quantization(attributes, quantized::kSecondInput),
                   multiplies ? 1 : output.scale);
    rounding_ = rounding_of(output, fused_activation(attributes));
  }

  [[nodiscard]] bool runs_in_place() const override { return true; }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    const TensorView& a = operands.inputs[0];
    const TensorView& b = operands.inputs[1];
    for_broadcast_runs(cpu_, a.shape, b.shape, operands.output().shape, [&](const BinaryRun& run) {
      kernel_({a.as<uint8_t>() + run.a, run.a_step, a_}, {b.as<uint8_t>() + run.b, run.b_step, b_},
              rounding_, operands.output().as<uint8_t>() + run.out, run.count);
    });
  }

 private:
  Cpu cpu_;
  QuantizedKernels::Binary kernel_;
  ByteCoding a_{};
  ByteCoding b_{};
  ByteRounding rounding_{};
};

class ChannelAffineLayer final : public Layer {
 public:
  ChannelAffineLayer(const Node& node, const Cpu& cpu)
      : cpu_(cpu),
        channels_(static_cast<size_t>(node.output()->info.shape->back().value())),
        input_(coding_of(stored_quantization(node.attributes, quantized::kInput))) {
    const TensorQuantization output = stored_quantization(node.attributes, quantized::kOutput);
    rounding_ = rounding_of(output, fused_activation(node.attributes));
    const auto in_output_units = [&](size_t input, double fallback) {
      const Tensor list = per_channel(node.input(input), fallback, ElementType::float32, channels_,
                                      cpu.context().allocator);
      for (float& number : std::span(list.as<float>(), channels_)) number /= output.scale;
      return cpu.context().keep_weight(list);
    };
    scales_ = in_output_units(1, 1);
    biases_ = in_output_units(2, 0);
  }

  [[nodiscard]] bool has_packed(size_t input) const override { return input > 0; }
  [[nodiscard]] bool runs_in_place() const override { return true; }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    const size_t size = operands.output().size();
    cpu_.for_work(size * kOperationsPerElement)
        .for_ranges(size / channels_, [&](size_t begin, size_t end) {
          compute(operands.inputs[0], operands.output().as<uint8_t>(), begin * channels_,
                  end * channels_);
        });
  }

 private:
  /// A few whole rows at a time, or a part of a long one.
  void compute(const TensorView& in, uint8_t* out, size_t at, size_t end) const {
    constexpr size_t kAtOnce = 2048;
    alignas(64) std::array<float, kAtOnce + kMostLanes> floats{};
    while (at < end) {
      const size_t column = at % channels_;
      const size_t columns = std::min(kAtOnce, channels_ - column);
      const size_t rows = columns < channels_ ? 1 : std::min(kAtOnce, end - at) / channels_;
      if (is_byte(in.type)) {
        cpu_.quantized().dequantize(in.as<uint8_t>() + at, input_, floats.data(), rows * columns);
      } else {
        std::copy_n(in.as<float>() + at, rows * columns, floats.data());
      }
      cpu_.quantized().sums_to_bytes({floats.data(), true, rows, columns, columns, nullptr,
                                      scales_.as<float>() + column, biases_.as<float>() + column},
                                     {}, rounding_, out + at, channels_);
      at += rows * columns;
    }
  }

  Cpu cpu_;
  size_t channels_;
  ByteCoding input_;
  ByteRounding rounding_{};
  Tensor scales_;
  Tensor biases_;
};

}  // namespace

std::unique_ptr<Layer> make_byte_elementwise(const Node& node, const Cpu& cpu) {
  if (is(&node, quantized::kLookup)) return std::make_unique<LookupLayer>(cpu);
  if (is(&node, quantized::kChannelAffine)) return std::make_unique<ChannelAffineLayer>(node, cpu);
  const bool multiplies = is(&node, quantized::kMultiply);
  if (!multiplies && !is(&node, quantized::kAdd)) return nullptr;
  return std::make_unique<ByteArithmeticLayer>(node.attributes, cpu, multiplies);
}

}  // namespace twinfer::engine
