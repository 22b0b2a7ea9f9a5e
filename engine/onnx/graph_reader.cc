#include "engine/onnx/graph_reader.h"

#include <utility>
#include "engine/graph/topological_sort.h"
#include "engine/onnx/prepared_format.h"
#include "engine/onnx/rare_readers.h"
#include "engine/ops/catalog.h"
#include "engine/ops/fused.h"

namespace twinfer::engine {
namespace {

/// A one-byte number in a list takes 8 in memory.
constexpr uint64_t kBytesPerParsedByte = 8;
constexpr uint64_t kBytesPerParsedNode = 256;

int checked_opset(int64_t version) {
  if (version < 1 || version > kNewestOpset)
    decline({"opset ", version, " is not supported, only 1 to ", kNewestOpset});
  return static_cast<int>(version);
}

std::string function_key(const std::string& domain, const std::string& name,
                         const std::string& overload) {
  return qualified_name(domain, name) + ':' + overload;
}

void read_shape(const onnx::TypeProto& type, Placeholder& placeholder) {
  const auto& tensor = type.tensor_type();
  if (!tensor.has_shape()) return;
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
}

/// One graph or function body, with the names that it defines.
class Scope {
 public:
  Scope(ModelFile& file, Graph& graph, int opset) : file_(file), graph_(graph), opset_(opset) {}

  void read_graph(ByteRange range) {
    using Proto = onnx::GraphProto;
    Proto proto;
    std::vector<ByteRange> nodes;
    file_.walker.parse(range, proto, [&](int field, ByteRange contents) {
      if (field == Proto::kNodeFieldNumber) nodes.push_back(contents);
      const bool is_sparse = field == Proto::kSparseInitializerFieldNumber;
      if (field == Proto::kInitializerFieldNumber || is_sparse)
        add_initializer(contents, is_sparse);
      return field != Proto::kInputFieldNumber && field != Proto::kOutputFieldNumber;
    });
    for (const onnx::ValueInfoProto& input : proto.input()) add_input(input);
    add_nodes(nodes);
    for (const onnx::ValueInfoProto& output : proto.output()) {
      graph_.signature.outputs.push_back(read_placeholder(output, "output"));
      graph_.outputs.push_back(require(output.name(), "output "));
    }
    if (graph_.outputs.empty()) reject({"the graph has no outputs"});
    sort_topologically(graph_);
  }

 private:
  Scope nested(Graph& graph, int opset) const {
    if (depth_ == kMostNesting) {
      fail(ErrorCode::limit_exceeded, {"subgraphs and functions nest more than ", kMostNesting,
                                       " deep, or a function calls itself"});
    }
    Scope scope(file_, graph, opset);
    scope.depth_ = depth_ + 1;
    return scope;
  }

  /// Inside a catch block: notes what is unsupported, and throws anything else.
  void note_unsupported(const std::string& name, const std::string& op,
                        std::string_view place) const {
    try {
      rethrow_at(place);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported) throw;
      file_.unsupported.push_back({name, op, error.what()});
    }
  }

  /// Counts what has been parsed since the last call, and so many bytes more. Each call of a
  /// function parses its body again, and keeps its own copy of every name and attribute.
  void count_structure(uint64_t more) const {
    const uint64_t parsed = file_.walker.parsed_bytes();
    const uint64_t fresh = parsed - std::exchange(file_.counted_bytes, parsed);
    graph_.budget().count_structure(more + (depth_ > 0 ? kBytesPerParsedByte * fresh : 0));
  }

  Value* define(const std::string& name, Value* value) {
    if (!values_.emplace(name, value).second)
      reject({"tensor ", Quoted{name}, " is defined twice"});
    return value;
  }

  /// Null for an argument that a function's caller left out.
  Value* find(const std::string& name, const char* role) {
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
    if (!outer_) reject({role, Quoted{name}, " is not defined"});
    Value* outer = outer_->find(name, role);
    if (!outer) return nullptr;
    captured_.push_back(outer);
    return graph_.inputs.emplace_back(define(name, graph_.add_value(name)));
  }

  Value* require(const std::string& name, const char* role) {
    Value* value = find(name, role);
    if (!value) reject({role, Quoted{name}, " is left out"});
    return value;
  }

  void add_initializer(ByteRange range, bool is_sparse) {
    Value* value = graph_.add_value("");
    // Outside the `try`, since only the reader of sparse tensors can find this one's name.
    if (is_sparse) read_sparse_tensor(range, file_.tensors, *value);
    try {
      if (!is_sparse) file_.tensors.read(range, *value);
    } catch (...) {
      note_unsupported(value->name, "initializer", {});
    }
    define(value->name, value);
  }

