#include "engine/quantize/profile/probe.h"

#include "engine/ops/catalog.h"

namespace twinfer::engine::quant {
namespace {

void probe_type(const Inference& node) { node.outputs[0].type = ElementType::float32; }
void probe_shape(const Inference& node) {
  node.outputs[0].shape = node.attributes.flag("copies") ? node.inputs[0]->shape : Dims();
}

}  // namespace

Probe::Probe(Observer observer)
    : Operator{"Probe", 1, kVariadic, probe_type, probe_shape, observe, kAnyRank},
      observer_(std::move(observer)) {}

void Probe::attach(GraphBuilder& builder, size_t index, std::vector<Value*> inputs) const {
  builder.graph().outputs.push_back(add(builder, index, std::move(inputs), false));
  builder.graph().signature.outputs.emplace_back();
}

Value* Probe::insert(GraphBuilder& builder, size_t index, std::vector<Value*> inputs) const {
  return add(builder, index, std::move(inputs), true);
}

Value* Probe::add(GraphBuilder& builder, size_t index, std::vector<Value*> inputs,
                  bool copies) const {
  const std::string shown = inputs[0]->name;
  Attributes settings;
  settings.set_integer("index", static_cast<int64_t>(index)).set_integer("copies", copies ? 1 : 0);
  return builder
      .append(
          {shown, this, kNewestOpset, settings, std::move(inputs), {builder.graph().add_value("")}})
      .output();
}

void Probe::observe(const Invocation& call) {
  if (call.attributes.flag("copies")) {
    std::ranges::copy(call.inputs[0].bytes(), call.output().data);
  } else {
    *call.output().as<float>() = 0;
  }
  static_cast<const Probe*>(call.node.op)
      ->observer_(static_cast<size_t>(call.attributes.integer("index")), call.inputs);
}

}  // namespace twinfer::engine::quant
