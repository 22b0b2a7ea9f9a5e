#include "engine/runtime/execution.h"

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
                     std::span<const std::string> outputs, Trace* trace,
                     const std::atomic<bool>* cancelled)
    : program_(std::move(program)),
      bindings_(bindings),
      first_output_(bindings.signature()->first_output()),
      trace_(trace),
      start_(program_->context().temporaries->now()),
      run_(*program_, cancelled, this),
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
  for (const CacheGrowth& growth : growths_) growth.undo();
  run_.release();
  program_->context().temporaries->trim(start_);
}

bool Execution::advance() {
  const Platform& platform = program_->context().platform;
  const double start = trace_ ? platform.milliseconds() : 0;
  if (!run_.advance()) {
    bind_outputs();
    return false;
  }
  if (trace_) {
    const double end = platform.milliseconds();
    const Stage& stage = run_.stage();
    trace_->record({stage.node->name, shown_name(*stage.node->op), stage.backend,
                    compose({run_.step_shape()}), platform.thread_id(), start, end - start});
  }
  return true;
}

Tensor Execution::provide(const Step& step, const Value& output, const TensorView& wanted,
                          std::span<const TensorView> inputs) {
  const Graph& graph = program_->graph();
  const auto position =
      static_cast<size_t>(std::ranges::find(graph.outputs, &output) - graph.outputs.begin());
  if (position == results_.size() || !results_[position].is_wanted) return {};
  const size_t index = first_output_ + position;
  if (const auto& entry = bindings_.entry(index); entry.is_destination) {
    const bool fits = entry.datum.tensor.shape() == Shape(wanted.shape);
    return fits && !overlaps_other_binding(index) ? entry.datum.tensor : Tensor();
  }
  for (const auto& link : bindings_.feedback()) {
    if (step.may_grow_input && link.output == index && link.input < graph.signature.inputs.size() &&
        graph.inputs[link.input] == step.stage->node->inputs[0] && wanted.size() > 0) {
      return grow(*step.stage->node, link.input, results_[position], inputs[0], wanted);
    }
  }
  return {program_->context().allocator, wanted.type, wanted.shape};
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

Tensor Execution::grow(const Node& concat, size_t input, Result& result, const TensorView& before,
                       const TensorView& after) {
  const PlaceholderBindings::Entry& cache = bindings_.entry(input);
  const Buffer& buffer = cache.datum.tensor.buffer();
  const size_t bytes = byte_size(after.type, after.size());
  // The input, the last run's output and this run's slot. Anyone else must not see it change.
  const size_t output = first_output_ + static_cast<size_t>(&result - results_.data());
  const long owners = bindings_.entry(output).datum.tensor.buffer() == buffer ? 3 : 2;
  if (cache.capacity < bytes || buffer.use_count() > owners) {
    result.capacity = bytes + bytes / 2;
    return {program_->context().allocator.allocate(result.capacity), after.type, after.shape};
  }
  const size_t axis = resolve_axis(concat.attributes.integer("axis"), after.shape.size());
  growths_.emplace_back(before, after, element_count(after.shape.first(axis))).spread();
  result.capacity = cache.capacity;
  return {buffer, after.type, after.shape};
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

  growths_.clear();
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
