// CumSum of floats. Like the reference, it keeps each total in float64: a phase is such a sum.
#include "engine/backends/cpu/layers.h"
#include "engine/ops/indexing.h"
#include "engine/ops/lines.h"

namespace twinfer::engine {
namespace {

class CumulativeSumLayer final : public Layer {
 public:
  CumulativeSumLayer(const Node& node, const Cpu& cpu)
      : cpu_(cpu),
        is_exclusive_(node.attributes.flag("exclusive")),
        is_reversed_(node.attributes.flag("reverse")) {}

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    const Lines lines(operands.inputs[0].shape, index_at(operands.inputs[1], 0));
    const auto add_up = [&](size_t line, size_t end) {
      // Neighbouring lines go together, and share their cache lines.
      std::array<double, 32> totals{};
      for (size_t count = 1; line < end; line += count) {
        count = std::min({totals.size(), end - line, lines.step - line % lines.step});
        std::fill_n(totals.begin(), count, -0.);
        const size_t first = lines.first(line);
        for (size_t i = 0; i < lines.length; ++i) {
          const size_t at = first + (is_reversed_ ? lines.length - 1 - i : i) * lines.step;
          add_row(operands.inputs[0].as<float>() + at, {totals.data(), count}, i == 0,
                  operands.output().as<float>() + at);
        }
      }
    };
    cpu_.for_work(operands.output().size() * kOperationsPerElement).for_ranges(lines.count, add_up);
  }

 private:
  void add_row(const float* in, std::span<double> totals, bool is_first, float* out) const {
    for (double& total : totals) {
      const double before = is_first ? 0 : total;
      total += *in++;
      *out++ = static_cast<float>(is_exclusive_ ? before : total);
    }
  }

  Cpu cpu_;
  bool is_exclusive_;
  bool is_reversed_;
};

}  // namespace

std::unique_ptr<Layer> make_cumulative_sum(const Node& node, const Cpu& cpu) {
  return is(&node, "CumSum") ? std::make_unique<CumulativeSumLayer>(node, cpu) : nullptr;
}

}  // namespace twinfer::engine
