// A backend for an imaginary device, which has its own memory and two operators.
// Usage: toy_backend examples/digits/digits.onnx
#include <twinfer/experimental/backend.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>

namespace {

using twinfer::experimental::BackendTensor;
using twinfer::experimental::NodeView;
using twinfer::experimental::Operand;

/// A range of one allocation on the device. Sub-tensors share the allocation.
struct ToyTensor final : BackendTensor {
  ToyTensor(std::shared_ptr<float[]> owner, std::span<float> range)
      : allocation(std::move(owner)), floats(range) {}

  void write(std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, std::as_writable_bytes(floats).begin());
  }
  void read(std::span<std::byte> into) const override {
    std::ranges::copy(std::as_bytes(floats), into.begin());
  }

  std::shared_ptr<float[]> allocation;
  std::span<float> floats;
};

std::span<float> floats_of(const Operand& operand) {
  return static_cast<ToyTensor*>(operand.tensor)->floats;
}

void max_pool_2x2(std::span<const Operand> inputs, std::span<const Operand> outputs) {
  const auto in = inputs[0].shape;
  const auto out = outputs[0].shape;
  float* result = floats_of(outputs[0]).data();
  for (std::int64_t plane = 0; plane < out[0] * out[1]; ++plane) {
    for (std::int64_t y = 0; y < out[2]; ++y) {
      const float* top = floats_of(inputs[0]).data() + (plane * in[2] + 2 * y) * in[3];
      for (std::int64_t x = 0; x < out[3]; ++x, top += 2)
        *result++ = std::max({top[0], top[1], top[in[3]], top[in[3] + 1]});
    }
  }
}

void softmax_of_rows(std::span<const Operand> inputs, std::span<const Operand> outputs) {
  const auto width = static_cast<std::size_t>(inputs[0].shape.back());
  for (std::size_t start = 0; start < floats_of(inputs[0]).size(); start += width) {
    const std::span row = floats_of(inputs[0]).subspan(start, width);
    const std::span result = floats_of(outputs[0]).subspan(start, width);
    const float largest = std::ranges::max(row);
    float sum = 0;
    for (std::size_t i = 0; i < width; ++i) sum += result[i] = std::exp(row[i] - largest);
    for (float& probability : result) probability /= sum;
  }
}

bool is_plain_2x2(const NodeView& pool) {
  const auto all_are = [&](const char* attribute, std::int64_t value) {
    return std::ranges::all_of(pool.integers(attribute), [&](auto n) { return n == value; });
  };
  return pool.integers("strides").size() == 2 && all_are("strides", 2) &&
         all_are("kernel_shape", 2) && all_are("dilations", 1) && all_are("pads", 0) &&
         pool.text("auto_pad", "NOTSET") == "NOTSET" && pool.integer("ceil_mode", 0) == 0;
}

class ToyContext final : public twinfer::experimental::BackendContext {
 public:
  std::optional<std::string> validate(const NodeView& node) const override {
    if (node.op() != "MaxPool" && node.op() != "Softmax") return "it has only MaxPool and Softmax";
    if (node.inputs()[0]->type != twinfer::ElementType::float32) return "it has only float32";
    if (node.outputs().size() > 1) return "it gives no indices";
    if (node.op() == "MaxPool" && !is_plain_2x2(node)) return "it pools only plain 2x2 blocks";
    if (node.op() == "Softmax" && (node.opset() < 13 || node.integer("axis", -1) != -1))
      return "its Softmax is only along the last axis";
    return std::nullopt;
  }

  twinfer::experimental::Function configure(const NodeView& node) override {
    return node.op() == "MaxPool" ? max_pool_2x2 : softmax_of_rows;
  }

  std::shared_ptr<BackendTensor> create_tensor(twinfer::ElementType,
                                               std::span<const std::int64_t> shape) override {
    std::size_t count = 1;
    for (const std::int64_t size : shape) count *= static_cast<std::size_t>(size);
    const auto allocation = std::make_shared<float[]>(count);
    return std::make_shared<ToyTensor>(allocation, std::span(allocation.get(), count));
  }

  std::shared_ptr<BackendTensor> create_sub_tensor(const std::shared_ptr<BackendTensor>& parent,
                                                   std::size_t offset_bytes,
                                                   std::size_t size_bytes) override {
    std::printf("toy made a sub-tensor of %zu bytes\n", size_bytes);
    const auto& whole = static_cast<const ToyTensor&>(*parent);
    return std::make_shared<ToyTensor>(
        whole.allocation,
        whole.floats.subspan(offset_bytes / sizeof(float), size_bytes / sizeof(float)));
  }
};

class ToyBackend final : public twinfer::experimental::Backend {
 public:
  std::string name() const override { return "toy"; }
  std::unique_ptr<twinfer::experimental::BackendContext> set_up(int, bool) const override {
    return std::make_unique<ToyContext>();
  }
};

twinfer::Bindings run_on_a_seven(const twinfer::Session& session) {
  constexpr std::string_view kSeven =
      " ###### "
      "     ## "
      "     #  "
      "  ##### "
      "    #   "
      "   ##   "
      "   #    "
      "  ##    ";
  float pixels[64];
  std::ranges::transform(kSeven, pixels, [](char ink) { return ink == '#' ? 1.F : 0.F; });
  const std::int64_t shape[] = {1, 1, 8, 8};
  twinfer::Bindings bindings = session.create_bindings();
  std::memcpy(bindings.allocate("image", shape).bytes().data(), pixels, sizeof pixels);
  session.run(bindings);
  return bindings;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: toy_backend DIGITS.onnx\n", stderr);
    return 1;
  }
  const twinfer::Runtime runtime;
  twinfer::experimental::add_backend(runtime, std::make_shared<ToyBackend>());
  twinfer::SessionOptions options;
  options.backend = "toy";
  const twinfer::Session session = runtime.load_file(argv[1], options);
  for (const auto& [node, op, backend, refusals] : session.assignments()) {
    std::printf("%-10s on %s", op.c_str(), backend.c_str());
    if (!refusals.empty()) std::printf(" (%s)", refusals[0].c_str());
    std::puts("");
  }

  twinfer::Bindings bindings = run_on_a_seven(session);
  const auto show_place = [&] {
    std::printf("The output is on the %s\n", bindings.is_on_host("probabilities") ? "host" : "toy");
  };
  show_place();
  bindings.bring_to_host();
  show_place();

  const auto differences =
      bindings.compare(run_on_a_seven(runtime.load_file(argv[1])), {.relative = 1e-4});
  for (const auto& [name, description] : differences)
    std::fprintf(stderr, "%s: %s\n", name.c_str(), description.c_str());
  if (differences.empty()) std::puts("It agrees with the cpu backend");
  return differences.empty() ? 0 : 1;
} catch (const twinfer::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
