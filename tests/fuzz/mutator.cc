#include "tests/fuzz/mutator.h"

#include <cstring>
#include <vector>

#include "engine/api/experimental/conformance.h"
#include "onnx-ml.pb.h"
#include "tests/fuzz/dice.h"

namespace twinfer::test {
namespace {

using onnx::AttributeProto;
using onnx::GraphProto;
using onnx::ModelProto;
using onnx::NodeProto;
using onnx::TensorProto;

constexpr int64_t kMostWeights = 2048;
constexpr std::array kTypes{1,  1,  1,  2,  3,  4,  5,  6,  7,  7,  8,  9,
                            10, 11, 12, 13, 16, 17, 20, 21, 22, 23, 24, 26};

size_t bits_of(int type) {
  const bool is_known = std::ranges::count(kTypes, type) > 0;
  return is_known ? byte_size(static_cast<ElementType>(type), 8) : 8;
}

class Mutator {
 public:
  Mutator(ModelProto& model, const ModelProto& donor, uint32_t seed)
      : model_(model), donor_(donor), dice_(seed) {}

  void mutate() {
    do {
      change_graph(*model_.mutable_graph());
    } while (dice_.one_in(3));
    if (dice_.one_in(8)) free_sizes();
  }

 private:
  /// What is wrong with the model's shapes is then found only by a run.
  void free_sizes() {
    for (auto& input : *model_.mutable_graph()->mutable_input()) {
      if (!input.type().tensor_type().has_shape()) continue;
      for (auto& dim : *input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim())
        dim.clear_value();
    }
  }
  /// Null for an empty list.
  template <class List>
  auto* any(List* list) {
    return list->empty() ? nullptr : list->Mutable(index_in(*list));
  }
  template <class List>
  int index_in(const List& list) {
    return static_cast<int>(dice_.below(static_cast<size_t>(list.size())));
  }
  /// Removes an element, or repeats one.
  template <class List>
  void resize(List* list) {
    if (list->empty()) {
      list->Add();
    } else if (dice_.one_in(2)) {
      list->erase(list->begin() + index_in(*list));
    } else {
      const auto copy = list->Get(index_in(*list));
      *list->Add() = copy;
    }
  }

  std::string any_value(const GraphProto& graph) {
    std::vector<std::string> names{""};
    for (const auto& input : graph.input()) names.push_back(input.name());
    for (const auto& tensor : graph.initializer()) names.push_back(tensor.name());
    for (const auto& node : graph.node())
      names.insert(names.end(), node.output().begin(), node.output().end());
    return dice_.pick(names);
  }

  void change_graph(GraphProto& graph) {
    switch (dice_.below(16)) {
      case 0:
      case 1:
      case 2:
        if (auto* input = any(graph.mutable_input())) change_type(*input->mutable_type());
        return;
      case 3:
      case 4:
      case 5:
        if (auto* sparse = any(graph.mutable_sparse_initializer())) return change_sparse(*sparse);
        if (auto* tensor = any(graph.mutable_initializer())) return change_tensor(*tensor);
        [[fallthrough]];
      case 6:
        return make_constant(graph);
      case 7:
        return change_ends(graph);
      case 8:
        return append_from_donor(graph);
      default:
        if (auto* node = any(graph.mutable_node())) change_node(*node, graph);
    }
  }

  void change_ends(GraphProto& graph) {
    switch (dice_.below(6)) {
      case 0:
        return graph.add_output()->set_name(any_value(graph));
      case 1:
        return resize(dice_.one_in(2) ? graph.mutable_input() : graph.mutable_output());
      case 2:
        return resize(graph.mutable_node());
      case 3:
        if (auto* opset = any(model_.mutable_opset_import()))
          opset->set_version(static_cast<int64_t>(dice_.below(31)));
        return;
      case 4:
        if (auto* function = any(model_.mutable_functions())) {
          if (auto* node = any(function->mutable_node())) change_node(*node, graph);
        }
        return;
      default:
        if (auto* output = any(graph.mutable_output())) output->clear_type();
    }
  }

