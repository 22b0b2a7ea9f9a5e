#pragma once

#include "engine/compile/program.h"
#include "engine/core/locks.h"
#include "engine/execute/runtime.h"
#include "engine/graph/bindings.h"
#include "engine/onnx/model_reader.h"

namespace twinfer::engine {

/// A loaded model that runs on its caller's thread. Several threads may run it at once.
class InlineGraph {
 public:
  /// Sets up the backends. Throws if the options ask for what they lack.
  InlineGraph(std::shared_ptr<Runtime> runtime, SessionOptions options);
  /// It keeps to the options' memory limit.
  [[nodiscard]] const std::shared_ptr<Allocator>& allocator() const { return allocator_; }
  /// Before `load`.
  void pack_only(const PackingWindow& window) { context_.packing = window; }
  /// Call it once, in IEEE mode.
  void load(StoredModel model);

  [[nodiscard]] const std::shared_ptr<Runtime>& runtime() const { return runtime_; }
  [[nodiscard]] const std::shared_ptr<const Signature>& signature() const { return signature_; }
  [[nodiscard]] const ModelMetadata& metadata() const { return *metadata_; }
  [[nodiscard]] const GraphContext& context() const { return context_; }
  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] std::string_view backend() const { return backends_[0].backend->name(); }

  /// The program for the initializers that these bindings override. Throws if they are another
  /// graph's.
  std::shared_ptr<const Program> program_for(const PlaceholderBindings& bindings);

  /// The key of the next run's random numbers. Each call counts as a run.
  RandomKey next_random_key();

 private:
  struct Variant {
    std::vector<size_t> overridden;
    std::shared_ptr<const Program> program;
  };

  std::shared_ptr<Program> compile(Graph graph);
  void reserve_for_longest_input(Program& program) const;

  std::shared_ptr<Runtime> runtime_;
  std::shared_ptr<Allocator> allocator_;
  GraphContext context_;
  std::vector<ActiveBackend> backends_;
  std::shared_ptr<const ModelMetadata> metadata_;
  bool is_prepared_ = false;
  std::atomic<size_t> runs_ = 0;
  std::shared_ptr<const Signature> signature_;
  std::shared_ptr<const Program> program_;

  /// Overridable initializers are folded and packed like any constant. The graph from before the
  /// passes is kept, to compile again with those that a run does override.
  std::optional<Graph> original_;
  std::vector<Variant> variants_;
};

}  // namespace twinfer::engine
