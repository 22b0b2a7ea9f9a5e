#pragma once

#include "engine/core/trace.h"
#include "engine/graph/bindings.h"
#include "engine/runtime/cache_edits.h"
#include "engine/runtime/run.h"

namespace twinfer::engine {

/// A run on a caller's bindings: it reads their inputs, and binds their outputs when it ends. If it
/// is destroyed before then, they are as they were, but for the elements of bound destinations.
class Execution final : private Run::Storage {
 public:
  /// The bindings outlive it. Throws if an input is missing. `trace` and `cancelled` may be null.
  Execution(std::shared_ptr<const Program> program, PlaceholderBindings& bindings,
            std::span<const std::string> outputs, const RandomKey& random_key, Trace* trace,
            const std::atomic<bool>* cancelled);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution() override;

  /// Executes the next step, or else binds the outputs and gives false. Call it in IEEE mode.
  bool advance() { return advance(Run::kNever) != Run::Progress::ended; }
  /// Takes steps until it ends, or the platform's clock has passed `pause_at`. True if it has
  /// ended.
  bool work_until(double pause_at);
  [[nodiscard]] const Run& run() const { return run_; }

 private:
  /// What the run has made for one of the bindings' outputs.
  struct Result {
    bool is_wanted = false;
    size_t capacity = 0;  // Of a buffer that has room to grow.
    Datum datum;
  };

  Run::Progress advance(double pause_at);
  Tensor provide(size_t output, const TensorView& wanted,
                 const std::optional<Run::SpentInput>& spent) override;
  void will_overwrite(const Node& scatter, const Operands& operands) override;
  [[nodiscard]] bool overlaps_other_binding(size_t index) const;
  Tensor reuse(const Run::SpentInput& spent, size_t output, const TensorView& wanted);
  void bind_outputs();

  std::shared_ptr<const Program> program_;
  PlaceholderBindings& bindings_;
  size_t first_output_;
  Trace* trace_;
  std::optional<double> step_start_;  // Of a traced step that has paused.
  uint64_t start_;                    // On the clock of the context's temporaries.
  Run run_;
  std::vector<Result> results_;
  CacheEdits cache_edits_;
};

}  // namespace twinfer::engine
