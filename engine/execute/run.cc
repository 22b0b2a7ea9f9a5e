#include "engine/execute/run.h"

#include <utility>
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

/// The system would map such an output's pages anew in each run, which takes longer than writing
/// them. So it gets the memory of one that the caller has let go.
constexpr size_t kLargeOutput = size_t{1} << 20;

bool overlap(const Tensor& a, const Tensor& b) {
  const auto start = [](const Tensor& tensor) {
    return reinterpret_cast<uintptr_t>(tensor.as<std::byte>());
  };
  return a && b && start(a) < start(b) + b.bytes().size() && start(b) < start(a) + a.bytes().size();
}

}  // namespace

Run::Run(InlineGraph& graph, PlaceholderBindings& bindings, std::span<const std::string> outputs,
         const RandomKey& random_key, Trace* trace, const std::atomic<bool>* cancelled)
    : program_(graph.program_for(bindings)),
      bindings_(bindings),
      first_output_(bindings.signature()->first_output()),
      trace_(trace),
      start_(program_->context().temporaries->now()),
      executor_(*program_, random_key, cancelled, this),
      results_(bindings.signature()->outputs.size()) {
  const Signature& signature = *bindings.signature();
  // The program's inputs are the model's, and then the initializers that are overridden.
  for (size_t index = 0, input = 0; index < first_output_; ++index) {
    if (index >= signature.inputs.size() && !bindings.has(index)) continue;
    Datum datum =
        signature[index].is_optional ? bindings.entry(index).datum : bindings.datum(index);
    if (datum.sequence) datum.sequence = datum.sequence.detached(program_->context().allocator);
    executor_.feed(input++, datum);
  }
  for (const std::string& name : outputs)
    results_[signature.index_of_output(name) - first_output_].is_wanted = true;
  for (const auto& link : bindings.feedback())
    results_[link.output - first_output_].is_wanted = true;
  for (size_t i = 0; i < results_.size(); ++i) {
    results_[i].is_wanted |= outputs.empty();
    if (results_[i].is_wanted) executor_.want(i);
  }
}

Run::~Run() {
  cache_edits_.undo();
  executor_.release();
  program_->context().temporaries->trim(start_);
}

bool Run::work_until(double pause_at) {
  const Platform& platform = program_->context().platform;
  bool has_ended = false;
  platform.with_ieee_mode([&] {
    do {
      has_ended = advance(pause_at) == Executor::Progress::ended;
    } while (!has_ended && (pause_at == Executor::kNever || platform.milliseconds() < pause_at));
  });
  return has_ended;
}

void Run::finish(FunctionRef<void(const Executor&, double)> observe) {
  const Platform& platform = program_->context().platform;
  platform.with_ieee_mode([&] {
    for (double start = platform.milliseconds();
         advance(Executor::kNever) != Executor::Progress::ended; start = platform.milliseconds()) {
      observe(executor_, platform.milliseconds() - start);
    }
  });
}

Executor::Progress Run::advance(double pause_at) {
  const Platform& platform = program_->context().platform;
  if (trace_ && !step_start_) step_start_ = platform.milliseconds();
  const Executor::Progress progress = executor_.advance(pause_at);
  if (progress == Executor::Progress::ended) bind_outputs();
  if (progress == Executor::Progress::stepped && trace_) {
    const double start = *std::exchange(step_start_, std::nullopt);
    const double end = platform.milliseconds();
    const CompiledNode& compiled = executor_.compiled();
    trace_->record({compiled.node->name, shown_name(*compiled.node->op), compiled.backend,
                    compose({executor_.step_shape()}), platform.thread_id(), start, end - start});
  }
  return progress;
}

Tensor Run::provide(size_t output, const TensorView& wanted,
                    const std::optional<Executor::DeadInput>& dead) {
  if (!results_[output].is_wanted) return {};
  const size_t index = first_output_ + output;
  if (const auto& entry = bindings_.entry(index); entry.is_destination) {
    const bool fits = entry.datum.tensor.shape() == Shape(wanted.shape);
    return fits && !overlaps_other_binding(index) ? entry.datum.tensor : Tensor();
  }
  // Only the model's own inputs have the same index in the program and in the bindings.
  if (dead && dead->index < bindings_.signature()->inputs.size() && wanted.size() > 0) {
    for (const auto& link : bindings_.feedback()) {
      if (link.output == index && link.input == dead->index) return reuse(*dead, output, wanted);
    }
  }
  GraphContext& context = program_->context();
  const size_t bytes = byte_size(wanted.type, wanted.size());
  if (context.options.memory_limit > 0 || bytes < kLargeOutput)
    return {context.allocator, wanted.type, wanted.shape};
  if (std::byte* memory = allocate_output_ ? (*allocate_output_)(bytes) : nullptr)
    return {Buffer(memory, [](std::byte*) {}), wanted.type, wanted.shape};
  return {*context.temporaries, wanted.type, wanted.shape};
}

