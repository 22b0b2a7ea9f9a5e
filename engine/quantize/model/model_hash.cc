#include "engine/quantize/model/model_hash.h"

#include "engine/core/fingerprint.h"
#include "engine/ops/operator.h"

namespace twinfer::engine::quant {
namespace {

/// A graph in bytes, in which a tensor is its fingerprint.
class Description {
 public:
  void add(const Graph& graph) {
    add(graph.inputs);
    for (const auto& node : graph.nodes) {
      add(node->op->name);
      add(std::to_string(node->opset));
      add(node->inputs);
      add(node->outputs);
      for (const Attribute& attribute : node->attributes.all()) add(attribute);
      for (const Subgraph& subgraph : node->subgraphs) add(*subgraph.graph);
    }
    add(graph.outputs);
  }

  [[nodiscard]] std::string hash(Allocator& allocator) const {
    const Tensor bytes =
        Tensor::of<char>(allocator, ElementType::uint8, Shape{std::ssize(text_)}, text_);
    return fingerprint({&bytes, 1});
  }

 private:
  void add(std::string_view text) { (text_ += std::to_string(text.size()) + ':') += text; }

  template <class Number>
  void add_numbers(const std::vector<Number>& list) {
    add(std::string_view(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(Number)));
  }

  void add(const std::vector<Value*>& values) {
    add(std::to_string(values.size()));
    for (const Value* value : values) {
      add(value ? value->name : "");
      if (value && value->is_constant()) add(fingerprint({&value->info.constant, 1}));
    }
  }

  void add(const Attribute& attribute) {
    add(attribute.name);
    add_numbers(attribute.integers);
    add_numbers(attribute.reals);
    add(attribute.text);
    for (const std::string& text : attribute.texts) add(text);
    if (attribute.tensor) add(fingerprint({&attribute.tensor, 1}));
  }

  std::string text_;
};

}  // namespace

std::string hash_of(const Graph& graph) {
  Description description;
  description.add(graph);
  return description.hash(graph.allocator());
}

}  // namespace twinfer::engine::quant
