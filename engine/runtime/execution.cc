#include "engine/runtime/execution.h"

#include <utility>
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

bool overlap(const Tensor& a, const Tensor& b) {
  const auto start = [](const Tensor& tensor) {
    return reinterpret_cast<uintptr_t>(tensor.as<std::byte>());
  };
  return a && b && start(a) < start(b) + b.bytes().size() && start(b) < start(a) + a.bytes().size();
}

}  // namespace

Execution::Execution(std::shared_ptr<const Program> program, PlaceholderBindings& bindings,
                     std::span<const std::string> outputs, const RandomKey& random_key,
                     Trace* trace, const std::atomic<bool>* cancelled)
    : program_(std::move(program)),
      bindings_(bindings),
      first_output_(bindings.signature()->first_output()),
      trace_(trace),
      start_(program_->context().temporaries->now()),
      run_(*program_, random_key, cancelled, this),
      results_(bindings.signature()->outputs.size()) {
  const Signature& signature = *bindings.signature();
  // The program's inputs are the model's, and then the initializers that are overridden.
  for (size_t index = 0, input = 0; index < first_output_; ++index) {
    if (index < signature.inputs.size() || bindings.has(index))
      run_.feed(input++, bindings.datum(index));
  }
  for (const std::string& name : outputs)
    results_[signature.index_of_output(name) - first_output_].is_wanted = true;
  for (const auto& link : bindings.feedback())
    results_[link.output - first_output_].is_wanted = true;
  for (size_t i = 0; i < results_.size(); ++i) {
    results_[i].is_wanted |= outputs.empty();
    if (results_[i].is_wanted) run_.want(i);
  }
}

Execution::~Execution() {
  cache_edits_.undo();
  run_.release();
  program_->context().temporaries->trim(start_);
}

bool Execution::work_until(double pause_at) {
  const Platform& platform = program_->context().platform;
  while (advance(pause_at) != Run::Progress::ended) {
    if (pause_at < Run::kNever && platform.milliseconds() >= pause_at) return false;
  }
  return true;
}

Run::Progress Execution::advance(double pause_at) {
  const Platform& platform = program_->context().platform;
  if (trace_ && !step_start_) step_start_ = platform.milliseconds();
  const Run::Progress progress = run_.advance(pause_at);
  if (progress == Run::Progress::ended) bind_outputs();
  if (progress == Run::Progress::stepped && trace_) {
    const double start = *std::exchange(step_start_, std::nullopt);
    const double end = platform.milliseconds();
    const Stage& stage = run_.stage();
    trace_->record({stage.node->name, shown_name(*stage.node->op), stage.backend,
                    compose({run_.step_shape()}), platform.thread_id(), start, end - start});
  }
  return progress;
}

Tensor Execution::provide(size_t output, const TensorView& wanted,
                          const std::optional<Run::SpentInput>& spent) {
  if (!results_[output].is_wanted) return {};
  const size_t index = first_output_ + output;
  if (const auto& entry = bindings_.entry(index); entry.is_destination) {
    const bool fits = entry.datum.tensor.shape() == Shape(wanted.shape);
    return fits && !overlaps_other_binding(index) ? entry.datum.tensor : Tensor();
  }
  // Past the model's own inputs, the program's are not numbered as the bindings' are.
  if (spent && spent->index < bindings_.signature()->inputs.size() && wanted.size() > 0) {
    for (const auto& link : bindings_.feedback()) {
      if (link.output == index && link.input == spent->index) return reuse(*spent, output, wanted);
    }
  }
  return {program_->context().allocator, wanted.type, wanted.shape};
}

void Execution::will_overwrite(const Node& scatter, const Operands& operands) {
  // Only the caches that the run began with have to be restored.
  for (const auto& link : bindings_.feedback()) {
    if (bindings_.entry(link.input).datum.view().data == operands.output().data) {
      return cache_edits_.save(scatter, operands);
    }
  }
}

bool Execution::overlaps_other_binding(size_t index) const {
  for (size_t other = 0; other < first_output_ + results_.size(); ++other) {
    const auto& entry = bindings_.entry(other);
    if (other != index && (other < first_output_ || entry.is_destination) &&
        overlap(entry.datum.tensor, bindings_.entry(index).datum.tensor)) {
      return true;
    }
  }
  return false;
}

Tensor Execution::reuse(const Run::SpentInput& spent, size_t output, const TensorView& wanted) {
  const PlaceholderBindings::Entry& cache = bindings_.entry(spent.index);
  const TensorView before = cache.datum.view();
  const Buffer& buffer = cache.datum.tensor.buffer();
  const size_t bytes = byte_size(wanted.type, wanted.size());
  size_t& capacity = results_[output].capacity;
  // The input and the last run's output may hold it too. Anyone else must not see it change.
  const bool is_last_output =
      bindings_.entry(first_output_ + output).datum.tensor.buffer() == buffer;
  if (cache.capacity < bytes || buffer.use_count() > spent.references + (is_last_output ? 2 : 1)) {
    capacity = wanted.size() > before.size() ? bytes + bytes / 2 : bytes;
    return {program_->context().allocator.allocate(capacity), wanted.type, wanted.shape};
  }
  if (is(&spent.reader, "Concat")) {
    cache_edits_.spread(before, wanted,
                        resolve_axis(spent.reader.attributes.integer("axis"), wanted.shape.size()));
  }
  capacity = cache.capacity;
  return {buffer, wanted.type, wanted.shape};
}

void Execution::bind_outputs() {
  const Signature& signature = *bindings_.signature();
  Allocator& allocator = program_->context().allocator;
  for (size_t i = 0; i < results_.size(); ++i) {
    if (results_[i].is_wanted) results_[i].datum = run_.output(i);
  }
  run_.release();

  // First all that can fail.
  for (size_t i = 0; i < results_.size(); ++i) {
    const auto& entry = bindings_.entry(first_output_ + i);
    Datum& datum = results_[i].datum;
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
