#include "engine/api/experimental/conformance.h"

#include "engine/api/access.h"
#include "engine/onnx/tensor_reader.h"
#include "engine/ops/catalog.h"

namespace twinfer::experimental {

Tensor load_tensor_file(const Runtime& runtime, const std::string& path) {
  const engine::Runtime& owner = *engine::ApiAccess::unwrap(runtime);
  const engine::ByteSource file = owner.platform().open_file(path);
  try {
    engine::MessageWalker walker(file);
    const engine::WeightSources weights{.open_external = file.open_beside};
    engine::Value value;
    engine::TensorReader(walker, weights, *owner.allocator()).read({0, file.size}, value);
    return engine::ApiAccess::wrap(value.read());
  } catch (...) {
    engine::rethrow_at(engine::compose({"file ", engine::Quoted{path}}));
  }
}

std::vector<std::string> operator_names() {
  std::vector<std::string> names{"Constant"};  // The reader has it.
  engine::for_each_onnx_operator([&](const engine::Operator& op) { names.emplace_back(op.name); });
  return names;
}

}  // namespace twinfer::experimental