  [[nodiscard]] Placeholder read_placeholder(const onnx::ValueInfoProto& proto,
                                             const std::string& role) const {
    Placeholder placeholder{proto.name()};
    const onnx::TypeProto& type = proto.type();
    try {
      // A subgraph's types come from its node, and an output's type is inferred.
      if (depth_ == 0 && type.value_case() != onnx::TypeProto::VALUE_NOT_SET &&
          !type.has_tensor_type()) {
        read_shape(read_container_type(type, placeholder), placeholder);
        if (placeholder.kind == ValueKind::sequence_of_maps && role == "input")
          decline({"a sequence of maps can only leave a model"});
        return placeholder;
      }
      if (depth_ == 0 && role == "input")
        placeholder.type = element_type_numbered(type.tensor_type().elem_type());
      read_shape(type, placeholder);
    } catch (...) {
      note_unsupported(proto.name(), role, compose({role, " ", Quoted{proto.name()}}));
    }
    return placeholder;
  }

  void add_input(const onnx::ValueInfoProto& proto) {
    if (const auto found = values_.find(proto.name());
        found != values_.end() && found->second->is_constant()) {
      if (depth_ == 0) add_overridable(proto, found->second);
      return;
    }
    const Placeholder input = read_placeholder(proto, "input");
    Value* value = define(input.name, graph_.add_value(input.name));
    if (depth_ == 0 && file_.tensors.read_supplied(*value)) {
      return input.check({value->info.type, settled_shape(value->info)}, "weight");
    }
    graph_.signature.inputs.push_back(input);
    graph_.inputs.push_back(value);
    value->info = graph_.info_of(input);
  }

  void add_overridable(const onnx::ValueInfoProto& proto, Value* initializer) {
    Placeholder& placeholder = graph_.signature.initializers.emplace_back();
    placeholder.name = proto.name();
    placeholder.type = initializer->info.type;
    read_shape(proto.type(), placeholder);
    graph_.initializers.push_back(initializer);
  }

  void add_nodes(std::span<const ByteRange> ranges) {
    file_.nodes += ranges.size();
    if (file_.nodes > kMostNodes) {
      fail(ErrorCode::limit_exceeded, {"a model may have at most ", kMostNodes, " nodes"});
    }
    // All outputs first, since the nodes may be out of order.
    std::vector<std::unique_ptr<StoredNode>> nodes;
    for (const ByteRange range : ranges) {
      nodes.push_back(std::make_unique<StoredNode>(file_.walker, range));
      count_structure(kBytesPerParsedNode + 2 * prefix_.size());
      for (const std::string& name : nodes.back()->proto.output()) {
        if (!name.empty()) define(name, graph_.add_value(name));
      }
    }
    for (const auto& stored : nodes) {
      const std::string op = qualified_name(stored->proto.domain(), stored->proto.op_type());
      try {
        add_node(*stored, op);
      } catch (...) {
        const std::string quoted = compose({Quoted{op}});
        note_unsupported(prefix_ + stored->name(), op,
                         compose({"node ", Quoted{stored->name()}, " (",
                                  quoted.substr(1, quoted.rfind('"') - 1), ")"}));
      }
    }
  }

  /// Within a function, an attribute may refer to one of the caller's, which may be missing.
  [[nodiscard]] std::vector<StoredAttribute> attributes_of(
      std::span<const ByteRange> ranges) const {
    std::vector<StoredAttribute> attributes;
    for (const ByteRange range : ranges) {
      const StoredAttribute attribute(file_.walker, range);
      const std::string& reference = attribute.proto.ref_attr_name();
      const auto argument = std::ranges::find_if(
          arguments_, [&](const auto& given) { return given.proto.name() == reference; });
      if (!reference.empty() && argument == arguments_.end()) continue;
      attributes.push_back(reference.empty() ? attribute : *argument);
      attributes.back().proto.set_name(attribute.proto.name());
      count_structure(reference.empty() ? 0 : kBytesPerParsedByte * argument->proto.ByteSizeLong());
    }
    return attributes;
  }

  [[nodiscard]] const Operator* find_operator(const onnx::NodeProto& proto,
                                              const std::string& op) const {
    if (!file_.is_prepared || proto.domain() != prepared::kDomain) return find_onnx_operator(op);
    const std::string& type = proto.op_type();
    const bool is_own = type == attention::kName || type == kMaskKeys;
    return is_own ? &operator_named(type) : find_onnx_operator(type);
  }

