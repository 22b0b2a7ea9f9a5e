// Softmax and normalization over the last axes.
#include "engine/backends/cpu/layers.h"
#include "engine/ops/fused.h"
#include "engine/ops/nn/normalization.h"
#include "engine/ops/nn/softmax.h"

namespace twinfer::engine {
namespace {

constexpr float kNothingAdded = -0.F;

class SoftmaxLayer final : public Layer {
 public:
  SoftmaxLayer(const Cpu& cpu, size_t axis) : cpu_(cpu), axis_(axis) {}

  [[nodiscard]] bool runs_in_place() const override { return true; }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    cpu_.for_rows(operands.output(), axis_, [&](size_t row, size_t length) {
      cpu_.kernels().softmax(operands.inputs[0].as<float>() + row * length, 1, {&kNothingAdded, 0},
                             operands.output().as<float>() + row * length, length);
    });
  }

 private:
  Cpu cpu_;
  size_t axis_;
};

class NormalizationLayer final : public Layer {
 public:
  NormalizationLayer(const Node& node, const Cpu& cpu, size_t axis)
      : cpu_(cpu),
        axis_(axis),
        epsilon_(epsilon_of(node.attributes)),
        centers_(!is(&node, kRmsNorm)),
        is_per_row_(is(&node, "InstanceNormalization")) {}

  [[nodiscard]] bool runs_in_place() const override { return true; }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    const std::array parameters{operands.input(1), operands.input(2)};
    const std::array sizes{parameters[0].size(), parameters[1].size()};
    cpu_.for_rows(operands.output(), axis_, [&](size_t row, size_t length) {
      const auto parameter = [&](size_t i) -> Broadcast {
        if (!parameters[i]) return {&kNothingAdded, 0};
        if (is_per_row_ || sizes[i] == 1) return {parameters[i].as<float>() + row % sizes[i], 0};
        return {parameters[i].as<float>(), 1};
      };
      cpu_.kernels().normalize(operands.inputs[0].as<float>() + row * length, centers_, epsilon_,
                               parameter(0), parameter(1),
                               operands.output().as<float>() + row * length, length);
    });
  }

 private:
  Cpu cpu_;
  size_t axis_;
  float epsilon_;
  bool centers_;
  bool is_per_row_;  // Whether each row has one scale and bias, rather than each column.
};

/// True of a parameter with one number, or one for each element of a row.
bool fits_row(const Value* parameter, std::span<const Dim> row) {
  if (!parameter) return true;
  if (parameter->info.type != ElementType::float32 || !parameter->info.shape) return false;
  const Dims& shape = *parameter->info.shape;
  if (product(shape).is(1)) return true;
  // The shape rule has each run check that such sizes are equal.
  const auto spans = [](const Dim& size, const Dim& length) {
    return size.is_constant() && (!size.is(1) || length.is(1));
  };
  if (shape.size() < row.size()) return false;
  return product(std::span(shape).first(shape.size() - row.size())).is(1) &&
         std::ranges::equal(std::span(shape).last(row.size()), row, spans);
}

}  // namespace

std::unique_ptr<Layer> make_softmax(const Node& node, const Cpu& cpu) {
  if (!is(&node, "Softmax") || !node.output()->info.shape) return nullptr;
  const size_t rank = node.output()->info.shape->size();
  const size_t axis = softmax_axis(node, rank);
  // Where the rows are not dense, their elements lie a stride apart.
  if (softmax_split(node, Shape(rank, 2)).inner > 1) return nullptr;
  return std::make_unique<SoftmaxLayer>(cpu, axis);
}

std::unique_ptr<Layer> make_normalization(const Node& node, const Cpu& cpu) {
  if (is(&node, "InstanceNormalization")) return std::make_unique<NormalizationLayer>(node, cpu, 2);
  const std::optional<Dims>& shape = node.output()->info.shape;
  if (is(&node, kRmsNorm))
    return std::make_unique<NormalizationLayer>(node, cpu, shape->size() - 1);
  if (!is(&node, "LayerNormalization") || !shape || node.outputs.size() > 1) return nullptr;
  const size_t axis = resolve_axis(node.attributes.integer("axis", -1), shape->size());
  const auto row = std::span(*shape).subspan(axis);
  if (!fits_row(node.input(1), row) || !fits_row(node.input(2), row)) return nullptr;
  return std::make_unique<NormalizationLayer>(node, cpu, axis);
}

}  // namespace twinfer::engine
