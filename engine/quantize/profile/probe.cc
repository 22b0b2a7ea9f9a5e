#include "engine/quantize/profile/probe.h"

#include "engine/ops/catalog.h"

namespace twinfer::engine::quant {
namespace {

void probe_type(const Inference& node) { node.outputs[0].type = ElementType::float32; }
void probe_shape(const Inference& node) { node.set_rank(0); }

}  // namespace

Probe::Probe(Observer observer)
    : Operator{"Probe", 1, kVariadic, probe_type, probe_shape, observe, kAnyRank},
      observer_(std::move(observer)) {}

void Probe::attach(GraphBuilder& builder, size_t index, std::vector<Value*> inputs) const {
  Graph& graph = builder.graph();
  Value* output = graph.outputs.emplace_back(graph.add_value(""));
  graph.signature.outputs.emplace_back();
  const std::string shown = inputs[0]->name;
  builder.append({shown,
                  this,
                  kNewestOpset,
                  Attributes().set_integer("index", static_cast<int64_t>(index)),
                  std::move(inputs),
                  {output}});
}

void Probe::observe(const Invocation& call) {
  *call.output().as<float>() = 0;
  static_cast<const Probe*>(call.node.op)
      ->observer_(static_cast<size_t>(call.attributes.integer("index")), call.inputs);
}

}  // namespace twinfer::engine::quant
