#include "engine/quantize/calibrate/calibrator.h"

#include "engine/execute/run.h"

#include <cmath>

#include "engine/quantize/choose/channel_groups.h"
#include "engine/quantize/rewrite/rewrite.h"

namespace twinfer::engine {
namespace {

constexpr size_t kMostKeptSamples = 128;
constexpr uint64_t kMostKeptBytes = uint64_t{64} << 20;

void require_finite(const Tensor& tensor, std::string_view name) {
  const TensorView view = tensor.view();
  for (size_t i = 0, size = is_floating(view.type) ? view.size() : 0; i < size; ++i) {
    const auto number = element_at<double>(view, i);
    if (std::isfinite(number)) continue;
    fail(ErrorCode::invalid_input,
         {"input ", Quoted{name}, " has ", std::isnan(number) ? "a NaN" : "an infinity",
          " at element ", i});
  }
}

uint64_t bytes_of(std::span<const Calibrator::Sample> samples) {
  uint64_t bytes = 0;
  for (const auto& [inputs, number] : samples) {
    for (const Tensor& input : inputs) bytes += input.bytes().size();
  }
  return bytes;
}

}  // namespace

Calibrator::Calibrator(std::shared_ptr<Runtime> runtime, SessionOptions options, Graph source)
    : runtime_(std::move(runtime)),
      options_(std::move(options)),
      model_(std::move(source)),
      axes_(quant::channel_axes(model_)),
      probe_([this](size_t id, std::span<const TensorView> inputs) {
        // The type of what a branch gives may not have been known.
        if (inputs[0].type != ElementType::float32) return;
        recorders_.try_emplace(id, axes_[id]).first->second.record(inputs[0]);
      }) {}

std::vector<Tensor> Calibrator::checked_inputs(
    std::span<const std::pair<std::string_view, Tensor>> inputs) const {
  const auto signature = std::make_shared<const Signature>(model_.graph.signature);
  PlaceholderBindings bindings(signature, runtime_->allocator());
  for (const auto& [name, tensor] : inputs) {
    const size_t index = signature->index_of(name);
    if (index >= signature->inputs.size())
      fail(ErrorCode::invalid_input, {Quoted{name}, " is an output, not an input"});
    if (bindings.has(index))
      fail(ErrorCode::invalid_input, {"input ", Quoted{name}, " is given twice"});
    bindings.set(index, tensor);
    require_finite(tensor, name);
  }
  std::vector<Tensor> copies;
  for (size_t i = 0; i < signature->inputs.size(); ++i) {
    const Tensor given = bindings.on_host(i);
    copies.push_back(
        Tensor::of<std::byte>(*runtime_->allocator(), given.type(), given.shape(), given.bytes()));
  }
  return copies;
}

void Calibrator::add_sample(std::span<const std::pair<std::string_view, Tensor>> inputs) {
  Sample sample{checked_inputs(inputs), sample_count_};
  if (!profiled_) profiled_ = load(quant::profiling_graph(model_, probe_));
  auto before = recorders_;
  try {
    run(*profiled_, sample);
    if (sample_count_ % stride_ == 0) keep(std::move(sample));
  } catch (...) {
    recorders_ = std::move(before);
    throw;
  }
  ++sample_count_;
}

void Calibrator::keep(Sample sample) {
  kept_.push_back(std::move(sample));
  while (kept_.size() > kMostKeptSamples ||
         (kept_.size() > 1 && bytes_of(kept_) > kMostKeptBytes)) {
    for (size_t i = 1; 2 * i < kept_.size(); ++i) kept_[i] = std::move(kept_[2 * i]);
    kept_.resize(ceil_div(kept_.size(), 2));
    stride_ *= 2;
  }
}

quant::Profile Calibrator::profile() const {
  if (sample_count_ == 0)
    fail(ErrorCode::invalid_argument, {"there are no samples, and a profile needs at least one"});
  quant::Profile profile{model_.hash, sample_count_};
  const auto& values = model_.graph.values;
  for (const auto& [id, recorder] : recorders_) {
    const Value* value =
        id < values.size() ? values[id].get() : model_.layers[id - values.size()].input();
    profile.values.emplace(value->name, recorder.statistics());
  }
  return profile;
}

uint64_t Calibrator::working_bytes() const {
  uint64_t weights = 0;
  for (size_t i = 0; i < model_.layers.size(); ++i)
    weights += model_.owners[i] == i ? model_.layers[i].size() : 0;
  return std::max(kMostKeptBytes, weights * sizeof(float) / 2);
}

std::unique_ptr<InlineGraph> Calibrator::load(Graph graph) const {
  auto loaded = std::make_unique<InlineGraph>(runtime_, options_);
  loaded->pack_only({0, kPackedBytes});
  loaded->load({std::move(graph)});
  return loaded;
}

PlaceholderBindings Calibrator::bind(const InlineGraph& graph, const Sample& sample,
                                     std::span<const Tensor> more) const {
  PlaceholderBindings bindings(graph.signature(), runtime_->allocator());
  for (size_t i = 0; i < sample.inputs.size(); ++i) bindings.set(i, sample.inputs[i]);
  for (size_t i = 0; i < more.size(); ++i) bindings.set(sample.inputs.size() + i, more[i]);
  return bindings;
}

std::vector<Tensor> Calibrator::run(InlineGraph& graph, const Sample& sample,
                                    std::span<const Tensor> more) const {
  const Signature& signature = *graph.signature();
  PlaceholderBindings bindings = bind(graph, sample, more);
  Run(graph, bindings, {}, {.occasion = sample.number}).finish();
  std::vector<Tensor> outputs;
  for (size_t i = signature.first_output(); i < signature.size(); ++i)
    outputs.push_back(bindings.on_host(i));
  return outputs;
}

}  // namespace twinfer::engine
