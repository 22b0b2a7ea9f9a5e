// Runtime's constructor is in targets/platform/, which knows the machine.
#include "engine/api/experimental/hosting.h"
#include "engine/api/model_source.h"
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/reference/reference_backend.h"
#include "engine/compile/pipeline.h"
#include "engine/core/strings.h"

namespace twinfer {
namespace {

using engine::ApiAccess;
using engine::fail;
using engine::ModelSource;
using engine::source_of;

std::vector<UnsupportedNode> check(const Runtime& runtime, const ModelSource& source,
                                   const SessionOptions& options) {
  std::vector<UnsupportedNode> nodes;
  const SessionOptions limits{.memory_limit = options.memory_limit,
                              .time_limit_ms = options.time_limit_ms};
  with_model(runtime, source, limits, [&](engine::StoredModel& model) {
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

engine::RuntimeState::RuntimeState(std::unique_ptr<Platform> platform,
                                   std::vector<const InstructionSet*> sets)
    : instruction_sets(std::move(sets)),
      runtime(std::make_shared<Runtime>(
          std::move(platform), BackendRegistry::Backends{make_cpu_backend(instruction_sets),
                                                         make_reference_backend()})) {}

std::vector<std::string> Runtime::instruction_sets() const {
  std::vector<std::string> names;
  for (const auto* set : ApiAccess::state_of(*this).instruction_sets) names.emplace_back(set->name);
  return names;
}

std::vector<std::string> Runtime::backends() const {
  return ApiAccess::unwrap(*this)->backends().names();
}

HostManager Runtime::host_manager(std::string_view backend) const {
  engine::RuntimeState& state = ApiAccess::state_of(*this);
  return ApiAccess::wrap(state.host_managers.find_or_make(state.runtime, backend));
}

Tensor Runtime::create_tensor(ElementType type, std::span<const std::int64_t> shape) const {
  engine::checked_argument_bytes(type, shape);
  return ApiAccess::wrap(engine::zeros(*ApiAccess::unwrap(*this)->allocator(), type, shape));
}

Tensor Runtime::create_strings(std::span<const std::int64_t> shape,
                               std::span<const std::string_view> strings) const {
  const size_t count = engine::checked_argument_bytes(ElementType::uint8, shape);
  if (strings.size() != count)
    fail(ErrorCode::invalid_argument,
         {"shape ", shape, " takes ", count, " strings, not ", strings.size()});
  return ApiAccess::wrap(engine::make_strings(*ApiAccess::unwrap(*this)->allocator(), shape,
                                              [&](size_t i) { return strings[i]; }));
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
  return engine::load_session(*this, source_of(*this, path), options);
}

Session Runtime::load_bytes(std::span<const std::byte> model, const SessionOptions& options) const {
  return engine::load_session(*this, source_of(model), options);
}

Session experimental::load_streaming(const Runtime& runtime, const ByteSource& model,
                                     const SessionOptions& options) {
  return engine::load_session(runtime, {model}, options);
}

engine::ByteSource experimental::open_file(const Runtime& runtime, const std::string& path) {
  return source_of(runtime, path).bytes;
}

std::vector<UnsupportedNode> Runtime::check_file(const std::string& path,
                                                 const SessionOptions& options) const {
  return check(*this, source_of(*this, path), options);
}

std::vector<UnsupportedNode> Runtime::check_bytes(std::span<const std::byte> model,
                                                  const SessionOptions& options) const {
  return check(*this, source_of(model), options);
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
