// Nothing that loads or runs a model refers to this file, so a program that does only that is
// linked without the quantizer.
#include "engine/api/quantization.h"

#include "engine/api/model_source.h"
#include "engine/quantize/quantize.h"

namespace twinfer {

struct engine::QuantizerState {
  twinfer::Runtime runtime;
  ModelHeader header;
  uint64_t source_bytes = 0;
  std::unique_ptr<Calibrator> calibrator;
};

namespace {

using engine::ApiAccess;
using engine::compose;
using engine::fail;
using engine::Quoted;

void in_ieee_mode(const engine::QuantizerState& state, engine::FunctionRef<void()> work) try {
  ApiAccess::unwrap(state.runtime)->platform().with_ieee_mode(work);
} catch (...) {
  engine::rethrow_at({});
}

Quantizer open(const Runtime& runtime, engine::ModelSource source, const SessionOptions& options) {
  const auto& owner = ApiAccess::unwrap(runtime);
  const SessionOptions running =
      engine::resolved(runtime, {.threads = options.threads,
                                 .reproducible = true,
                                 .instruction_set = options.instruction_set,
                                 .memory_limit = options.memory_limit,
                                 .time_limit_ms = options.time_limit_ms});
  std::map<std::string, uint64_t> external_sizes;
  source.on_external = [&](std::string_view location, uint64_t size) {
    external_sizes.emplace(location, size);
  };
  std::shared_ptr<engine::QuantizerState> state;
  with_model(runtime, source, options, [&](engine::StoredModel& model) {
    model.require_support();
    if (model.is_prepared) {
      fail(ErrorCode::invalid_argument,
           {"a prepared model cannot be quantized; quantize its source, and prepare the result"});
    }
    state = std::make_shared<engine::QuantizerState>(engine::QuantizerState{
        runtime, engine::read_header(source.bytes), source.bytes.size,
        std::make_unique<engine::Calibrator>(owner, running, std::move(model.graph))});
  });
  for (const auto& [location, size] : external_sizes) state->source_bytes += size;
  return ApiAccess::wrap(state);
}

/// Null if none is given.
const engine::quant::Profile* find_profile(const std::vector<Profile>& profiles,
                                           const std::string& hash) {
  if (profiles.empty()) return nullptr;
  const auto found = std::ranges::find(profiles, hash, &Profile::model_hash);
  if (found != profiles.end()) return &ApiAccess::unwrap(*found);
  fail(ErrorCode::invalid_argument,
       {profiles.size() > 1 ? "every" : "the",
        " profile is of another model: ", profiles.size() > 1 ? "the first" : "it",
        " has the hash ", profiles[0].model_hash(), ", and this model has ", hash});
}

QuantizedModel quantize_model(const engine::QuantizerState& state, const QuantizeOptions& options,
                              bool reports) {
  QuantizedModel result;
  in_ieee_mode(state, [&] {
    const engine::QuantizingJob job{
        {options.mode, options.schema, options.calibration, options.block_size,
         options.float_operators, options.float_nodes, options.widen},
        find_profile(options.profiles, state.calibrator->model().hash),
        options.min_snr_db,
        options.allow_poor,
        reports,
        options.progress};
    result = engine::quantize(*state.calibrator, state.header, job);
  });
  result.report.source_bytes = state.source_bytes;
  return result;
}

}  // namespace

Profile Profile::parse(std::string_view text) try {
  return ApiAccess::wrap(
      std::make_shared<const engine::quant::Profile>(engine::quant::parse_profile(text)));
} catch (...) {
  engine::rethrow_at({});
}

std::string Profile::text() const { return to_text(ApiAccess::unwrap(*this)); }
const std::string& Profile::model_hash() const { return ApiAccess::unwrap(*this).model_hash; }
std::uint64_t Profile::sample_count() const { return ApiAccess::unwrap(*this).samples; }

Quantizer Quantizer::from_file(const Runtime& runtime, const std::string& path,
                               const SessionOptions& options) {
  return open(runtime, engine::source_of(runtime, path), options);
}

Quantizer Quantizer::from_bytes(const Runtime& runtime, std::span<const std::byte> model,
                                const SessionOptions& options) {
  return open(runtime, engine::source_of(model), options);
}

Quantizer experimental::quantizer_streaming(const Runtime& runtime, const ByteSource& model,
                                            const SessionOptions& options) {
  return open(runtime, {model}, options);
}

std::vector<TensorDescription> Quantizer::inputs() const {
  std::vector<TensorDescription> inputs;
  for (const auto& input : ApiAccess::unwrap(*this).calibrator->model().graph.signature.inputs)
    inputs.push_back(describe(input));
  return inputs;
}

const std::string& Quantizer::model_hash() const {
  return ApiAccess::unwrap(*this).calibrator->model().hash;
}

void Quantizer::add_sample(const Sample& sample) {
  const engine::QuantizerState& state = ApiAccess::unwrap(*this);
  try {
    std::vector<std::pair<std::string_view, engine::Tensor>> inputs;
    inputs.reserve(sample.inputs.size());
    for (const auto& [name, tensor] : sample.inputs)
      inputs.emplace_back(name, ApiAccess::unwrap(tensor));
    in_ieee_mode(state, [&] { state.calibrator->add_sample(inputs); });
  } catch (...) {
    engine::rethrow_at(sample.name.empty()
                           ? compose({"sample ", state.calibrator->sample_count() + 1})
                           : compose({"sample ", Quoted{sample.name}}));
  }
}

Profile Quantizer::profile() const {
  const engine::QuantizerState& state = ApiAccess::unwrap(*this);
  const auto profile = std::make_shared<engine::quant::Profile>();
  in_ieee_mode(state, [&] { *profile = state.calibrator->profile(); });
  return ApiAccess::wrap(profile);
}

QuantizedModel Quantizer::quantize(const QuantizeOptions& options) const {
  return quantize_model(ApiAccess::unwrap(*this), options, true);
}

Session Quantizer::load(const QuantizeOptions& options,
                        const SessionOptions& session_options) const {
  const engine::QuantizerState& state = ApiAccess::unwrap(*this);
  SessionOptions without_weights = session_options;
  without_weights.weights.clear();
  return state.runtime.load_bytes(quantize_model(state, options, false).bytes, without_weights);
}

}  // namespace twinfer
