// Runtime's constructor is in targets/platform/, which knows the machine.
#include <cstring>

#include "engine/api/access.h"
#include "engine/api/experimental/streaming.h"
#include "engine/runtime/loading.h"

namespace twinfer {
namespace {

using engine::ApiAccess;
using engine::fail;
using engine::Quoted;

/// A model's bytes, and its path if it has one.
struct ModelSource {
  engine::ByteSource bytes;
  const std::string* path = nullptr;
  experimental::OpenExternal open_external;
};

ModelSource source_of(const Runtime& runtime, const std::string& path) {
  return {ApiAccess::unwrap(runtime)->platform().open_file(path), &path};
}

ModelSource source_of(std::span<const std::byte> model) {
  return {{model.size(), [model](std::uint64_t offset, std::span<std::byte> into) {
             std::memcpy(into.data(), model.data() + offset, into.size());
           }}};
}

engine::WeightSources::Supplied supply(const WeightDescriptor& weight,
                                       const SessionOptions& options) try {
  const size_t bytes = engine::checked_argument_bytes(weight.type, weight.shape);
  if (weight.bytes && weight.bytes->size() != bytes) {
    fail(ErrorCode::invalid_argument,
         {"it takes ", bytes, " bytes, but has ", weight.bytes->size()});
  }
  if (!weight.bytes && !options.read_weight)
    fail(ErrorCode::invalid_argument, {"it has no bytes, and there is no reader"});
  return {weight.name, weight.type, engine::ShapeView(weight.shape),
          [&](std::span<std::byte> into) {
            if (!weight.bytes) return options.read_weight(weight, into);
            std::memcpy(into.data(), weight.bytes->data(), into.size());
          }};
} catch (...) {
  engine::rethrow_at(engine::compose({"weight ", Quoted{weight.name}}));
}

std::string_view without_dot(std::string_view location) {
  return location.starts_with("./") ? location.substr(2) : location;
}

/// Reads a model, and hands it to `use` while its weights can still be read.
void with_model(const Runtime& runtime, const ModelSource& source, const SessionOptions& options,
                engine::FunctionRef<void(engine::StoredModel&)> use) try {
  engine::Runtime& owner = *ApiAccess::unwrap(runtime);
  engine::WeightSources weights;
  for (const WeightDescriptor& weight : options.weights)
    weights.supplied.push_back(supply(weight, options));
  weights.open_external = [&](const std::string& location) -> engine::ByteSource {
    for (const ExternalFile& file : options.external_files) {
      if (without_dot(file.location) == without_dot(location)) return {file.size, file.read};
    }
    if (source.open_external) {
      const ExternalFile file = source.open_external(location);
      return {file.size, file.read};
    }
    if (source.path) return owner.platform().open_beside(*source.path, location);
    fail(ErrorCode::io,
         {"external data file ", Quoted{location}, " is missing: it was not given with the model"});
  };
  owner.platform().with_ieee_mode([&] {
    engine::StoredModel model = engine::read_model(source.bytes, weights, owner.allocator());
    use(model);
  });
} catch (...) {
  engine::rethrow_at(source.path ? engine::compose({"file ", Quoted{*source.path}}) : "");
}

engine::GraphConfig config_of(const SessionOptions& options, const engine::Platform& platform) {
  if (options.threads < 0 || options.threads > int{engine::kMostThreads}) {
    fail(ErrorCode::invalid_argument,
         {"threads must be from 0 to ", engine::kMostThreads, ", not ", options.threads});
  }
  if (options.max_sequence_length < 0 || options.max_batch_size < 1) {
    fail(ErrorCode::invalid_argument,
         {"the maximum sequence length must be at least 0, and the maximum batch size at least 1"});
  }
  return {.threads = platform.grant_threads(static_cast<size_t>(options.threads)),
          .reproducible = options.reproducible,
          .instruction_set = options.instruction_set,
          .planner = options.planner,
          .share_scratch = options.share_scratch,
          .share_tensors = options.share_tensors,
          .share_weights = options.share_weights,
          .overridable_initializers = options.overridable_initializers,
          .max_sequence_length = options.max_sequence_length,
          .max_batch_size = options.max_batch_size};
}

Session load(const Runtime& runtime, const ModelSource& source, const SessionOptions& options) try {
  const auto& owner = ApiAccess::unwrap(runtime);
  const auto graph = std::make_shared<engine::InlineGraph>(
      owner, config_of(options, owner->platform()), options.backend);
  with_model(runtime, source, options,
             [&](engine::StoredModel& model) { graph->load(std::move(model)); });
  return ApiAccess::wrap(engine::SessionState{graph});
} catch (...) {
  engine::rethrow_at({});
}

std::vector<UnsupportedNode> check(const Runtime& runtime, const ModelSource& source) {
  std::vector<UnsupportedNode> nodes;
  with_model(runtime, source, {}, [&](engine::StoredModel& model) {
    for (const auto& [name, op, reason] : engine::find_unsupported(std::move(model)))
      nodes.push_back({name, op, reason});
  });
  return nodes;
}

std::vector<std::byte> prepare(const Runtime& runtime, const ModelSource& source,
                               const SessionOptions& options) {
  std::vector<std::byte> file;
  with_model(runtime, source, options,
             [&](engine::StoredModel& model) { file = engine::prepare(std::move(model)); });
  return file;
}

}  // namespace

std::vector<std::string> Runtime::instruction_sets() const {
  std::vector<std::string> names;
  for (const auto* set : ApiAccess::unwrap(*this)->instruction_sets())
    names.emplace_back(set->name);
  return names;
}

std::vector<std::string> Runtime::backends() const {
  return ApiAccess::unwrap(*this)->backends().names();
}

HostManager Runtime::host_manager(std::string_view backend) const {
  return ApiAccess::wrap(ApiAccess::unwrap(*this)->host_manager(backend));
}

Tensor Runtime::create_tensor(ElementType type, std::span<const std::int64_t> shape) const {
  engine::checked_argument_bytes(type, shape);
  return ApiAccess::wrap(engine::zeros(*ApiAccess::unwrap(*this)->allocator(), type, shape));
}

Tensor Runtime::borrow_tensor(ElementType type, std::span<const std::int64_t> shape,
                              std::span<std::byte> bytes) const {
  const size_t size = engine::checked_argument_bytes(type, shape);
  if (bytes.size() != size) {
    fail(ErrorCode::invalid_argument,
         {"a tensor of ", type, " ", shape, " takes ", size, " bytes, not ", bytes.size()});
  }
  if (size == 0) return create_tensor(type, shape);
  if (!bytes.data() || reinterpret_cast<uintptr_t>(bytes.data()) % engine::width_of(type) != 0) {
    fail(ErrorCode::invalid_argument,
         {"the memory of a ", type, " tensor must be aligned to its elements"});
  }
  return ApiAccess::wrap(
      engine::Tensor(engine::Buffer(bytes.data(), [](std::byte*) {}), type, shape));
}

std::size_t Runtime::allocated_bytes() const {
  return ApiAccess::unwrap(*this)->allocator()->live_bytes();
}
std::size_t Runtime::allocation_count() const {
  return ApiAccess::unwrap(*this)->allocator()->allocations();
}

Session Runtime::load_file(const std::string& path, const SessionOptions& options) const {
  return load(*this, source_of(*this, path), options);
}

Session Runtime::load_bytes(std::span<const std::byte> model, const SessionOptions& options) const {
  return load(*this, source_of(model), options);
}

Session experimental::load_streaming(const Runtime& runtime, std::uint64_t size,
                                     const ReadBytes& read, const SessionOptions& options,
                                     const OpenExternal& open_external) {
  return load(runtime, {{size, read}, nullptr, open_external}, options);
}

std::vector<UnsupportedNode> Runtime::check_file(const std::string& path) const {
  return check(*this, source_of(*this, path));
}

std::vector<UnsupportedNode> Runtime::check_bytes(std::span<const std::byte> model) const {
  return check(*this, source_of(model));
}

std::vector<std::byte> Runtime::prepare_file(const std::string& path,
                                             const SessionOptions& options) const {
  return prepare(*this, source_of(*this, path), options);
}

std::vector<std::byte> Runtime::prepare_bytes(std::span<const std::byte> model,
                                              const SessionOptions& options) const {
  return prepare(*this, source_of(model), options);
}

}  // namespace twinfer