  /// Puts the type in a sequence, an optional or a map.
  void contain(onnx::TypeProto& type) {
    const onnx::TypeProto held = type;
    const size_t choice = dice_.below(3);
    if (choice == 0) *type.mutable_sequence_type()->mutable_elem_type() = held;
    if (choice == 1) *type.mutable_optional_type()->mutable_elem_type() = held;
    if (choice < 2) return;
    type.mutable_map_type()->set_key_type(dice_.pick(kTypes));
    *type.mutable_map_type()->mutable_value_type() = held;
  }

  void change_type(onnx::TypeProto& type) {
    if (dice_.one_in(20)) return contain(type);
    auto& tensor = *type.mutable_tensor_type();
    auto* dims = tensor.mutable_shape()->mutable_dim();
    auto* dim = any(dims);
    const size_t choice = dice_.below(10);
    if (choice == 0) return tensor.set_elem_type(dice_.pick(kTypes));
    if (choice == 1) return tensor.clear_shape();
    if (choice == 2 || !dim) return resize(dims);
    if (choice <= 4) return dim->set_dim_param(dice_.one_in(2) ? "n" : "m");
    dim->set_dim_value(dice_.one_in(3) ? dice_.integer() : static_cast<int64_t>(dice_.below(20)));
  }

  /// Gives it as many bytes as its shape and type call for, if they are few.
  static void fit_data(TensorProto& tensor) {
    double count = 1;
    for (const int64_t size : tensor.dims()) count *= static_cast<double>(size);
    if (!(count >= 0 && count <= kMostWeights)) return;
    tensor.clear_string_data();
    for (int i = 0; tensor.data_type() == TensorProto::STRING && i < count; ++i)
      tensor.add_string_data("1");
    tensor.clear_float_data();
    tensor.clear_int32_data();
    tensor.clear_int64_data();
    tensor.mutable_raw_data()->resize(
        (static_cast<size_t>(count) * bits_of(tensor.data_type()) + 7) / 8);
  }

  void change_element(TensorProto& tensor) {
    if (auto* integer = any(tensor.mutable_int64_data())) *integer = dice_.integer();
    if (auto* real = any(tensor.mutable_float_data())) *real = dice_.real();
    const size_t width = std::max<size_t>(bits_of(tensor.data_type()) / 8, 1);
    if (tensor.raw_data().size() < width) return;
    std::string& bytes = *tensor.mutable_raw_data();
    const int64_t integer = dice_.integer();
    const float real = dice_.real();
    std::memcpy(
        &bytes[dice_.below(bytes.size() / width) * width],
        tensor.data_type() == TensorProto::FLOAT ? static_cast<const void*>(&real) : &integer,
        width);
  }

  void change_tensor(TensorProto& tensor) {
    const size_t choice = dice_.below(8);
    if (choice >= 4) return change_element(tensor);
    if (choice == 0) {
      tensor.set_data_type(dice_.pick(kTypes));
    } else if (choice == 1 || tensor.dims().empty()) {
      resize(tensor.mutable_dims());
    } else {
      *any(tensor.mutable_dims()) = dice_.integer();
    }
    fit_data(tensor);
  }

  void change_sparse(onnx::SparseTensorProto& sparse) {
    auto* size = any(sparse.mutable_dims());
    if (size && dice_.one_in(3)) *size = dice_.integer();
    change_tensor(dice_.one_in(2) ? *sparse.mutable_values() : *sparse.mutable_indices());
  }

  /// So that folding and the tuned layers see it, and its elements can be changed in turn.
  void make_constant(GraphProto& graph) {
    if (graph.input().empty()) return;
    const auto input = graph.input().begin() + index_in(graph.input());
    TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(input->name());
    tensor.set_data_type(input->type().tensor_type().elem_type());
    for (const auto& dim : input->type().tensor_type().shape().dim())
      tensor.add_dims(dim.has_dim_value() ? dim.dim_value() : 2);
    fit_data(tensor);
    for (int i = 0; i < 4; ++i) change_element(tensor);
    if (!dice_.one_in(8)) graph.mutable_input()->erase(input);
  }

