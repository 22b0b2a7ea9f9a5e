#include "engine/quantize/compute/matrix_kernels.h"

#include "engine/execute/run.h"
#include "engine/ops/catalog.h"

namespace twinfer::engine::quant {
namespace {

/// Loads one node, whose inputs are matrices of any size.
void load_node(InlineGraph& into, const char* op, size_t inputs,
               const Attributes& attributes = {}) {
  Graph graph(into.allocator());
  for (size_t i = 0; i < inputs; ++i) {
    const Placeholder& input = graph.signature.inputs.emplace_back(Placeholder{
        std::to_string(i), ElementType::float32, std::vector<Placeholder::Dimension>(2)});
    graph.inputs.emplace_back(graph.add_value(input.name))->info = graph.info_of(input);
  }
  graph.signature.outputs.push_back({"result"});
  graph.outputs.push_back(graph.add_value("result"));
  graph.nodes.push_back(std::make_unique<Node>(
      Node{op, &operator_named(op), kNewestOpset, attributes, graph.inputs, graph.outputs}));
  graph.outputs[0]->producer = graph.nodes[0].get();
  into.load({std::move(graph)});
}

}  // namespace

MatrixKernels::MatrixKernels(const std::shared_ptr<Runtime>& runtime, const SessionOptions& options)
    : runtime_(runtime),
      threads_(runtime->platform().grant_threads(static_cast<size_t>(options.threads))),
      product_(runtime, options),
      gram_(runtime, options),
      softmax_(runtime, options) {
  load_node(product_, "MatMul", 2);
  load_node(gram_, "Gemm", 3, Attributes().set_integer("transA", 1));
  load_node(softmax_, "Softmax", 1);
}

Tensor MatrixKernels::product(const Tensor& a, const Tensor& b) { return run(product_, {a, b}); }

Tensor MatrixKernels::add_gram(const Tensor& sum, const Tensor& rows) {
  return run(gram_, {rows, rows, sum});
}

Tensor MatrixKernels::softmax(const Tensor& logits) { return run(softmax_, {logits}); }

Tensor MatrixKernels::run(InlineGraph& graph, std::initializer_list<Tensor> inputs) const {
  PlaceholderBindings bindings(graph.signature(), runtime_->allocator());
  size_t index = 0;
  for (const Tensor& input : inputs) bindings.set(index++, input);
  Run(graph, bindings, {}, {}).finish();
  return bindings.on_host(index);
}

void MatrixKernels::for_ranges(size_t count, RangeVisitor visit) const {
  const size_t tasks = std::min(count, 4 * threads_);
  const auto start = [&](size_t task) {
    return static_cast<size_t>(uint64_t{count} * task / tasks);
  };
  runtime_->platform().parallel_for(threads_, tasks, [&](size_t task, size_t /*thread*/) {
    visit(start(task), start(task + 1));
  });
}

Tensor float_matrix(Allocator& allocator, size_t rows, size_t columns) {
  return {allocator, ElementType::float32,
          Shape{static_cast<int64_t>(rows), static_cast<int64_t>(columns)}};
}

Tensor rows_of(const Tensor& matrix, size_t first, size_t count) {
  const int64_t columns = matrix.shape()[1];
  std::byte* start = matrix.buffer().get() + first * static_cast<size_t>(columns) * sizeof(float);
  return {Buffer(matrix.buffer(), start), ElementType::float32,
          Shape{static_cast<int64_t>(count), columns}};
}

}  // namespace twinfer::engine::quant
