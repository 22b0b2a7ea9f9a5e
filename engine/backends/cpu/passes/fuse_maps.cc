#include "engine/backends/cpu/elementwise/map_program.h"
#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/fused.h"
#include "engine/passes/matching.h"

namespace twinfer::engine {
namespace {

/// A program, and the values that its input steps name. Each has one step.
struct Chain {
  size_t step_of(Value* value) {
    const auto index = static_cast<size_t>(std::ranges::find(inputs, value) - inputs.begin());
    for (size_t i = 0; i < program.steps.size(); ++i) {
      if (program.steps[i].kind == MapStep::Kind::input && program.steps[i].code == index) return i;
    }
    inputs.push_back(value);
    return program.add({MapStep::Kind::input, index});
  }

  MapProgram program;
  std::vector<Value*> inputs;
};

/// Absent unless the inputs that the program reads give the output its shape. A number that it
/// holds as a constant may add axes.
std::optional<MapProgram> program_to_fuse(const Node* node) {
  std::optional<MapProgram> program = node ? MapProgram::of(*node) : std::nullopt;
  const auto gives_rank = [&](const MapStep& step) {
    return step.kind == MapStep::Kind::input &&
           rank_of(node->inputs[step.code]) == rank_of(node->output());
  };
  if (!program || !node->output()->info.shape || std::ranges::none_of(program->steps, gives_rank))
    return std::nullopt;
  // Planning does a model's arithmetic on shapes, and needs the nodes for that.
  const Dim size = product(*node->output()->info.shape);
  const bool may_be_shape =
      rank_of(node->output()) <= 1 && size.is_constant() && size.value() <= int64_t{kMaxRank};
  return may_be_shape ? std::nullopt : program;
}

/// True if it is broadcast to `larger`, and so would be computed many times over.
bool is_repeated(const Value* value, const Value* larger) {
  return !std::ranges::equal(*value->info.shape, *larger->info.shape,
                             [](const Dim& a, const Dim& b) { return a.is(1) == b.is(1); });
}

bool can_broadcast(const Value* input) {
  return input->info.type == ElementType::float32 || width_of(input->info.type) == 1;
}

/// Takes in the node that makes one of the current node's inputs, if nothing else needs that.
bool absorb_producer(Rewriter& rewriter, const Node& node) {
  const std::optional<MapProgram> outer = program_to_fuse(&node);
  for (size_t i = 0; outer && i < node.inputs.size(); ++i) {
    const Value* between = node.inputs[i];
    if (!between || between->uses != static_cast<size_t>(std::ranges::count(node.inputs, between)))
      continue;
    const ElementType type = between->info.type;
    const Node* producer = between->producer;
    const std::optional<MapProgram> inner = program_to_fuse(producer);
    if (!inner || is_repeated(between, node.output()) ||
        (type != ElementType::float32 && type != ElementType::boolean)) {
      continue;
    }

    Chain chain;
    const size_t result = chain.program.add(
        *inner, [&](size_t index) { return chain.step_of(producer->inputs[index]); });
    chain.program.add(*outer, [&](size_t index) {
      return node.inputs[index] == between ? result : chain.step_of(node.inputs[index]);
    });
    if (chain.program.steps.size() > MapProgram::kMostSteps ||
        chain.inputs.size() > StridedWalk::kMaxOperands ||
        (chain.inputs.size() > 1 && !std::ranges::all_of(chain.inputs, can_broadcast))) {
      continue;
    }
    Attributes attributes;
    attributes.set_integer("to", static_cast<int64_t>(node.output()->info.type));
    chain.program.store(attributes, kMapProgram);
    rewriter.redefine(kMap, chain.inputs, attributes);
    return true;
  }
  return false;
}

/// Moves a chain into the product before it, if its other inputs are constants for each channel.
void move_into_epilogue(Rewriter& rewriter, Node& node) {
  std::optional<MapProgram> program = program_to_fuse(&node);
  if (!program || !is_float_tensor(node.output())) return;
  const auto is_computed = [](const Value* input) { return input && !input->is_constant(); };
  const auto found = std::ranges::find_if(node.inputs, is_computed);
  const Node* product = found == node.inputs.end() ? nullptr : (*found)->producer;
  const bool is_float_product = is(product, affine::kConv) || is(product, affine::kMatMul) ||
                                is(product, affine::kConvTranspose);
  if (!is_float_product || product->attributes.has(kMapProgram) ||
      (*found)->uses != static_cast<size_t>(std::ranges::count(node.inputs, *found)) ||
      rank_of(*found) != rank_of(node.output())) {
    return;
  }
  for (MapStep& step : program->steps) {
    const Value* input = step.kind == MapStep::Kind::input ? node.inputs[step.code] : *found;
    if (input == *found) continue;
    if (!is_float_tensor(input) || !is_per_channel(input, *found)) return;
    const Tensor numbers = input->read();
    step = {.kind = MapStep::Kind::constant,
            .numbers = {numbers.as<float>(), numbers.as<float>() + numbers.size()}};
  }
  Attributes attributes = product->attributes;
  program->store(attributes, kMapProgram);
  node.name = product->name;
  rewriter.redefine(product->op->name, product->inputs, attributes);
}

}  // namespace

void fuse_maps(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, const Node& node) {
    while (absorb_producer(rewriter, node)) {
    }
  });
  Rewriter::apply(graph,
                  [](Rewriter& rewriter, Node& node) { move_into_epilogue(rewriter, node); });
}

}  // namespace twinfer::engine
