// Runtime's constructor is in targets/platform/, which knows the machine.
#include "engine/api/twinfer.h"

#include <cstring>

#include "engine/api/access.h"
#include "engine/core/fingerprint.h"

namespace twinfer {
namespace {

using engine::ApiAccess;

std::vector<TensorDescription> describe(const std::vector<engine::Placeholder>& placeholders) {
  std::vector<TensorDescription> descriptions;
  for (const auto& [name, type, shape] : placeholders) {
    descriptions.push_back({name, type});
    if (!shape) continue;
    std::vector<Dimension>& dimensions = descriptions.back().shape.emplace();
    for (const auto& dimension : *shape) dimensions.push_back({dimension.size, dimension.name});
  }
  return descriptions;
}

}  // namespace

ElementType Tensor::type() const { return ApiAccess::unwrap(*this).type(); }
std::span<const std::int64_t> Tensor::shape() const { return ApiAccess::unwrap(*this).shape(); }
std::span<std::byte> Tensor::bytes() { return ApiAccess::unwrap(*this).bytes(); }
std::span<const std::byte> Tensor::bytes() const { return ApiAccess::unwrap(*this).bytes(); }

std::string fingerprint(const Tensor& tensor) {
  return engine::fingerprint({&ApiAccess::unwrap(tensor), 1});
}

Bindings::Bindings() = default;
Bindings::Bindings(Bindings&&) noexcept = default;
Bindings& Bindings::operator=(Bindings&&) noexcept = default;
Bindings::~Bindings() = default;

void Bindings::set(std::string_view name, const Tensor& tensor) {
  ApiAccess::unwrap(*this).set_input(name, ApiAccess::unwrap(tensor));
}

Tensor Bindings::get(std::string_view name) const {
  return ApiAccess::wrap(ApiAccess::unwrap(*this).get(name));
}

std::vector<TensorDescription> Session::inputs() const {
  return describe(ApiAccess::unwrap(*this).signature()->inputs);
}

std::vector<TensorDescription> Session::outputs() const {
  return describe(ApiAccess::unwrap(*this).signature()->outputs);
}

Arithmetic Session::arithmetic() const { return ApiAccess::unwrap(*this).context().arithmetic; }

std::string_view Session::instruction_set() const {
  return ApiAccess::unwrap(*this).context().config.instruction_set;
}

std::string_view Session::backend() const { return ApiAccess::unwrap(*this).backend(); }

int Session::threads() const {
  return static_cast<int>(ApiAccess::unwrap(*this).context().config.threads);
}

Bindings Session::create_bindings() const {
  return ApiAccess::create_bindings(ApiAccess::unwrap(*this));
}

void Session::run(Bindings& bindings, const RunOptions& options) const try {
  ApiAccess::unwrap(*this).run(ApiAccess::unwrap(bindings), options.outputs);
} catch (...) {
  engine::rethrow_at({});
}

std::vector<std::string> Runtime::instruction_sets() const {
  std::vector<std::string> names;
  for (const auto* set : ApiAccess::unwrap(*this)->instruction_sets())
    names.emplace_back(set->name);
  return names;
}

Tensor Runtime::create_tensor(ElementType type, std::span<const std::int64_t> shape) const {
  if (byte_size(type, 1) == 0) {
    engine::fail(ErrorCode::invalid_argument,
                 {"there is no element type ", static_cast<int>(type)});
  }
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
    engine::fail(ErrorCode::invalid_argument, {"shape ", shape, " has a negative dimension"});
  }
  const engine::Tensor tensor(*ApiAccess::unwrap(*this)->allocator(), type, shape);
  std::memset(tensor.bytes().data(), 0, tensor.bytes().size());
  return ApiAccess::wrap(tensor);
}

Session Runtime::load_file(const std::string& path, const SessionOptions& options) const {
  return ApiAccess::load(*this, ApiAccess::unwrap(*this)->platform().open_file(path), options,
                         engine::compose({"file ", engine::Quoted{path}}));
}

Session Runtime::load_bytes(std::span<const std::byte> model, const SessionOptions& options) const {
  const auto read = [&](std::uint64_t offset, std::span<std::byte> into) {
    std::memcpy(into.data(), model.data() + offset, into.size());
  };
  return ApiAccess::load(*this, {model.size(), read}, options);
}

}  // namespace twinfer
