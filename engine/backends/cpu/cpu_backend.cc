#include "engine/backends/cpu/cpu_backend.h"

#include "engine/backends/cpu/layers.h"
#include "engine/passes/passes.h"

namespace twinfer::engine {
namespace {

/// A node goes to the first that takes it.
constexpr std::array kFactories{make_dense,         make_matmul,         make_attention,
                                make_recurrent,     make_depthwise_conv, make_winograd_conv,
                                make_indirect_conv, make_conv_transpose, make_pool,
                                make_softmax,       make_normalization,  make_activation,
                                make_arithmetic,    make_transpose};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(std::span<const InstructionSet* const> instruction_sets)
      : instruction_sets_(instruction_sets) {}

  [[nodiscard]] std::string_view name() const override { return "cpu"; }

  void set_up(GraphContext& context) const override {
    const InstructionSet& set = instruction_set(context);
    if (context.config.reproducible && !set.unfused) {
      decline({"instruction set ", Quoted{set.name}, " cannot give reproducible results"});
    }
    const bool fuses = set.fused && !context.config.reproducible;
    context.arithmetic = fuses ? Arithmetic::fused : Arithmetic::unfused;
  }

  void optimize(Graph& graph) const override {
    fuse_long_hand(graph);
    fuse_attention(graph);
    lower_weighted(graph);
    propagate_channels_last(graph);
    fuse_epilogues(graph);
  }

  [[nodiscard]] std::unique_ptr<Layer> configure(const Node& node,
                                                 GraphContext& context) const override {
    if (node.output()->info.type != ElementType::float32) return nullptr;
    const InstructionSet& set = instruction_set(context);
    const Cpu cpu(context.arithmetic == Arithmetic::fused ? *set.fused : *set.unfused, context);
    for (const auto make : kFactories) {
      if (auto layer = make(node, cpu)) return layer;
    }
    return nullptr;
  }

 private:
  [[nodiscard]] const InstructionSet& instruction_set(const GraphContext& context) const {
    return find_instruction_set(instruction_sets_, context.config.instruction_set);
  }

  std::span<const InstructionSet* const> instruction_sets_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(std::span<const InstructionSet* const> instruction_sets) {
  return std::make_unique<CpuBackend>(instruction_sets);
}

const InstructionSet& find_instruction_set(std::span<const InstructionSet* const> instruction_sets,
                                           std::string_view name) {
  std::string names;
  for (const InstructionSet* set : instruction_sets) {
    if (name.empty() || set->name == name) return *set;
    names += compose({names.empty() ? "" : ", ", set->name});
  }
  fail(ErrorCode::invalid_argument,
       {"instruction set ", Quoted{name}, " is not available; this machine has ", names});
}

}  // namespace twinfer::engine
