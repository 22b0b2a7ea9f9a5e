#pragma once

#include "engine/core/trace.h"
#include "engine/execute/cache_edits.h"
#include "engine/execute/executor.h"
#include "engine/execute/inline_graph.h"
#include "engine/graph/bindings.h"

namespace twinfer::engine {

/// One run of a graph: it reads the inputs of a caller's bindings, and binds the outputs when it
/// ends. If it is destroyed earlier, the bindings are unchanged, except for the elements of outputs
/// that the caller bound.
class Run final : private Executor::Storage {
 public:
  /// Computes the `outputs` of these names, or all for no names. The graph and the bindings outlive
  /// it. Throws if an input is missing.
  Run(InlineGraph& graph, PlaceholderBindings& bindings, std::span<const std::string> outputs,
      const RandomKey& random_key, Trace* trace = nullptr,
      const std::atomic<bool>* cancelled = nullptr);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() override;

  /// Gives the caller's own memory for a large output, or null.
  using AllocateOutput = std::function<std::byte*(size_t bytes)>;
  /// Before the first step. `allocate` outlives the run.
  void allocate_outputs_with(const AllocateOutput& allocate) { allocate_output_ = &allocate; }

  /// Takes steps until it ends, or the platform's clock has passed `pause_at`. True if it has
  /// ended.
  bool work_until(double pause_at);
  void finish() { work_until(Executor::kNever); }
  /// The same, and shows `observe` each step once it is done.
  void finish(FunctionRef<void(const Executor& executor, double milliseconds)> observe);

 private:
  /// What the run has made for one of the bindings' outputs.
  struct Result {
    bool is_wanted = false;
    size_t capacity = 0;  // Of a buffer that has room to grow.
    Datum datum;
  };

  Executor::Progress advance(double pause_at);
  Tensor provide(size_t output, const TensorView& wanted,
                 const std::optional<Executor::DeadInput>& dead) override;
  void will_overwrite(const Node& scatter, const Operands& operands) override;
  [[nodiscard]] bool overlaps_other_binding(size_t index) const;
  Tensor reuse(const Executor::DeadInput& dead, size_t output, const TensorView& wanted);
  void bind_outputs();

  std::shared_ptr<const Program> program_;
  PlaceholderBindings& bindings_;
  size_t first_output_;
  Trace* trace_;
  const AllocateOutput* allocate_output_ = nullptr;
  std::optional<double> step_start_;  // Of a traced step that has paused.
  uint64_t start_;                    // On the clock of the context's temporaries.
  Executor executor_;
  std::vector<Result> results_;
  CacheEdits cache_edits_;
};

}  // namespace twinfer::engine
