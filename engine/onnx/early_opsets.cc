// Opsets 1 to 6, as rewrites into opset 7.
#include "engine/onnx/node_reader.h"
#include "engine/onnx/rare_readers.h"
#include "engine/ops/catalog.h"

namespace twinfer::engine {
namespace {

class EarlyNode {
 public:
  EarlyNode(Node& node, std::vector<StoredAttribute>& stored, Graph& graph)
      : node_(node), stored_(stored), graph_(graph), attributes_(node.attributes) {}

  void upgrade() {
    // These were hints, or switched on what is now always so.
    for (const char* name : {"consumed_inputs", "is_test", "output_sequence"}) take(name);
    const bool broadcasts = take("broadcast") && attributes_.flag("broadcast");
    if (is_any(
            {"Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Less", "Greater"}) &&
        take("axis") && broadcasts) {
      align_second_input(attributes_.integer("axis"));
    }
    if (is_any({"PRelu"})) align_slope();
    if (is_any({"Cast"}) && node_.opset < 6) number_the_type();
    if (is_any({"Concat"}) && !attributes_.has("axis")) attributes_.set_integer("axis", 1);
    if (is_any({"Reshape"}) && take("shape"))
      node_.inputs.push_back(integers(attributes_.integers("shape")));
    if (is_any({"Pad"}) && take("paddings"))
      attributes_.set_integers("pads", Shape(attributes_.integers("paddings")));
    if (is_any({"Tile"}) && node_.inputs.size() == 3) repeat_each_axis();
    if (is_any({"LpPool", "GlobalLpPool"}) && node_.opset < 2) make_order_whole();
    if (is_any({"Selu"}) && node_.opset < 6) {
      attributes_.set_real("alpha", attributes_.real("alpha", 1.6732F));
      attributes_.set_real("gamma", attributes_.real("gamma", 1.0507F));
    }
    if (is_any({"Upsample"}) && take("height_scale") && take("width_scale")) list_scales();
    if (is_any({"Split"}) && node_.input(1))
      node_.inputs[1] = cast(node_.inputs[1], ElementType::int64);
    drop_taken_attributes();
    node_.opset = kOldestOpset;
  }

 private:
  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> names) const {
    return std::ranges::count(names, node_.op->name) > 0;
  }

  /// Marks an attribute as known. False if there is none.
  bool take(std::string_view name) {
    taken_.push_back(name);
    return std::erase_if(stored_, [&](const auto& each) { return each.proto.name() == name; }) > 0;
  }

  Value* add(std::string_view op, std::initializer_list<Value*> inputs,
             const Attributes& attributes = {}) {
    if (std::ranges::count(inputs, nullptr) > 0) reject({"an input is missing"});
    Value* output = graph_.add_value("");
    auto node = std::make_unique<Node>(
        Node{node_.name, &operator_named(op), kPlainOpset, attributes, inputs, {output}});
    output->producer = graph_.nodes.emplace_back(std::move(node)).get();
    return output;
  }
  Value* integers(ShapeView list) {
    return graph_.add_constant(
        Tensor::of(graph_.allocator(), ElementType::int64, Shape{std::ssize(list)}, list));
  }
  Value* integer(int64_t number) { return integers(Shape{number}); }
  Value* cast(Value* value, ElementType type) {
    return add("Cast", {value}, Attributes().set_integer("to", static_cast<int64_t>(type)));
  }
  Value* join(std::initializer_list<Value*> lists) {
    return add("Concat", lists, Attributes().set_integer("axis", 0));
  }
  /// As a list of one. Ranks are not known yet, so this arithmetic is folded later.
  Value* rank_of(Value* value) { return add("Shape", {add("Shape", {value})}); }
  Value* ones(Value* count) { return add("Expand", {integer(1), add("Max", {count, integer(0)})}); }

  void append_axes_to_second_input(Value* count) {
    Value* second = node_.input(1);
    node_.inputs[1] = add("Reshape", {second, join({add("Shape", {second}), ones(count)})});
  }

  /// The second input's first axis met this axis of the first, where now their last axes meet.
  void align_second_input(int64_t axis) {
    Value* from_axis_on = axis < 0 ? add("Neg", {integer(axis)})
                                   : add("Sub", {rank_of(node_.input(0)), integer(axis)});
    append_axes_to_second_input(add("Sub", {from_axis_on, rank_of(node_.input(1))}));
  }

  /// A list of slopes had one for each channel.
  void align_slope() {
    const Value* slope = node_.input(1);
    const bool is_list = slope && slope->info.shape && slope->info.shape->size() == 1;
    if (is_list) align_second_input(1);
  }

  void number_the_type() {
    onnx::TensorProto::DataType type{};
    const Attribute* name = attributes_.find("to");
    if (!name || name->kind != Attribute::Kind::text) return;
    if (!onnx::TensorProto::DataType_Parse(name->text, &type))
      reject({"there is no element type ", Quoted{name->text}});
    attributes_.set_integer("to", type);
  }

  /// Tile took one count and one axis.
  void repeat_each_axis() {
    const auto as_list = [&](size_t input) {
      return add("Reshape", {cast(node_.inputs[input], ElementType::int64), integer(1)});
    };
    Value* axis = as_list(2);
    Value* after = add("Sub", {add("Sub", {rank_of(node_.inputs[0]), axis}), integer(1)});
    node_.inputs = {node_.inputs[0], join({ones(axis), as_list(1), ones(after)})};
  }

  void make_order_whole() {
    const float order = attributes_.real("p", 2);
    if (!(order >= 1 && order <= INT16_MAX) || order != static_cast<float>(static_cast<int>(order)))
      decline({"p must be a whole number"});
    attributes_.set_integer("p", static_cast<int64_t>(order));
  }

  void list_scales() {
    const std::vector<float> scales{1, 1, attributes_.real("height_scale", 1),
                                    attributes_.real("width_scale", 1)};
    attributes_.add("scales", Attribute::Kind::reals).reals = scales;
    if (attributes_.text("mode", "") == "bilinear") attributes_.set_text("mode", "linear");
  }

  /// So that a file which is written from the graph has only attributes of opset 7.
  void drop_taken_attributes() {
    Attributes kept;
    for (const Attribute& attribute : attributes_.all()) {
      if (std::ranges::count(taken_, attribute.name) == 0 ||
          node_.op->has_attribute(attribute.name))
        kept.add(attribute.name, attribute.kind) = attribute;
    }
    attributes_ = kept;
  }

  /// The first in which Max takes integers.
  static constexpr int kPlainOpset = 12;

  Node& node_;
  std::vector<StoredAttribute>& stored_;
  Graph& graph_;
  Attributes& attributes_;
  std::vector<std::string_view> taken_;
};

}  // namespace

void upgrade_from_early_opset(Node& node, std::vector<StoredAttribute>& stored, Graph& graph) {
  EarlyNode(node, stored, graph).upgrade();
}

}  // namespace twinfer::engine
