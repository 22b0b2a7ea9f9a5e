#include "engine/execute/inline_graph.h"

#include "engine/compile/pipeline.h"
#include "engine/core/time_limit.h"
#include "engine/memory/memory_limit.h"

namespace twinfer::engine {
namespace {

constexpr size_t kMostVariants = 8;

}  // namespace

InlineGraph::InlineGraph(std::shared_ptr<Runtime> runtime, SessionOptions options)
    : runtime_(std::move(runtime)),
      allocator_(with_memory_limit(runtime_->allocator(), options.memory_limit)),
      context_(std::move(options), runtime_->platform(), *allocator_, runtime_->weights()) {
  for (const auto& each : runtime_->backends().chain_from(context_.options.backend))
    backends_.push_back({each, each->set_up(context_)});
}

void InlineGraph::load(StoredModel model) {
  model.require_support();
  Graph& graph = model.graph;
  metadata_ = model.metadata;
  is_prepared_ = model.is_prepared;
  if (!context_.options.overridable_initializers) graph.signature.initializers.clear();
  if (!graph.signature.initializers.empty()) {
    graph.visit_graphs([&](const Graph& each) {
      for (const auto& value : each.values) {
        if (value->is_constant()) value->info.constant = context_.keep_weight(value->read());
        value->loader = nullptr;
      }
    });
    for (size_t i = 0; i < graph.initializers.size(); ++i) {
      graph.signature.initializers[i].initial = graph.initializers[i]->info.constant;
    }
    original_.emplace(graph.clone());
  }
  const std::shared_ptr<Program> program = compile(std::move(graph));
  signature_ = std::make_shared<const Signature>(program->graph().signature);
  if (context_.options.max_sequence_length > 0) reserve_for_longest_input(*program);
  program_ = program;
  if (context_.options.memory_limit > 0) allocator_->winograd_bytes = context_.winograd_bytes;
}

std::shared_ptr<Program> InlineGraph::compile(Graph graph) {
  const auto held = std::make_shared<Graph>(std::move(graph));
  optimize(*held, is_prepared_, backends_);
  return std::make_shared<Program>(held, backends_, context_);
}

void InlineGraph::reserve_for_longest_input(Program& program) const try {
  std::vector<Shape> shapes;
  for (const Placeholder& input : signature_->inputs) {
    if (!input.shape)
      fail(ErrorCode::invalid_argument, {"input ", Quoted{input.name}, " declares no shape"});
    Shape& shape = shapes.emplace_back();
    for (const auto& [size, name] : *input.shape) {
      const bool is_batch = shape.empty() && input.shape->size() > 1;
      shape.push_back(size.value_or(is_batch ? context_.options.max_batch_size
                                             : context_.options.max_sequence_length));
    }
  }
  program.reserve(shapes);
} catch (...) {
  rethrow_at(compose({"planning for a sequence of ", context_.options.max_sequence_length}));
}

std::shared_ptr<const Program> InlineGraph::program_for(const PlaceholderBindings& bindings) {
  if (bindings.signature() != signature_) {
    fail(ErrorCode::invalid_argument, {"these bindings belong to another session"});
  }
  std::vector<size_t> overridden;
  for (size_t i = 0; i < signature_->initializers.size(); ++i) {
    if (bindings.has(signature_->inputs.size() + i)) overridden.push_back(i);
  }
  if (overridden.empty()) return program_;

  const auto lock = context_.compiling.lock();
  const auto found = std::ranges::find(variants_, overridden, &Variant::overridden);
  if (found != variants_.end()) return found->program;
  const Deadline deadline(context_.platform, context_.options.time_limit_ms);
  const TimedScope timed(&deadline);
  Graph graph = original_->clone();
  for (const size_t index : overridden) {
    graph.inputs.emplace_back(graph.initializers[index])->info =
        graph.info_of(signature_->initializers[index]);
  }
  std::shared_ptr<const Program> program;
  context_.platform.with_ieee_mode([&] { program = compile(std::move(graph)); });
  if (variants_.size() == kMostVariants) variants_.erase(variants_.begin());
  variants_.push_back({overridden, program});
  return program;
}

RandomKey InlineGraph::next_random_key() {
  // An initializer that a run overrides may bring a random operator to life.
  if (!program_->is_random() && !original_) return {};
  // Asking the system for each run keeps the children of a fork from drawing alike.
  const std::optional<uint64_t>& seed = context_.options.seed;
  return {split_mix(0, seed ? *seed : context_.platform.entropy()), runs_++};
}

}  // namespace twinfer::engine