  void add_node(const StoredNode& stored, const std::string& op) {
    const onnx::NodeProto& proto = stored.proto;
    auto node =
        std::make_unique<Node>(Node{prefix_ + stored.name(), find_operator(proto, op), opset_});
    for (const std::string& name : proto.input())
      node->inputs.push_back(name.empty() ? nullptr : find(name, "input "));
    for (const std::string& name : proto.output())
      node->outputs.push_back(name.empty() ? graph_.add_value("") : find(name, ""));
    while (!node->inputs.empty() && !node->inputs.back()) node->inputs.pop_back();
    while (!node->outputs.empty() && node->outputs.back()->name.empty()) node->outputs.pop_back();

    std::vector<StoredAttribute> attributes = attributes_of(stored.attributes);
    const auto function =
        file_.functions.find(function_key(proto.domain(), proto.op_type(), proto.overload()));
    if (function != file_.functions.end()) return inline_call(function->second, *node, attributes);
    if (op == "Constant") {
      if (node->outputs.size() != 1) reject({"it must have one output"});
      return read_constant_node(attributes, file_.tensors, *node->output());
    }
    if (!node->op) return file_.unsupported.push_back({node->name, op});

    node->attributes = read_attributes(attributes, file_.tensors);
    if (file_.is_prepared)
      node->opset = checked_opset(node->attributes.integer(prepared::kOpsetAttribute, opset_));
    if (node->opset < kOldestOpset) upgrade_from_early_opset(*node, attributes, graph_);
    // Preparing checked the names, and added some of the engine's own.
    if (!file_.is_prepared) require_known_attributes(*node->op, attributes);
    upgrade_and_check(*node, graph_);
    for (const StoredAttribute& attribute : attributes) {
      if (attribute.graph) add_subgraph(*node, attribute.proto.name(), *attribute.graph);
    }
    if (op == "ai.onnx.preview.FlexAttention") return inline_flex_attention(*node, graph_);
    append(std::move(node));
  }

  void append(std::unique_ptr<Node> node) {
    for (Value* output : node->outputs) output->producer = node.get();
    graph_.nodes.push_back(std::move(node));
  }

  void add_subgraph(Node& node, const std::string& name, ByteRange range) {
    const auto graph = std::make_shared<Graph>(graph_.make_subgraph());
    Scope scope = nested(*graph, opset_);
    scope.outer_ = this;
    scope.arguments_ = arguments_;
    scope.read_graph(range);
    node.subgraphs.push_back({name, graph, node.inputs.size(), scope.captured_.size()});
    for (Value* value : scope.captured_) node.inputs.push_back(value);
  }

  void inline_call(const ModelFile::Function& function, const Node& call,
                   std::vector<StoredAttribute>& arguments) {
    const onnx::FunctionProto& proto = function.proto;
    if (std::ssize(call.inputs) > proto.input_size() ||
        std::ssize(call.outputs) > proto.output_size()) {
      reject({"its function has only ", proto.input_size(), " inputs and ", proto.output_size(),
              " outputs"});
    }
    for (const ByteRange range : function.default_attributes)
      arguments.emplace_back(file_.walker, range);
    Scope body = nested(graph_, default_opset(proto.opset_import(), opset_));
    body.arguments_ = arguments;
    body.prefix_ = call.name + '/';
    for (int i = 0; i < proto.input_size(); ++i) {
      count_structure(sizeof(std::string) + proto.input(i).size());
      body.define(proto.input(i), call.input(static_cast<size_t>(i)));
    }
    body.add_nodes(function.nodes);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      count_structure(kBytesPerParsedNode + call.name.size());
      Value* result = body.require(proto.output(static_cast<int>(i)), "output ");
      append(std::make_unique<Node>(Node{
          call.name, &operator_named("Identity"), kOldestOpset, {}, {result}, {call.outputs[i]}}));
    }
  }

  ModelFile& file_;
  Graph& graph_;
  int opset_;
  size_t depth_ = 0;
  std::map<std::string, Value*> values_;
  Scope* outer_ = nullptr;                      // Of a subgraph.
  std::vector<Value*> captured_;                // The values of `outer_` that it uses.
  std::span<const StoredAttribute> arguments_;  // Of the function call that it is within.
  std::string prefix_;                          // For its nodes' names.
};

}  // namespace

void ModelFile::add_function(ByteRange range) {
  using Proto = onnx::FunctionProto;
  Function function;
  walker.parse(range, function.proto, [&](int field, ByteRange contents) {
    if (field == Proto::kNodeFieldNumber) function.nodes.push_back(contents);
    if (field == Proto::kAttributeProtoFieldNumber) function.default_attributes.push_back(contents);
    return field == Proto::kNodeFieldNumber || field == Proto::kAttributeProtoFieldNumber;
  });
  const Proto& proto = function.proto;
  functions.emplace(function_key(proto.domain(), proto.name(), proto.overload()), function);
}

int default_opset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports,
                  int fallback) {
  for (const onnx::OperatorSetIdProto& opset : imports) {
    if (is_default_domain(opset.domain())) return checked_opset(opset.version());
  }
  return fallback;
}

void read_main_graph(ModelFile& file, ByteRange range, int opset, Graph& graph) {
  Scope(file, graph, opset).read_graph(range);
}

}  // namespace twinfer::engine
