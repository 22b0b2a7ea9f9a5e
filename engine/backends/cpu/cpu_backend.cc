#include "engine/backends/cpu/cpu_backend.h"

#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/fused.h"
#include "engine/passes/passes.h"

namespace twinfer::engine {
namespace {

/// A node goes to the first that takes it.
constexpr std::array kFactories{make_map,          make_move,
                                make_search,       make_pool,
                                make_rare_layer,   make_integer_winograd,
                                make_integer_conv, make_integer_matmul,
                                make_quantize,     make_byte_elementwise};
constexpr std::array kFloatFactories{make_dense,
                                     make_matmul,
                                     make_attention,
                                     make_recurrent,
                                     make_depthwise_conv,
                                     make_winograd_conv,
                                     make_row_winograd_conv,
                                     make_indirect_conv,
                                     make_separable_conv,
                                     make_block_conv_transpose,
                                     make_conv_transpose,
                                     make_softmax,
                                     make_normalization,
                                     make_reduce,
                                     make_channel_statistics,
                                     make_cumulative_sum,
                                     make_computed_conv,
                                     make_fourier,
                                     make_resize};

class CpuContext final : public BackendContext {
 public:
  CpuContext(const InstructionSet& set, GraphContext& graph)
      : set_(set),
        cpu_(set_, graph.arithmetic == Arithmetic::unfused ? *set.unfused : *set.fused, graph) {}

  void optimize(Graph& graph) override {
    const auto is_cache = [](const auto& node) { return extends_input(node.get()); };
    const auto attends = [](const auto& node) { return is(node.get(), attention::kName); };
    if (std::ranges::any_of(graph.nodes, is_cache) && std::ranges::any_of(graph.nodes, attends))
      fuse_caches(graph);
    lower_quantized(graph);
    lower_weighted(graph);
    mark_coarse_signals(graph);
    lower_reductions(graph);
    propagate_layouts(graph);
    // A normalization of an image's channels is now along the last axis.
    fuse_long_hand(graph);
    fuse_rms_norm(graph);
    fuse_epilogues(graph);
    fuse_quantized(graph);
    fuse_maps(graph);
    // Its layer multiplies in float32.
    if (cpu_.context().arithmetic != Arithmetic::half) fuse_separable(graph);
  }

  Offer configure(const Node& node) override {
    for (const auto make : kFactories) {
      if (auto layer = make(node, cpu_)) return {std::move(layer)};
    }
    if (node.output()->info.type != ElementType::float32)
      return {nullptr, "its kernels are for float32"};
    for (const auto make : kFloatFactories) {
      if (auto layer = make(node, cpu_)) return {std::move(layer)};
    }
    return {nullptr, "it has no kernel for this operator in this form"};
  }

 private:
  InstructionSet set_;
  Cpu cpu_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(std::span<const InstructionSet* const> instruction_sets)
      : instruction_sets_(instruction_sets.begin(), instruction_sets.end()) {}

  [[nodiscard]] std::string_view name() const override { return "cpu"; }
  [[nodiscard]] bool takes_fused_nodes() const override { return true; }

  [[nodiscard]] std::unique_ptr<BackendContext> set_up(GraphContext& graph) const override {
    InstructionSet set = find_instruction_set(instruction_sets_, graph.options.instruction_set);
    const bool fuses = set.fused && !graph.options.reproducible;
    graph.arithmetic = graph.options.half ? Arithmetic::half
                       : fuses            ? Arithmetic::fused
                                          : Arithmetic::unfused;
    if (graph.options.half ? !set.half : !fuses && !set.unfused) {
      decline({"instruction set ", Quoted{set.name}, " has no ", name_of(graph.arithmetic),
               " arithmetic"});
    }
    if (graph.options.half && !set.fused) {
      set.fused = set.half->fused;
      set.decoder = set.half->decoder;
    }
    return std::make_unique<CpuContext>(set, graph);
  }

 private:
  std::vector<const InstructionSet*> instruction_sets_;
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
