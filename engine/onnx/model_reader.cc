#include "engine/onnx/model_reader.h"

#include <map>

#include "engine/graph/topological_sort.h"
#include "engine/onnx/node_reader.h"
#include "engine/onnx/tensor_reader.h"
#include "engine/ops/catalog.h"

namespace twinfer::engine {
namespace {

/// Names what people often have in place of a model.
void reject_lookalikes(MessageWalker& walker) {
  if (walker.source().size == 0) reject({"not a valid ONNX model: it is empty"});
  std::string start(static_cast<size_t>(std::min<uint64_t>(walker.source().size, 32)), ' ');
  walker.read(0, std::as_writable_bytes(std::span(start)));
  constexpr std::array<std::array<const char*, 2>, 5> kLookalikes{{
      {"version https://git-lfs", "a Git LFS pointer"},
      {"<", "HTML or XML"},
      {"{", "JSON"},
      {"PK\x03\x04", "a zip archive, such as a PyTorch checkpoint"},
      {"\x1f\x8b", "compressed with gzip"},
  }};
  for (const auto& [prefix, kind] : kLookalikes) {
    if (start.starts_with(prefix)) reject({"not a valid ONNX model: it looks like ", kind});
  }
}

int default_opset(const onnx::ModelProto& model) {
  for (const onnx::OperatorSetIdProto& opset : model.opset_import()) {
    if (!is_default_domain(opset.domain())) continue;
    if (opset.version() < kOldestOpset || opset.version() > kNewestOpset) {
      decline({"opset ", opset.version(), " is not supported, only ", kOldestOpset, " to ",
               kNewestOpset});
    }
    return static_cast<int>(opset.version());
  }
  reject({"not a valid ONNX model: it imports no version of the default operator set"});
}

Placeholder read_placeholder(const onnx::ValueInfoProto& proto, bool is_input) try {
  Placeholder placeholder{proto.name()};
  if (proto.type().value_case() != onnx::TypeProto::VALUE_NOT_SET &&
      !proto.type().has_tensor_type()) {
    decline({"only dense tensors are supported"});
  }
  const auto& tensor = proto.type().tensor_type();
  // An output's type is inferred.
  if (is_input) placeholder.type = element_type_numbered(tensor.elem_type());
  if (!tensor.has_shape()) return placeholder;
  if (tensor.shape().dim_size() > int{kMaxRank}) fail_rank_limit();
  auto& shape = placeholder.shape.emplace();
  Shape fixed_sizes;
  for (const auto& dimension : tensor.shape().dim()) {
    shape.push_back({std::nullopt, dimension.dim_param()});
    // Some exporters write -1 for a size that may differ.
    if (!dimension.has_dim_value() || dimension.dim_value() < 0) continue;
    shape.back().size = dimension.dim_value();
    fixed_sizes.push_back(dimension.dim_value());
  }
  checked_byte_size(placeholder.type, fixed_sizes);
  return placeholder;
} catch (...) {
  rethrow_at(compose({is_input ? "input " : "output ", Quoted{proto.name()}}));
}

class GraphReader {
 public:
  GraphReader(MessageWalker& walker, Graph& graph) : walker_(walker), graph_(graph) {}

  void read(const onnx::ModelProto& model, ByteRange range) {
    using Proto = onnx::GraphProto;
    Proto proto;
    std::vector<ByteRange> initializers;
    walker_.parse(range, proto, [&](int field, ByteRange contents) {
      if (field == Proto::kNodeFieldNumber) {
        nodes_.push_back(std::make_unique<StoredNode>(walker_, contents));
      } else if (field == Proto::kInitializerFieldNumber) {
        initializers.push_back(contents);
      } else if (field == Proto::kSparseInitializerFieldNumber) {
        decline({"sparse initializers are not supported"});
      }
      return field != Proto::kInputFieldNumber && field != Proto::kOutputFieldNumber;
    });
    decline_unknown_operators();
    const int opset = default_opset(model);

    for (const ByteRange initializer : initializers) {
      Value* value = graph_.add_value("");
      read_constant(walker_, initializer, graph_.allocator(), *value);
      define(value);
    }
    for (const onnx::ValueInfoProto& input : proto.input()) add_input(input);
    for (const auto& stored : nodes_) define_outputs(*stored);
    for (const auto& stored : nodes_) add_node(*stored, opset);
    for (const onnx::ValueInfoProto& output : proto.output()) {
      graph_.signature.outputs.push_back(read_placeholder(output, false));
      graph_.outputs.push_back(find(output.name(), "output "));
    }
    if (graph_.outputs.empty()) reject({"the model has no outputs"});
    sort_topologically(graph_);
  }

