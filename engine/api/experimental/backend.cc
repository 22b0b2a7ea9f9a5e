#include "engine/api/experimental/backend.h"
#include "engine/api/access.h"
#include "engine/backends/external/external_backend.h"

namespace twinfer::experimental {
namespace {

TensorDescription describe(const engine::Value& value) {
  TensorDescription description{value.name, value.info.type};
  if (!value.info.shape) return description;
  std::vector<Dimension>& dimensions = description.shape.emplace();
  for (const engine::Dim& dim : *value.info.shape) {
    dimensions.push_back({dim.is_constant() ? std::optional(dim.value()) : std::nullopt});
  }
  return description;
}

}  // namespace

std::string_view NodeView::name() const { return node_.name; }
std::string_view NodeView::op() const { return node_.op->name; }
int NodeView::opset() const { return node_.opset; }

std::vector<std::optional<TensorDescription>> NodeView::inputs() const {
  std::vector<std::optional<TensorDescription>> inputs(node_.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (node_.inputs[i]) inputs[i] = describe(*node_.inputs[i]);
  }
  return inputs;
}

std::vector<TensorDescription> NodeView::outputs() const {
  std::vector<TensorDescription> outputs;
  outputs.reserve(node_.outputs.size());
  for (const engine::Value* output : node_.outputs) outputs.push_back(describe(*output));
  return outputs;
}

std::optional<Tensor> NodeView::constant(std::size_t input) const {
  const engine::Value* value = node_.input(input);
  if (!value || !value->is_constant()) return std::nullopt;
  const engine::Tensor shared = value->read();
  return engine::ApiAccess::wrap(
      engine::converted(*std::make_shared<engine::Allocator>(), shared.view(), shared.type()));
}

std::int64_t NodeView::integer(std::string_view name, std::int64_t fallback) const {
  return node_.attributes.integer(name, fallback);
}

float NodeView::real(std::string_view name, float fallback) const {
  return node_.attributes.real(name, fallback);
}

std::string_view NodeView::text(std::string_view name, std::string_view fallback) const {
  return node_.attributes.text(name, fallback);
}

std::span<const std::int64_t> NodeView::integers(std::string_view name) const {
  return node_.attributes.integers(name);
}

void add_backend(const Runtime& runtime, std::shared_ptr<const Backend> backend) {
  if (!backend) engine::fail(ErrorCode::invalid_argument, {"the backend is null"});
  engine::ApiAccess::unwrap(runtime)->backends().add(
      engine::make_external_backend(std::move(backend)));
}

}  // namespace twinfer::experimental
