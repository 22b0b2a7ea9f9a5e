#include "engine/passes/rewriter.h"

#include <utility>

#include "engine/ops/catalog.h"

namespace twinfer::engine {
namespace {

/// A constant that is this much larger than what it is made from is left to each run.
constexpr size_t kMostFoldedGrowth = size_t{64} << 20;

bool is_used(const Node& node) {
  return std::ranges::any_of(node.outputs, [](const Value* output) { return output->uses > 0; });
}

void acquire(std::span<Value* const> values) {
  for (Value* value : values) {
    if (value) ++value->uses;
  }
}

uint64_t bytes_of(const TensorInfo& info) {
  return byte_size(info.type, element_count(settled_shape(info)));
}

}  // namespace

void Rewriter::apply(Graph& graph, Rule rule) {
  Rewriter rewriter(graph);
  rewriter.count_uses();

  for (std::unique_ptr<Node>& node : graph.nodes) {
    rewriter.follow_replacements(node->inputs);
    rewriter.current_ = node.get();
    try {
      if (is_used(*node)) rule(rewriter, *node);
    } catch (...) {
      rethrow_at(describe(*node));
    }
    rewriter.visited_.push_back(std::move(node));
  }
  rewriter.follow_replacements(graph.outputs);
  graph.nodes = std::move(rewriter.visited_);
  rewriter.count_uses();
}

void Rewriter::follow_replacements(std::vector<Value*>& values) const {
  for (Value*& value : values) {
    if (value && value->id < replacements_.size() && replacements_[value->id]) {
      value = replacements_[value->id];
    }
  }
}

void Rewriter::count_uses() {
  for (const auto& value : graph_.values) value->uses = 0;
  acquire(graph_.outputs);
  for (size_t i = graph_.nodes.size(); i-- > 0;) {
    if (is_used(*graph_.nodes[i])) {
      acquire(graph_.nodes[i]->inputs);
    } else {
      for (Value* output : graph_.nodes[i]->outputs) output->producer = nullptr;
      graph_.nodes[i].reset();
    }
  }
  std::erase(graph_.nodes, nullptr);
  for (const auto& value : graph_.values) {
    if (value->uses == 0) value->info.constant = {};
  }
}

void Rewriter::release(std::vector<Value*> values) {
  while (!values.empty()) {
    Value* value = values.back();
    values.pop_back();
    if (!value || --value->uses > 0) continue;
    value->info.constant = {};
    if (value->producer && !is_used(*value->producer)) {
      for (Value* input : value->producer->inputs) values.push_back(input);
      value->producer->inputs.clear();
    }
  }
}

std::vector<Value*> Rewriter::emit_outputs(size_t count, std::string_view op,
                                           std::span<Value* const> inputs,
                                           const Attributes& attributes) {
  graph_.budget().count_structure(current_->name.size());
  auto node = std::make_unique<Node>(Node{current_->name,
                                          &operator_named(op),
                                          kNewestOpset,
                                          attributes,
                                          {inputs.begin(), inputs.end()}});
  if (node->op == current_->op) node->opset = current_->opset;
  for (size_t i = 0; i < count; ++i) node->outputs.push_back(graph_.add_value(""));
  annotate(*node);
  std::vector<Value*> outputs = node->outputs;
  if (const std::vector<Tensor> folded = fold(*node); !folded.empty()) {
    for (size_t i = 0; i < count; ++i) outputs[i]->info = TensorInfo(folded[i]);
    return outputs;
  }
  acquire(node->inputs);
  for (Value* output : outputs) output->producer = node.get();
  Node* outer = std::exchange(current_, visited_.emplace_back(std::move(node)).get());
  if (current_->op->expand) {
    // Its outputs count as used until this returns. Otherwise they would be dropped and not
    // replaced.
    acquire(outputs);
    current_->op->expand(*this, *current_);
    follow_replacements(outputs);
    for (Value* output : outputs) --output->uses;
  }
  current_ = outer;
  return outputs;
}

bool Rewriter::expand() {
  Node* node = current_;
  try {
    return node->op->expand && node->op->expand(*this, *node);
  } catch (const UnknownRank&) {
    current_ = node;
    const auto lacks_rank = [](const Value* input) { return input && !input->info.shape; };
    if (std::ranges::none_of(node->inputs, lacks_rank)) throw;
    return false;
  }
}

std::vector<Value*> Rewriter::splice(const Subgraph& subgraph) {
  Graph& inner = *subgraph.graph;
  std::vector<Value*> outer(inner.values.size());
  for (size_t i = 0; i < subgraph.captures; ++i) {
    outer[inner.inputs[i]->id] = current_->inputs[subgraph.first_capture + i];
  }
  const auto connect = [&](std::vector<Value*>& values) {
    for (Value*& value : values) value = value && outer[value->id] ? outer[value->id] : value;
  };
  for (const auto& node : inner.nodes) connect(node->inputs);
  connect(inner.outputs);
  for (auto& value : inner.values) {
    value->id = graph_.values.size();
    value->uses = 0;
    graph_.values.push_back(std::move(value));
  }
  for (auto& node : inner.nodes) acquire(visited_.emplace_back(std::move(node))->inputs);
  std::vector<Value*> outputs = inner.outputs;
  current_->subgraphs.clear();
  return outputs;
}

void Rewriter::drop_input(size_t index) {
  release({std::exchange(current_->inputs[index], nullptr)});
}

void Rewriter::redefine(std::string_view op, std::span<Value* const> inputs,
                        const Attributes& attributes) {
  std::vector<Value*> swapped(inputs.begin(), inputs.end());
  acquire(swapped);
  current_->op = &operator_named(op);
  current_->attributes = attributes;
  std::swap(current_->inputs, swapped);
  release(std::move(swapped));
}

void Rewriter::replace(Value* output, Value* with) {
  if (output->uses == 0) return;
  replacements_.resize(graph_.values.size());
  replacements_[output->id] = with;
  with->uses += output->uses;
  output->uses = 1;
  release({output});
}

void Rewriter::annotate(const Node& node) {
  std::vector<const TensorInfo*> inputs;
  inputs.reserve(node.inputs.size());
  for (const Value* input : node.inputs) inputs.push_back(input ? &input->info : nullptr);
  const std::vector<TensorInfo> outputs = infer(node, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    TensorInfo& info = node.outputs[i]->info = outputs[i];
    if (!info.shape) continue;
    for (Dim& dim : *info.shape) {
      if (dim.is_unknown()) dim = graph_.new_symbol();
      if (dim.is_constant()) checked_byte_size(ElementType::uint8, Shape{dim.value()});
    }
  }
}

std::vector<Tensor> Rewriter::fold(const Node& node) {
  const Tensor inferred = inferred_tensor(node.output()->info, graph_.allocator());
  if (inferred && node.outputs.size() == 1) return {inferred};
  if (!node.op->run || node.op->has(Operator::kRandom)) return {};
  uint64_t input_bytes = 0;
  for (const Value* input : node.inputs) {
    if (input && !input->is_constant()) return {};
    if (input) input_bytes += bytes_of(input->info);
  }
  const uint64_t most_bytes = kMostFoldedGrowth + 2 * input_bytes;
  std::vector<TensorInfo> outputs;
  for (const Value* output : node.outputs) {
    const TensorInfo& info = outputs.emplace_back(output->info);
    if (!info.shape || !constants_of(*info.shape) || bytes_of(info) > most_bytes) return {};
  }
  std::vector<Tensor> results;
  const auto compute = [&] {
    std::vector<Tensor> inputs;
    inputs.reserve(node.inputs.size());
    for (const Value* input : node.inputs) inputs.push_back(input ? input->read() : Tensor());
    results = evaluate(node, inputs, outputs, graph_.allocator());
  };
  if (has_budget_) {
    graph_.budget().try_folding(compute);
  } else {
    compute();
  }
  return results;
}

}  // namespace twinfer::engine
