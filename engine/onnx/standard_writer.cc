#include "engine/onnx/standard_writer.h"

#include <map>
#include <set>

#include "engine/core/fingerprint.h"
#include "engine/graph/unique_names.h"
#include "engine/onnx/node_reader.h"
#include "engine/onnx/part_writers.h"
#include "engine/ops/operator.h"

namespace twinfer::engine {
namespace {

/// The IR version of opset 13. From it on, an initializer need not be listed as an input.
constexpr int64_t kOldestIrVersion = 7;

/// What all the graphs of a file share.
struct FileScope {
  UniqueNames values;
  UniqueNames nodes;
  std::set<std::string> domains;
};

class StandardWriter {
 public:
  StandardWriter(const Graph& graph, onnx::GraphProto& proto, FileScope& file,
                 StandardWriter* main = nullptr)
      : graph_(graph),
        proto_(proto),
        file_(file),
        main_(main ? *main : *this),
        names_(graph.values.size()) {}

  void write_main() {
    const Signature& signature = graph_.signature;
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      const Placeholder& input = signature.inputs[i];
      file_.values.reserve(names_[graph_.inputs[i]->id] = input.name);
      write_placeholder(input, input.name, input.type, *proto_.add_input());
    }
    std::vector<size_t> copies;  // Outputs that are constants, or have another name already.
    for (size_t i = 0; i < signature.outputs.size(); ++i) {
      const Placeholder& output = signature.outputs[i];
      write_placeholder(output, output.name, output.type, *proto_.add_output());
      if (!file_.values.reserve(output.name)) continue;
      const Value& value = *graph_.outputs[i];
      if (value.is_constant() || !names_[value.id].empty()) {
        copies.push_back(i);
      } else {
        names_[value.id] = output.name;
      }
    }
    for (const auto& node : graph_.nodes) write_node(*node);
    for (const size_t i : copies) write_copy(graph_.outputs[i], signature.outputs[i].name);
  }

 private:
  void write_inner() {
    const Signature& signature = graph_.signature;
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      const Value* input = graph_.inputs[i];
      declare(signature.inputs[i], name_of(input), input->info, *proto_.add_input());
    }
    for (const auto& node : graph_.nodes) write_node(*node);
    for (size_t i = 0; i < signature.outputs.size(); ++i) {
      const Value* output = graph_.outputs[i];
      const std::string name = output->is_constant()
                                   ? write_copy(output, file_.values.claim("output"))
                                   : name_of(output);
      declare(signature.outputs[i], name, output->info, *proto_.add_output());
    }
  }

  /// A subgraph may leave out a type, which its node then gives.
  static void declare(const Placeholder& placeholder, const std::string& name,
                      const TensorInfo& info, onnx::ValueInfoProto& proto) {
    if (!info.shape) return proto.set_name(name);
    write_placeholder(placeholder, name, info.type, proto);
  }

  std::string name_of(const Value* value) {
    if (!value) return {};
    std::string& name = names_[value->id];
    if (!name.empty()) return name;
    if (value->is_constant()) {
      // Branches share their weights, but shape inference reads only a graph's own constants.
      name = (is_small(value->info) ? *this : main_).write_constant(value->read(), value->name);
    } else if (!value->name.empty()) {
      name = file_.values.claim(value->name);
    }
    return name;
  }

  std::string write_constant(const Tensor& tensor, const std::string& wanted_name) {
    auto& alike = constants_[fingerprint({&tensor, 1})];
    for (const auto& [other, name] : alike) {
      if (other.type() == tensor.type() && other.shape() == tensor.shape() &&
          std::ranges::equal(other.bytes(), tensor.bytes()))
        return name;
    }
    onnx::TensorProto& initializer = *proto_.add_initializer();
    initializer.set_name(file_.values.claim(wanted_name.empty() ? "constant" : wanted_name));
    write_tensor(tensor, initializer);
    return alike.emplace_back(tensor, initializer.name()).second;
  }

