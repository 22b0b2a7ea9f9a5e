#pragma once

#include "engine/graph/bindings.h"
#include "engine/runtime/plan_cache.h"

namespace twinfer::engine {

/// One run of a program: a cursor over its steps, so that the caller may stop between them.
class Run {
 public:
  /// `wanted` lists outputs by index. Throws if an input is missing.
  Run(const Program& program, GraphContext& context, PlanCache& plans,
      const PlaceholderBindings& bindings, std::vector<size_t> wanted);

  /// Executes the next step. False if there was none.
  bool advance();

  /// The step that `advance` executed last. Its outputs are valid until the next call.
  [[nodiscard]] const Node& node() const { return *plan_->steps[next_step_ - 1]->node; }
  [[nodiscard]] std::span<const TensorView> step_outputs() const {
    return std::span(views_).last(node().outputs.size());
  }

  /// After the last step: a tensor of its own for each wanted output, and none for the rest.
  std::vector<Tensor> take_outputs();

 private:
  void enter_next_segment();
  [[nodiscard]] PlanCache::Key key_of(const Segment& segment) const;
  void find_needed_values();
  void execute(const Stage& stage);
  [[nodiscard]] TensorView view_of(size_t operand) const;

  const Program& program_;
  GraphContext& context_;
  PlanCache& plans_;
  std::vector<size_t> wanted_;
  std::vector<uint8_t> needed_;  // By value id. Found only if a plan has to be made.
  std::vector<Tensor> slots_;
  PoolManager::Lease arena_lease_;
  PoolManager::Lease scratch_lease_;

  size_t next_segment_ = 0;
  size_t next_step_ = 0;
  std::shared_ptr<const Plan> plan_;
  std::byte* arena_ = nullptr;
  std::byte* scratch_ = nullptr;
  std::vector<TensorView> views_;
};

}  // namespace twinfer::engine
