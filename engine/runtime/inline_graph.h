#pragma once

#include "engine/runtime/run.h"
#include "engine/runtime/runtime.h"

namespace twinfer::engine {

/// A loaded model that runs on its caller's thread. Several threads may run it at once.
class InlineGraph {
 public:
  /// Sees each step just after it ran.
  using Observer = FunctionRef<void(const Run& run, double milliseconds)>;
  /// Gives a graph whose large constants may still be in their source.
  using Reader = FunctionRef<Graph()>;

  InlineGraph(std::shared_ptr<Runtime> runtime, const GraphConfig& config,
              std::string_view backend);
  void load(Reader read);

  [[nodiscard]] const std::shared_ptr<const Signature>& signature() const { return signature_; }
  [[nodiscard]] const GraphContext& context() const { return context_; }
  [[nodiscard]] std::string_view backend() const { return backends_[0]->name(); }

  /// Binds the outputs of these names, or all for no names. A failure leaves `bindings` as it was.
  void run(PlaceholderBindings& bindings, std::span<const std::string> outputs,
           const Observer* observer = nullptr);

 private:
  std::shared_ptr<Runtime> runtime_;
  std::span<const std::unique_ptr<Backend>> backends_;
  GraphContext context_;
  std::shared_ptr<const Signature> signature_;
  std::unique_ptr<const Program> program_;
  std::unique_ptr<PlanCache> plans_;
};

}  // namespace twinfer::engine
