#include "engine/backends/reference/reference_backend.h"

namespace twinfer::engine {
namespace {

class PlainLayer final : public Layer {
 public:
  PlainLayer(const Node& node, Allocator& allocator) : node_(node), allocator_(allocator) {}

  [[nodiscard]] Mode mode() const override {
    return node_.op->run ? Mode::planned : Mode::standalone;
  }

  /// With more inputs, the output would be written before the last is read.
  [[nodiscard]] bool runs_in_place() const override {
    return node_.op->has(Operator::kElementwise) && node_.inputs.size() <= 2 &&
           node_.op->max_inputs != Operator::kVariadic;
  }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    node_.op->run({operands, node_, node_.attributes, allocator_});
  }

  void produce(const Production& call) const override {
    // Control flow has nothing to check that loading has not.
    if (node_.subgraphs.empty()) infer(node_, call.inputs);
    node_.op->produce(call);
  }

 private:
  const Node& node_;
  Allocator& allocator_;
};

class ReferenceContext final : public BackendContext {
 public:
  explicit ReferenceContext(Allocator& allocator) : allocator_(allocator) {}

  Offer configure(const Node& node) override {
    if (!node.op->run && !node.op->produce)
      return {nullptr, "this form has no reference implementation"};
    return {std::make_unique<PlainLayer>(node, allocator_)};
  }

 private:
  Allocator& allocator_;
};

class ReferenceBackend final : public Backend {
 public:
  [[nodiscard]] std::string_view name() const override { return "reference"; }

  [[nodiscard]] std::unique_ptr<BackendContext> set_up(GraphContext& graph) const override {
    return std::make_unique<ReferenceContext>(*graph.temporaries);
  }
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace twinfer::engine
