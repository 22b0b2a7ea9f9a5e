#include "tests/engine/support/toy_backend.h"

#include <algorithm>

namespace twinfer::test {
namespace {

using namespace experimental;

struct ToyTensor final : BackendTensor {
  ToyTensor(ToyState& counters, std::shared_ptr<std::vector<float>> shared, size_t from,
            size_t count)
      : state(counters),
        memory(std::move(shared)),
        elements(std::span(*memory).subspan(from, count)) {}

  void write(std::span<const std::byte> bytes) override {
    ++state.uploads;
    std::ranges::copy(bytes, std::as_writable_bytes(elements).begin());
  }
  void read(std::span<std::byte> into) const override {
    ++state.downloads;
    std::ranges::copy(std::as_bytes(elements), into.begin());
  }

  ToyState& state;
  std::shared_ptr<std::vector<float>> memory;
  std::span<float> elements;
};

std::span<float> elements_of(const Operand& operand) {
  return static_cast<ToyTensor*>(operand.tensor)->elements;
}

class ToyContext final : public BackendContext {
 public:
  explicit ToyContext(ToyState& state) : state_(state) { ++state_.contexts; }
  ~ToyContext() override { --state_.contexts; }

  [[nodiscard]] std::optional<std::string> validate(const NodeView& node) const override {
    if (node.op() != "Neg" && node.op() != "Mul") return "it has only Neg and Mul";
    if (node.outputs()[0].type != ElementType::float32) return "it has only float32";
    const auto factor = node.constant(1);
    if (node.op() == "Mul" && (!factor || !factor->shape().empty()))
      return "the factor must be one constant";
    return std::nullopt;
  }

  Function configure(const NodeView& /*node*/) override {
    return [this](std::span<const Operand> inputs, std::span<const Operand> outputs) {
      state_.on_run(elements_of(inputs[0])[0]);
      const float factor = inputs.size() > 1 ? elements_of(inputs[1])[0] : -1;
      std::ranges::transform(elements_of(inputs[0]), elements_of(outputs[0]).begin(),
                             [&](float x) { return x * factor; });
    };
  }

  std::shared_ptr<BackendTensor> create_tensor(ElementType /*type*/,
                                               std::span<const int64_t> shape) override {
    size_t count = 1;
    for (const int64_t size : shape) count *= static_cast<size_t>(size);
    return std::make_shared<ToyTensor>(state_, std::make_shared<std::vector<float>>(count), 0,
                                       count);
  }

  std::shared_ptr<BackendTensor> create_sub_tensor(const std::shared_ptr<BackendTensor>& parent,
                                                   size_t offset_bytes,
                                                   size_t size_bytes) override {
    ++state_.sub_tensors;
    const auto& whole = static_cast<ToyTensor&>(*parent);
    const auto start = static_cast<size_t>(whole.elements.data() - whole.memory->data());
    return std::make_shared<ToyTensor>(state_, whole.memory, start + offset_bytes / 4,
                                       size_bytes / 4);
  }

 private:
  ToyState& state_;
};

class ToyBackend final : public Backend {
 public:
  explicit ToyBackend(ToyState& state) : state_(state) {}
  [[nodiscard]] std::string name() const override { return "toy"; }
  [[nodiscard]] std::unique_ptr<BackendContext> set_up(int /*threads*/,
                                                       bool /*reproducible*/) const override {
    return std::make_unique<ToyContext>(state_);
  }

 private:
  ToyState& state_;
};

}  // namespace

Runtime runtime_with_toy(ToyState& state) {
  Runtime runtime;
  add_backend(runtime, std::make_shared<ToyBackend>(state));
  return runtime;
}

}  // namespace twinfer::test
