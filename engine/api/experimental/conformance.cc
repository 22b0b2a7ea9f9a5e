#include "engine/api/experimental/conformance.h"

#include "engine/api/access.h"
#include "engine/onnx/value_file.h"
#include "engine/ops/catalog.h"

namespace twinfer::experimental {

Tensor load_tensor_file(const Runtime& runtime, const std::string& path) {
  return load_value_file(runtime, path, {.type = ElementType::float32})->front();
}

std::optional<std::vector<Tensor>> load_value_file(const Runtime& runtime, const std::string& path,
                                                   const TensorDescription& description) {
  const engine::Runtime& owner = *engine::ApiAccess::unwrap(runtime);
  const engine::ByteSource file = owner.platform().open_file(path);
  try {
    engine::MessageWalker walker(file);
    const engine::WeightSources weights{.open_external = file.open_beside};
    const auto found =
        engine::read_value_file(engine::TensorReader(walker, weights, *owner.allocator()),
                                description.kind == ValueKind::sequence, description.is_optional);
    if (!found) return std::nullopt;
    std::vector<Tensor> tensors;
    for (const engine::Tensor& tensor : *found) tensors.push_back(engine::ApiAccess::wrap(tensor));
    return tensors;
  } catch (...) {
    engine::rethrow_at(engine::compose({"file ", engine::Quoted{path}}));
  }
}

std::vector<std::string> operator_names() {
  std::vector<std::string> names{"Constant"};  // The reader has it.
  engine::for_each_onnx_operator([&](const engine::Operator& op) {
    if (!op.name.starts_with("twinfer.")) names.emplace_back(op.name);
  });
  return names;
}

}  // namespace twinfer::experimental