void Run::will_overwrite(const Node& scatter, const Operands& operands) {
  // Only the caches that the run began with have to be restored.
  for (const auto& link : bindings_.feedback()) {
    if (bindings_.entry(link.input).datum.view().data == operands.output().data) {
      return cache_edits_.save(scatter, operands);
    }
  }
}

bool Run::overlaps_other_binding(size_t index) const {
  for (size_t other = 0; other < first_output_ + results_.size(); ++other) {
    const auto& entry = bindings_.entry(other);
    if (other != index && (other < first_output_ || entry.is_destination) &&
        overlap(entry.datum.tensor, bindings_.entry(index).datum.tensor)) {
      return true;
    }
  }
  return false;
}

Tensor Run::reuse(const Executor::DeadInput& dead, size_t output, const TensorView& wanted) {
  const PlaceholderBindings::Entry& cache = bindings_.entry(dead.index);
  const TensorView before = cache.datum.view();
  const Buffer& buffer = cache.datum.tensor.buffer();
  const size_t bytes = byte_size(wanted.type, wanted.size());
  size_t& capacity = results_[output].capacity;
  // The buffer may be reused only if nothing holds it but this input, the last run's output and
  // this run. Any other holder would see it change.
  const bool is_last_output =
      bindings_.entry(first_output_ + output).datum.tensor.buffer() == buffer;
  if (cache.capacity < bytes || buffer.use_count() > dead.references + (is_last_output ? 2 : 1)) {
    capacity = wanted.size() > before.size() ? bytes + bytes / 2 : bytes;
    return {program_->context().allocator.allocate(capacity), wanted.type, wanted.shape};
  }
  if (is(&dead.reader, "Concat")) {
    cache_edits_.spread(before, wanted,
                        resolve_axis(dead.reader.attributes.integer("axis"), wanted.shape.size()));
  }
  capacity = cache.capacity;
  return {buffer, wanted.type, wanted.shape};
}

void Run::bind_outputs() {
  const Signature& signature = *bindings_.signature();
  Allocator& allocator = program_->context().allocator;
  for (size_t i = 0; i < results_.size(); ++i) {
    if (results_[i].is_wanted) results_[i].datum = executor_.output(i);
  }
  executor_.release();

  // Everything that can fail comes first, so that a failure leaves the bindings unchanged.
  for (size_t i = 0; i < results_.size(); ++i) {
    const auto& entry = bindings_.entry(first_output_ + i);
    Datum& datum = results_[i].datum;
    if (datum.sequence) datum.sequence = datum.sequence.detached(allocator);
    if (!datum) continue;
    if (entry.is_destination) datum.bring_to_host(allocator);
    if (entry.is_destination && datum.tensor.shape() != entry.datum.tensor.shape()) {
      fail(ErrorCode::invalid_input,
           {signature.describe(first_output_ + i), " has shape ", datum.tensor.shape(),
            ", but the tensor bound to it has ", entry.datum.tensor.shape()});
    }
    const bool is_written =
        entry.is_destination && datum.tensor.buffer() == entry.datum.tensor.buffer();
    // It may be an input, a constant or another output.
    if (datum.tensor.buffer().use_count() > 1 && !is_written && results_[i].capacity == 0) {
      datum = converted(allocator, datum.tensor.view(), datum.tensor.type());
    }
  }
  for (const auto& link : bindings_.feedback()) {
    signature[link.input].check(results_[link.output - first_output_].datum.view(),
                                "fed-back input");
  }

  cache_edits_.keep();
  for (size_t i = 0; i < results_.size(); ++i) {
    auto& entry = bindings_.entry(first_output_ + i);
    const Datum& datum = results_[i].datum;
    if (datum.tensor) canonicalize_nans(datum.tensor.view());
    if (!entry.is_destination) {
      entry.datum = datum;
    } else if (datum && datum.tensor.buffer() != entry.datum.tensor.buffer()) {
      convert(datum.tensor.view(), entry.datum.tensor.view());
    }
  }
  for (const auto& link : bindings_.feedback()) {
    const Result& result = results_[link.output - first_output_];
    bindings_.entry(link.input) = {result.datum, false, result.capacity};
  }
  results_.clear();
}

}  // namespace twinfer::engine
