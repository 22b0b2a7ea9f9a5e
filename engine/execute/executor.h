#pragma once

#include <limits>
#include "engine/compile/program.h"
#include "engine/core/time_limit.h"

namespace twinfer::engine {

/// Executes a program's steps in order, one for each call of `advance`, so that the caller may stop
/// between them. A subgraph gets an executor of its own.
class Executor {
 public:
  enum class Progress { stepped, paused, ended };
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  /// An input of the graph that is dead after this step, so that the step could write into its
  /// memory.
  struct DeadInput {
    size_t index;
    /// How many references to its buffer the run holds, if nothing within the run shares it.
    long references;
    const Node& reader;
  };

  /// Lets the caller choose the memory of the graph's outputs, even those that a branch computes.
  class Storage {
   public:
    virtual ~Storage() = default;
    /// No tensor leaves it to the run, which takes a temporary.
    virtual Tensor provide(size_t output, const TensorView& wanted,
                           const std::optional<DeadInput>& dead) = 0;
    /// Called before each TensorScatter, which may update a cache in place.
    virtual void will_overwrite(const Node& scatter, const Operands& operands) = 0;
  };

  /// Once `*cancelled` is true, the next step throws. Past the graph's time limit, so does this
  /// one. Both pointers may be null.
  Executor(const Program& program, const RandomKey& random_key, const std::atomic<bool>* cancelled,
           Storage* storage);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  /// Before the first step. Indices are those of the program's graph.
  void feed(size_t input, const Datum& datum);
  void want(size_t output) { workspace_->wanted.push_back(output); }

  /// Executes the next step, if there is one. Each step of a subgraph is one, and the node that
  /// holds them is another, after them. Unless `pause_at` is kNever, it pauses after each turn.
  Progress advance(double pause_at);
  /// The step that `advance` executed last, and its outputs until the next call.
  [[nodiscard]] const CompiledNode& compiled() const { return *innermost().compiled_; }
  [[nodiscard]] std::vector<Datum> copy_step_outputs() const;
  [[nodiscard]] ShapeView step_shape() const;
  /// Of that step. Null if it stood alone.
  [[nodiscard]] const Plan* plan() const { return innermost().plan_.get(); }
  /// The node whose subgraph has that step. Null in the outermost graph.
  [[nodiscard]] const Node* enclosing_node() const {
    return inner_ ? innermost().outer_->compiled_->node : nullptr;
  }

  /// After the last step. It may share its elements with an input or a constant.
  [[nodiscard]] Datum output(size_t index) const;
  /// Lets go of every tensor.
  void release();

 private:
  /// `subgraph` is null for a late expansion.
  Executor(const Program& program, Executor& outer, const Subgraph* subgraph);

  [[nodiscard]] const Executor& innermost() const;
  [[nodiscard]] const Segment& segment() const { return program_.segments()[next_segment_ - 1]; }
  void enter_next_segment();
  void execute(const Step& step);
  [[nodiscard]] Tensor make_output(const Step& step, const Location& location) const;
  /// Which output of the outermost graph a slot becomes. kNone if it is none.
  [[nodiscard]] size_t outermost_output(size_t slot) const;
  /// If `value` is an input of the outermost graph, and `reader` is the last to read it, that
  /// input.
  [[nodiscard]] std::optional<DeadInput> dead_input(const Value* value, const Node& reader) const;
  [[nodiscard]] Datum datum_of(const Value& value) const;
  /// Begins a standalone node, or goes on with it.
  Progress execute_standalone(double pause_at);
  void begin_standalone();
  /// False if the control flow has ended.
  bool begin_turn();
  void begin_inner(const Program& program, const Subgraph* subgraph);
  void end_inner();
  [[nodiscard]] TensorView view_of(size_t operand) const;

  const Program& program_;
  RandomKey random_key_;
  const std::atomic<bool>* cancelled_;
  Deadline deadline_;
  Storage* storage_;  // Null in the body of a loop.
  // Null in the outermost run.
  const Executor* outer_ = nullptr;
  const Subgraph* subgraph_ = nullptr;
  ObjectPool<Program::Workspace>::Lease workspace_;
  /// A subgraph uses the pools of its node's run, which hold nothing while that node runs.
  std::optional<PoolManager::Lease> own_arena_;
  std::optional<PoolManager::Lease> own_scratch_;
  PoolManager::Lease& arena_;
  PoolManager::Lease& scratch_;

  size_t next_segment_ = 0;
  size_t next_step_ = 0;
  std::shared_ptr<const Plan> plan_;  // Null in a standalone segment.
  const CompiledNode* compiled_ = nullptr;

  // Of the last standalone node.
  std::vector<Datum> consumed_;
  std::vector<Datum> produced_;
  std::unique_ptr<ControlFlow> control_flow_;
  uint64_t turn_ = 0;
  std::unique_ptr<Executor> inner_;  // The turn that is under way.
};

}  // namespace twinfer::engine