 private:
  /// Lists them all at once, so that the user learns the whole gap in one try.
  void decline_unknown_operators() const {
    constexpr size_t kMostListed = 32;
    std::vector<std::string> seen;
    std::string list;
    for (const auto& node : nodes_) {
      if (node->is_constant() || node->find_operator() || seen.size() == kMostListed) continue;
      const std::string& domain = node->proto.domain();
      const std::string op = compose({domain, domain.empty() ? "" : ".", node->proto.op_type()});
      if (std::ranges::find(seen, op) != seen.end()) continue;
      list += compose({seen.empty() ? "" : ", ", Quoted{op}, " in node ", Quoted{node->name()}});
      seen.push_back(op);
    }
    if (!seen.empty()) decline({"unsupported operator", seen.size() > 1 ? "s " : " ", list});
  }

  Value* define(Value* value) {
    if (!values_.emplace(value->name, value).second) {
      reject({"tensor ", Quoted{value->name}, " is defined twice"});
    }
    return value;
  }

  [[nodiscard]] Value* find(const std::string& name, const char* role) const {
    const auto found = values_.find(name);
    if (found == values_.end()) reject({role, Quoted{name}, " is not defined"});
    return found->second;
  }

  void add_input(const onnx::ValueInfoProto& proto) {
    // Older files list their initializers as inputs too.
    const auto found = values_.find(proto.name());
    if (found != values_.end() && found->second->is_constant()) return;

    const Placeholder& input = graph_.signature.inputs.emplace_back(read_placeholder(proto, true));
    Value* value = graph_.inputs.emplace_back(define(graph_.add_value(input.name)));
    value->info.type = input.type;
    if (!input.shape) return;
    Dims& shape = value->info.shape.emplace();
    // Files give one name to sizes that differ, so a name proves nothing.
    for (const auto& [size, name] : *input.shape)
      shape.push_back(size ? *size : graph_.new_symbol());
  }

  void define_outputs(const StoredNode& stored) {
    for (const std::string& name : stored.proto.output()) {
      if (!name.empty()) define(graph_.add_value(name));
    }
  }

  void add_node(const StoredNode& stored, int opset) try {
    auto node = std::make_unique<Node>(Node{stored.name(), stored.find_operator(), opset});
    for (const std::string& name : stored.proto.input()) {
      node->inputs.push_back(name.empty() ? nullptr : find(name, "input "));
    }
    for (const std::string& name : stored.proto.output()) {
      node->outputs.push_back(name.empty() ? graph_.add_value("") : find(name, "output "));
    }
    while (!node->inputs.empty() && !node->inputs.back()) node->inputs.pop_back();
    while (!node->outputs.empty() && node->outputs.back()->name.empty()) node->outputs.pop_back();

    if (stored.is_constant()) {
      if (node->outputs.size() != 1) reject({"it must have one output"});
      return read_constant_node(walker_, stored, graph_.allocator(), *node->output());
    }
    node->attributes = read_attributes(walker_, stored, graph_.allocator());
    upgrade_and_check(*node, graph_);
    for (Value* output : node->outputs) output->producer = node.get();
    graph_.nodes.push_back(std::move(node));
  } catch (...) {
    rethrow_at(compose({"node ", Quoted{stored.name()}, " (", stored.proto.op_type(), ")"}));
  }

  MessageWalker& walker_;
  Graph& graph_;
  std::vector<std::unique_ptr<StoredNode>> nodes_;
  std::map<std::string_view, Value*> values_;  // Each key is its value's name.
};

}  // namespace

Graph read_model(const ByteSource& source, std::shared_ptr<Allocator> allocator) {
  MessageWalker walker(source);
  reject_lookalikes(walker);
  onnx::ModelProto model;
  std::optional<ByteRange> main_graph;
  walker.parse({0, source.size}, model, [&](int field, ByteRange contents) {
    if (field == onnx::ModelProto::kGraphFieldNumber) main_graph = contents;
    return field != onnx::ModelProto::kOpsetImportFieldNumber;
  });
  if (!main_graph) reject({"not a valid ONNX model: it has no graph"});

  Graph graph(std::move(allocator));
  GraphReader(walker, graph).read(model, *main_graph);
  return graph;
}

}  // namespace twinfer::engine