  std::string write_copy(const Value* value, const std::string& name) {
    const std::string source = name_of(value);
    onnx::NodeProto& proto = *proto_.add_node();
    proto.set_op_type("Identity");
    proto.add_input(source);
    proto.add_output(name);
    return name;
  }

  void write_node(const Node& node) {
    if (is(&node, "Optional") && node.attributes.has("type"))
      decline({describe(node), ": its attribute \"type\" cannot be written"});
    onnx::NodeProto& proto = *proto_.add_node();
    if (!node.name.empty()) proto.set_name(file_.nodes.claim(node.name));
    const std::string op(node.op->name);
    const size_t dot = op.rfind('.');
    proto.set_op_type(op.substr(dot + 1));
    if (dot != std::string::npos) proto.set_domain(*file_.domains.insert(op.substr(0, dot)).first);
    for (size_t i = 0; i < node.own_inputs(); ++i) proto.add_input(name_of(node.inputs[i]));
    for (const Value* output : node.outputs) proto.add_output(name_of(output));
    write_attributes(node.attributes, proto);
    for (const Subgraph& subgraph : node.subgraphs)
      write_subgraph(node, subgraph, *proto.add_attribute());
  }

  void write_subgraph(const Node& node, const Subgraph& subgraph, onnx::AttributeProto& proto) {
    proto.set_name(subgraph.name);
    proto.set_type(onnx::AttributeProto::GRAPH);
    proto.mutable_g()->set_name(subgraph.name);
    const Graph& graph = *subgraph.graph;
    StandardWriter inner(graph, *proto.mutable_g(), file_, &main_);
    for (size_t i = 0; i < subgraph.captures; ++i) {
      inner.names_[graph.inputs[graph.signature.inputs.size() + i]->id] =
          name_of(node.inputs[subgraph.first_capture + i]);
    }
    inner.write_inner();
  }

  const Graph& graph_;
  onnx::GraphProto& proto_;
  FileScope& file_;
  StandardWriter& main_;
  std::vector<std::string> names_;  // By the values' ids.
  std::map<std::string, std::vector<std::pair<Tensor, std::string>>> constants_;  // By fingerprint.
};

void write_imports(int opset, std::set<std::string> domains, onnx::ModelProto& model) {
  domains.emplace();
  for (onnx::OperatorSetIdProto& import : *model.mutable_opset_import()) {
    const bool is_default = is_default_domain(import.domain());
    if (is_default) import.set_version(opset);
    domains.erase(is_default ? "" : import.domain());
  }
  for (const std::string& domain : domains) {
    onnx::OperatorSetIdProto& import = *model.add_opset_import();
    import.set_domain(domain);
    import.set_version(domain.empty() ? opset : 1);
  }
}

}  // namespace

ModelHeader read_header(const ByteSource& source) {
  using Model = onnx::ModelProto;
  using GraphProto = onnx::GraphProto;
  MessageWalker walker(source);
  Model model;
  ByteRange graph;
  walker.parse({0, source.size}, model, [&](int field, ByteRange contents) {
    if (field == Model::kGraphFieldNumber) graph = contents;
    return field == Model::kGraphFieldNumber || field == Model::kFunctionsFieldNumber ||
           field == Model::kTrainingInfoFieldNumber;
  });
  walker.parse(graph, *model.mutable_graph(), [](int field, ByteRange /*contents*/) {
    return field != GraphProto::kNameFieldNumber && field != GraphProto::kDocStringFieldNumber;
  });
  return {model.SerializeAsString()};
}

std::vector<std::byte> write_standard_model(const Graph& graph, int opset,
                                            const ModelHeader& header) {
  onnx::ModelProto model;
  if (!model.ParseFromString(header.message)) reject({"its header cannot be read"});
  model.set_ir_version(std::max(model.ir_version(), kOldestIrVersion));
  if (model.graph().name().empty()) model.mutable_graph()->set_name("main");
  FileScope file;
  StandardWriter(graph, *model.mutable_graph(), file).write_main();
  write_imports(opset, file.domains, model);
  return serialize(model, "a quantized model");
}

}  // namespace twinfer::engine
