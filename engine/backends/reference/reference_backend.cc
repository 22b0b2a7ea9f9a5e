#include "engine/backends/reference/reference_backend.h"

namespace twinfer::engine {
namespace {

class PlainLayer final : public Layer {
 public:
  PlainLayer(const Node& node, Allocator& allocator) : node_(node), allocator_(allocator) {}

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    node_.op->run({operands, node_, node_.attributes, allocator_});
  }

 private:
  const Node& node_;
  Allocator& allocator_;
};

class ReferenceBackend final : public Backend {
 public:
  [[nodiscard]] std::string_view name() const override { return "reference"; }

  [[nodiscard]] std::unique_ptr<Layer> configure(const Node& node,
                                                 GraphContext& context) const override {
    return node.op->run ? std::make_unique<PlainLayer>(node, context.allocator) : nullptr;
  }
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace twinfer::engine
