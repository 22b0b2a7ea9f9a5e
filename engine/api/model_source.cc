#include "engine/api/model_source.h"
#include "engine/core/time_limit.h"
#include "engine/memory/memory_limit.h"

#include <cstring>
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/graph/unique_names.h"

namespace twinfer::engine {
namespace {

WeightSources::Supplied supply(const WeightDescriptor& weight, const SessionOptions& options) try {
  const size_t bytes = checked_argument_bytes(weight.type, weight.shape);
  if (weight.bytes && weight.bytes->size() != bytes) {
    fail(ErrorCode::invalid_argument,
         {"it takes ", bytes, " bytes, but has ", weight.bytes->size()});
  }
  if (!weight.bytes && !options.read_weight)
    fail(ErrorCode::invalid_argument, {"it has no bytes, and there is no reader"});
  return {weight.name, weight.type, ShapeView(weight.shape), [&](std::span<std::byte> into) {
            if (!weight.bytes) return options.read_weight(weight, into);
            std::memcpy(into.data(), weight.bytes->data(), into.size());
          }};
} catch (...) {
  rethrow_at(compose({"weight ", Quoted{weight.name}}));
}

std::string_view without_dot(std::string_view location) {
  return location.starts_with("./") ? location.substr(2) : location;
}

ByteSource open_external(const ModelSource& source, const SessionOptions& options,
                         const std::string& location) {
  for (const ExternalFile& file : options.external_files) {
    if (without_dot(file.location) == without_dot(location)) return {file.size, file.read};
  }
  if (source.bytes.open_beside) return source.bytes.open_beside(location);
  fail(ErrorCode::io,
       {"external data file ", Quoted{location}, " is missing: it was not given with the model"});
}

}  // namespace

ModelSource source_of(const twinfer::Runtime& runtime, const std::string& path) {
  return {ApiAccess::unwrap(runtime)->platform().open_file(path), &path};
}

ModelSource source_of(std::span<const std::byte> model) {
  return {{model.size(), [model](std::uint64_t offset, std::span<std::byte> into) {
             std::memcpy(into.data(), model.data() + offset, into.size());
           }}};
}

void with_model(const twinfer::Runtime& runtime, const ModelSource& source,
                const SessionOptions& options, FunctionRef<void(StoredModel&)> use,
                const std::shared_ptr<Allocator>& allocator) try {
  Runtime& owner = *ApiAccess::unwrap(runtime);
  WeightSources weights;
  for (const WeightDescriptor& weight : options.weights)
    weights.supplied.push_back(supply(weight, options));
  LoadBudget* budget = nullptr;  // Once the graph is read.
  UniqueNames opened;
  weights.open_external = [&](const std::string& location) {
    ByteSource file = open_external(source, options, location);
    if (budget && opened.reserve(location)) budget->add_stored_bytes(file.size);
    if (source.on_external) source.on_external(without_dot(location), file.size);
    return file;
  };
  const Deadline deadline(owner.platform(), options.time_limit_ms);
  owner.platform().with_ieee_mode([&] {
    const TimedScope timed(&deadline);
    StoredModel model = read_model(
        source.bytes, weights,
        allocator ? allocator : with_memory_limit(owner.allocator(), options.memory_limit));
    budget = &model.graph.budget();
    use(model);
    // A pass that tries to fold goes on after a failure, even this one.
    deadline.check();
  });
} catch (...) {
  rethrow_at(source.path ? compose({"file ", Quoted{*source.path}}) : "");
}

SessionOptions resolved(const twinfer::Runtime& runtime, SessionOptions options) {
  if (options.threads < 0 || options.threads > int{kMostThreads}) {
    fail(ErrorCode::invalid_argument,
         {"threads must be from 0 to ", kMostThreads, ", not ", options.threads});
  }
  if (options.max_sequence_length < 0 || options.max_batch_size < 1) {
    fail(ErrorCode::invalid_argument,
         {"the maximum sequence length must be at least 0, and the maximum batch size at least 1"});
  }
  if (options.time_limit_ms < 0) {
    fail(ErrorCode::invalid_argument, {"the time limit must be at least 0"});
  }
  const RuntimeState& state = ApiAccess::state_of(runtime);
  options.threads = static_cast<int>(
      state.runtime->platform().grant_threads(static_cast<size_t>(options.threads)));
  options.instruction_set =
      find_instruction_set(state.instruction_sets, options.instruction_set).name;
  if (options.reproducible) options.seed = options.seed.value_or(0);
  options.weights.clear();
  options.read_weight = nullptr;
  options.external_files.clear();
  return options;
}

Session load_session(const twinfer::Runtime& runtime, const ModelSource& source,
                     const SessionOptions& options) try {
  std::shared_ptr<InlineGraph> graph;
  const auto load = [&](bool winograd) {
    SessionOptions chosen = resolved(runtime, options);
    chosen.winograd = winograd;
    graph = std::make_shared<InlineGraph>(ApiAccess::unwrap(runtime), std::move(chosen));
    with_model(
        runtime, source, options, [&](StoredModel& model) { graph->load(std::move(model)); },
        graph->allocator());
  };
  try {
    load(options.winograd);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::limit_exceeded || !graph || !graph->allocator()->has_refused ||
        graph->context().winograd_bytes == 0)
      throw;
    // Only a trial can tell, as the layers after the one that failed are yet to be made.
    try {
      load(false);
    } catch (const Error&) {
      throw Error(error);
    }
    fail(error.code(), {error.what(), kFitsWithoutWinograd});
  }
  return ApiAccess::wrap(SessionState{graph});
} catch (...) {
  rethrow_at({});
}

}  // namespace twinfer::engine
