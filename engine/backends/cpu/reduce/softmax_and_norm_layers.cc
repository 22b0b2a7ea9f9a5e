// Softmax along any axis, and normalization over the last ones.
#include "engine/backends/cpu/layers.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/fused.h"
#include "engine/ops/nn/normalization.h"
#include "engine/ops/nn/softmax.h"

namespace twinfer::engine {
namespace {

constexpr float kNothingAdded = -0.F;

class SoftmaxLayer final : public Layer {
 public:
  SoftmaxLayer(const Node& node, const Cpu& cpu, bool takes_rows)
      : node_(node), cpu_(cpu), takes_rows_(takes_rows), as_logarithm_(is(&node, "LogSoftmax")) {}

  /// The logarithm of a row reads it again.
  [[nodiscard]] bool runs_in_place() const override { return !as_logarithm_; }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    constexpr size_t kStripColumns = 256;
    const AxisSplit split = softmax_split(node_, operands.output().shape);
    const size_t strips = ceil_div(split.inner, kStripColumns);
    const float* in = operands.inputs[0].as<float>();
    auto* out = operands.output().as<float>();
    const auto run_range = [&](size_t begin, size_t end) {
      for (size_t task = begin; task < end; ++task) {
        if (takes_rows_) {
          run_row(in + task * split.length, out + task * split.length, split.length);
          continue;
        }
        const size_t column = task % strips * kStripColumns;
        const size_t first = task / strips * split.length * split.inner + column;
        cpu_.kernels().softmax_columns(
            {in + first, split.length, std::min(kStripColumns, split.inner - column), split.inner,
             out + first},
            as_logarithm_);
      }
    };
    cpu_.for_work(2 * kOperationsPerElement * operands.output().size())
        .for_ranges(split.outer * strips, run_range);
  }

 private:
  void run_row(const float* in, float* out, size_t length) const {
    const KernelTable& kernels = cpu_.kernels();
    const Exponentials found = kernels.exponentiate(in, 1, {&kNothingAdded, 0}, out, length);
    if (!as_logarithm_) {
      const float inverse = 1 / found.sum;
      return kernels.multiply({out, 1}, {&inverse, 0}, out, length);
    }
    double excess = found.sum - 1.0;
    if (found.sum < 2) {
      // Adding the largest weight, which is 1, has cost the others their digits.
      std::replace(out, out + length, 1.F, 0.F);
      excess = kernels.fold_row(Fold::sum, out, length);
    }
    const auto logarithm = static_cast<float>(math::log1p(excess));
    kernels.subtract({in, 1}, {&found.highest, 0}, out, length);
    kernels.subtract({out, 1}, {&logarithm, 0}, out, length);
  }

  const Node& node_;
  Cpu cpu_;
  bool takes_rows_;  // It decides bits, so it follows from the file and not from a run's shapes.
  bool as_logarithm_;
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
  if (!is(&node, "Softmax") && !is(&node, "LogSoftmax")) return nullptr;
  const std::optional<Dims>& shape = node.output()->info.shape;
  const bool takes_rows =
      node.opset < 13 || node.attributes.integer("axis", -1) == -1 ||
      (shape && product(std::span(*shape).subspan(softmax_axis(node, shape->size()) + 1)).is(1));
  return std::make_unique<SoftmaxLayer>(node, cpu, takes_rows);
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
