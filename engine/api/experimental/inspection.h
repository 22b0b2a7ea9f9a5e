// What a model is made of, and what a run of it does. A program that only loads and runs models
// links none of this. Experimental: this may change in any release.
#pragma once

#include "engine/api/twinfer.h"

namespace twinfer::experimental {

/// A graph, without its weights' elements.
struct GraphOutline {
  struct Value {
    std::string name;  // Empty if a pass made it.
    /// Such as "float32 [?,3,224,224]". Before the passes, empty for what a node computes.
    std::string description;
    bool is_constant = false;
  };
  struct Node {
    std::string name;
    std::string op;
    std::vector<std::size_t> inputs;  // Places in `values`.
    std::vector<std::size_t> outputs;
    /// Its branches, or its body. Their inputs end with the values that they take from outside.
    std::vector<GraphOutline> subgraphs;
  };
  struct OperatorCount {
    std::string op;
    std::size_t nodes = 0;
  };

  std::string name;        // Of a subgraph's attribute, such as "then_branch".
  ModelMetadata metadata;  // Of a file.
  std::vector<Value> values;
  std::vector<Node> nodes;  // Each after those that it reads.
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
  std::vector<TensorDescription> declared_inputs;
  std::vector<TensorDescription> declared_outputs;

  // These count branches and bodies too.
  std::vector<OperatorCount> operators;  // The most used first.
  std::uint64_t constant_elements = 0;
  std::uint64_t constant_bytes = 0;  // Unpacked.
};

/// Before the passes, but with functions inlined. It needs no weights, and lacks the nodes that
/// the reader does not support.
GraphOutline outline_file(const Runtime& runtime, const std::string& path);
GraphOutline outline_bytes(const Runtime& runtime, std::span<const std::byte> model);
/// After the passes.
GraphOutline outline_session(const Session& session);

/// One step of a run: a node of the model, or several that were fused. The steps within a branch or
/// a loop come before that node's own. A loop's are listed once, with the sums over its turns.
struct InspectedStep {
  std::string node;
  std::string op;
  std::string backend;
  std::string shape;  // Of the first output.
  /// Twice the multiply-adds of a product or a convolution done the direct way, so Winograd does
  /// fewer. Zero for any other step.
  std::uint64_t operations = 0;
  bool multiplies_integers = false;
  std::uint64_t bytes = 0;  // Of its inputs, weights and outputs.
  double milliseconds = 0;
  std::uint64_t executions = 1;
  std::string within;  // The node whose branch or body it is in, if any.
};

/// Memory that tensors hold between steps. Views, and results made in place, share a block.
struct MemoryBlock {
  std::size_t offset = 0;  // In the arena. The blob planner's buffers are laid end to end.
  std::size_t bytes = 0;
  std::size_t first_step = 0;  // Places in the run's steps, both included.
  std::size_t last_step = 0;
};

struct RunInspection {
  std::vector<InspectedStep> steps;
  std::vector<MemoryBlock> blocks;  // A model's inputs and outputs are in none.
};

/// A copy of what a step computed.
struct StepOutput {
  /// The model's name for the value, or empty if a pass made it.
  std::string name;
  /// If it has a name, it is laid out as in the model, even if it was computed channels-last.
  Tensor tensor;
};

using StepObserver = std::function<void(const InspectedStep&, std::span<const StepOutput>)>;

/// Does what Session::run does, with the same bits. Without an observer it copies nothing, so the
/// times are those of a plain run. An observer sees only the steps of the outermost graph.
RunInspection inspect_run(const Session& session, Bindings& bindings,
                          const StepObserver& observer = {});

/// The time that all the session's runs have spent on planning for new shapes.
double planning_milliseconds(const Session& session);

}  // namespace twinfer::experimental
