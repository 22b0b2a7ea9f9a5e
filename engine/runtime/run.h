#pragma once

#include "engine/runtime/program.h"

namespace twinfer::engine {

/// One run of a program: a cursor over its steps, so that the caller may stop between them.
class Run final : private SubgraphRunner {
 public:
  /// Lets the caller choose the memory of a step's output that outlives its segment.
  class Storage {
   public:
    virtual ~Storage() = default;
    /// No tensor leaves it to the run, which takes a temporary.
    virtual Tensor provide(const Step& step, const Value& output, const TensorView& wanted,
                           std::span<const TensorView> inputs) = 0;
  };

  /// Once `*cancelled` is true, the next step throws. Both pointers may be null.
  Run(const Program& program, const std::atomic<bool>* cancelled, Storage* storage = nullptr);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() override;

  /// Before the first step. Indices are those of the program's graph.
  void feed(size_t input, const Datum& datum);
  void want(size_t output) { workspace_->wanted.push_back(output); }

  /// Executes the next step. False if there was none.
  bool advance();
  /// The step that `advance` executed last, and its outputs until the next call.
  [[nodiscard]] const Stage& stage() const { return *stage_; }
  [[nodiscard]] std::vector<Datum> copy_step_outputs() const;
  [[nodiscard]] ShapeView step_shape() const;
  /// Of that step. Null if it stood alone.
  [[nodiscard]] const Plan* plan() const { return plan_.get(); }

  /// After the last step. It may share its elements with an input or a constant.
  [[nodiscard]] Datum output(size_t index) const;
  /// Lets go of every tensor.
  void release();

 private:
  Run(const Program& program, Run& outer);
  std::vector<Datum> run(const Subgraph& subgraph, std::span<const Datum> inputs) override;

  [[nodiscard]] const Segment& segment() const { return program_.segments()[next_segment_ - 1]; }
  std::span<const uint8_t> needed();
  void enter_next_segment();
  void execute(const Step& step);
  void execute_standalone();
  [[nodiscard]] TensorView view_of(size_t operand) const;

  const Program& program_;
  const std::atomic<bool>* cancelled_;
  Storage* storage_;
  Lender<Program::Workspace>::Lease workspace_;
  /// A subgraph uses the pools of its node's run, which hold nothing while that node runs.
  std::optional<PoolManager::Lease> own_arena_;
  std::optional<PoolManager::Lease> own_scratch_;
  PoolManager::Lease& arena_;
  PoolManager::Lease& scratch_;
  std::vector<uint8_t> needed_;  // Found only if it is asked for.

  size_t next_segment_ = 0;
  size_t next_step_ = 0;
  std::shared_ptr<const Plan> plan_;  // Null in a standalone segment.
  const Stage* stage_ = nullptr;
  std::vector<Datum> produced_;  // By the last standalone stage.
};

}  // namespace twinfer::engine