  /// Puts one of the donor's nodes after this graph's, with any constants that it reads.
  void append_from_donor(GraphProto& graph) {
    const GraphProto& source = donor_.graph();
    if (source.node().empty()) return;
    NodeProto node = dice_.pick(source.node());
    const std::string suffix = "'" + std::to_string(graph.node_size());
    for (std::string& input : *node.mutable_input()) {
      const auto constant = std::ranges::find(source.initializer(), input, &TensorProto::name);
      if (constant == source.initializer().end()) {
        input = any_value(graph);
      } else {
        (*graph.add_initializer() = *constant).set_name(input += suffix);
      }
    }
    for (std::string& output : *node.mutable_output())
      graph.add_output()->set_name(output += suffix);
    *graph.add_node() = node;
  }

  void change_node(NodeProto& node, const GraphProto& graph) {
    static const std::vector<std::string> operators = experimental::operator_names();
    switch (dice_.below(12)) {
      case 0: {
        const std::string name = dice_.pick(operators);
        const size_t dot = node.domain() == "twinfer" ? std::string::npos : name.rfind('.');
        node.set_op_type(name.substr(dot + 1));
        if (dot != std::string::npos) node.set_domain(name.substr(0, dot));
        return;
      }
      case 1:
        if (auto* input = any(node.mutable_input())) *input = any_value(graph);
        return;
      case 2:
        return resize(node.mutable_input());
      case 3:
        if (dice_.one_in(2)) return resize(node.mutable_output());
        return node.add_output("extra" + std::to_string(node.output_size()));
      case 4:
        return resize(node.mutable_attribute());
      case 5:
      case 6:
        return borrow_attribute(node);
      default:
        if (auto* attribute = any(node.mutable_attribute())) change_attribute(*attribute);
    }
  }

  void borrow_attribute(NodeProto& node) {
    if (donor_.graph().node().empty()) return;
    const NodeProto lender = dice_.pick(donor_.graph().node());
    if (lender.attribute().empty()) return;
    const AttributeProto attribute = dice_.pick(lender.attribute());
    auto& own = *node.mutable_attribute();
    const auto namesake = std::ranges::find(own, attribute.name(), &AttributeProto::name);
    *(namesake == own.end() ? own.Add() : &*namesake) = attribute;
  }

  void change_attribute(AttributeProto& attribute) {
    if (attribute.has_g()) return change_graph(*attribute.mutable_g());
    if (attribute.has_t()) return change_tensor(*attribute.mutable_t());
    if (attribute.has_sparse_tensor()) return change_sparse(*attribute.mutable_sparse_tensor());
    if (attribute.has_i()) return attribute.set_i(dice_.integer());
    if (attribute.has_f()) return attribute.set_f(dice_.real());
    if (!attribute.s().empty()) {
      std::string& text = *attribute.mutable_s();
      const char letter = dice_.pick(std::string_view("ijk.,->()[]{}*|\\^"));
      text[dice_.below(text.size())] = letter;
    }
    if (auto* real = any(attribute.mutable_floats())) *real = dice_.real();
    if (!attribute.strings().empty()) return resize(attribute.mutable_strings());
    if (attribute.ints().empty()) return;
    if (dice_.one_in(6)) return resize(attribute.mutable_ints());
    *any(attribute.mutable_ints()) = dice_.integer();
  }

  ModelProto& model_;
  const ModelProto& donor_;
  Dice dice_;
};

}  // namespace

std::optional<std::string> mutated(std::string_view model, std::string_view donor, uint32_t seed) {
  ModelProto changed;
  ModelProto lender;
  if (!changed.ParseFromArray(model.data(), static_cast<int>(model.size()))) return std::nullopt;
  if (!lender.ParseFromArray(donor.data(), static_cast<int>(donor.size()))) lender.Clear();
  Mutator(changed, lender, seed).mutate();
  return changed.SerializeAsString();
}

}  // namespace twinfer::test
