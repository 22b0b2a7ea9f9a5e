#include "engine/ops/operator.h"

namespace twinfer::engine {
namespace {

/// Padding takes two numbers for each axis.
constexpr size_t kLongestShapeList = 2 * kMaxRank;

/// The traits of which an operator needs one, to take or give such a tensor. None if any can.
int traits_needed_for(const TensorInfo& tensor) {
  constexpr int kLeavesElements = Operator::kRareValues | Operator::kShapeOnly;
  if (tensor.has_keys()) return Operator::kRareValues;
  if (tensor.type == ElementType::string) return kLeavesElements | Operator::kContainers;
  // Most operators move elements by their width in bytes.
  if (!is_rare(tensor.type))
    return is_packed(tensor.type) ? kLeavesElements | Operator::kView | Operator::kPacked : 0;
  return kLeavesElements | Operator::kView |
         (is_packed(tensor.type) ? 0 : Operator::kMoves | Operator::kContainers);
}

void refuse_storage_types(const Inference& node) {
  const auto check = [&](const TensorInfo* tensor) {
    const int needed = tensor ? traits_needed_for(*tensor) : 0;
    if (needed == 0 || (node.node.op->traits & needed) != 0) return;
    if (tensor->has_keys()) decline({"it does not support maps"});
    decline({"it does not support ", tensor->type, " tensors; cast or dequantize them first"});
  };
  for (const TensorInfo* input : node.inputs) check(input);
  for (const TensorInfo& output : node.outputs) check(&output);
}

}  // namespace

bool OperatorNames::has_attribute(std::string_view attribute) const {
  for (std::string_view rest = attributes; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    if (word == attribute) return true;
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
  return false;
}

std::optional<Dims> Inference::integers(size_t input) const {
  if (!has(input)) return Dims();
  const TensorInfo& info = *inputs[input];
  if (!is_index(info.type)) reject({"input ", input, " must be int64 or int32, not ", info.type});
  if (info.shape && info.shape->size() > 1) {
    reject({"input ", input, " must be a list, but has shape ", to_text(*info.shape)});
  }
  if (info.constant) {
    if (info.constant.size() > std::max(kLongestShapeList, outputs.size())) {
      fail(ErrorCode::limit_exceeded,
           {"input ", input, " has ", info.constant.size(),
            " numbers, but a tensor may have at most ", kMaxRank, " dimensions"});
    }
    Dims elements;
    for (size_t i = 0; i < info.constant.size(); ++i) {
      elements.emplace_back(element_at<int64_t>(info.constant.view(), i));
    }
    return elements;
  }
  if (info.elements || !info.shape) return info.elements;
  const Dim count = product(*info.shape);
  if (!count.is_constant() || count.value() > int64_t{kLongestShapeList}) return std::nullopt;
  return Dims(static_cast<size_t>(count.value()), Dim::unknown());
}

std::optional<std::vector<int64_t>> Inference::constants(size_t input) const {
  const auto elements = integers(input);
  return elements ? constants_of(*elements) : std::nullopt;
}

std::optional<Dims> Inference::shape_elements(size_t input) const {
  const TensorInfo& info = *inputs[input];
  const bool is_short = !info.constant || info.constant.size() <= kLongestShapeList;
  if (!is_index(info.type) || !info.shape || info.shape->size() > 1 || !is_short) return {};
  return integers(input);
}

void Inference::set_shape(const Dims& shape, size_t output) const {
  if (shape.size() > kMaxRank) fail_rank_limit();
  for (const Dim& dim : shape) {
    if (dim.is_constant() && dim.value() < 0) {
      reject({"the output would have the negative shape ", to_text(shape)});
    }
  }
  if (output < outputs.size()) outputs[output].shape = shape;
}

void Invocation::copy(const StridedCopy& box) const {
  if (element_count(box.shape) > 0) mover ? mover->copy(box) : copy_strided(box);
}

void Invocation::copy(const TensorView& from, std::byte* to) const {
  copy({Shape{std::ssize(from.bytes())}, 1, from.data, {1}, to, {1}});
}

void Invocation::for_ranges(size_t count, size_t bytes_each, RangeVisitor visit) const {
  mover ? mover->for_ranges(count, bytes_each, visit) : visit(0, count);
}

PerAxis<int64_t> Invocation::integers(size_t index) const {
  const TensorView list = input(index);
  PerAxis<int64_t> result(list ? list.size() : 0);
  if (list) read_elements(list, 0, 1, result.size(), result.data());
  return result;
}

Tensor Invocation::widened(size_t index) const {
  return input(index) ? converted(allocator, inputs[index], ElementType::float64) : Tensor();
}

TensorView Production::create_output(size_t index, ShapeView shape) const {
  outputs[index] = Tensor(allocator, node.outputs[index]->info.type, shape);
  return outputs[index].tensor.view();
}

std::vector<TensorInfo> infer(const Node& node, std::span<const TensorInfo* const> inputs) {
  for (size_t i = 0; i < inputs.size() && !node.op->has(Operator::kContainers); ++i) {
    if (inputs[i] && !inputs[i]->is_tensor()) {
      reject({"input ", i, " must be a tensor, not a sequence, a map or an optional"});
    }
  }
  std::vector<TensorInfo> outputs(node.outputs.size());
  const Inference inference{node, node.attributes, inputs, outputs};
  node.op->type_rule(inference);
  refuse_storage_types(inference);
  if (node.op->has(Operator::kAnyRank) ||
      std::ranges::all_of(inputs, [](const TensorInfo* input) { return !input || input->shape; })) {
    node.op->shape_rule(inference);
  }
  for (TensorInfo& output : outputs) {
    const bool is_list = is_index(output.type) && output.shape && output.shape->size() <= 1;
    if (!is_list || (output.elements && output.elements->size() > kLongestShapeList)) {
      output.elements.reset();
    }
  }
  return outputs;
}

std::vector<TensorInfo> infer(const Node& node, std::span<const Datum> inputs) {
  std::vector<TensorInfo> infos(inputs.size());
  std::vector<const TensorInfo*> pointers(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!node.inputs[i]) continue;
    const TensorInfo& declared = node.inputs[i]->info;
    const TensorView view = inputs[i].view();
    const bool is_tensor = inputs[i] && declared.is_tensor();
    infos[i] = is_tensor ? TensorInfo(view.type, view.shape) : declared;
    if (is_tensor) infos[i].constant = inputs[i].tensor;
    pointers[i] = &infos[i];
  }
  return infer(node, pointers);
}

Shape settled_shape(const TensorInfo& info) {
  // Once every input is known, only overflow leaves a dimension unknown.
  const auto sizes = info.shape ? constants_of(*info.shape) : std::nullopt;
  if (!sizes) fail(ErrorCode::limit_exceeded, {"the output has more than 2^40 elements"});
  checked_byte_size(info.type, *sizes);
  return ShapeView(*sizes);
}

Tensor inferred_tensor(const TensorInfo& info, Allocator& allocator) {
  const auto elements = info.elements ? constants_of(*info.elements) : std::nullopt;
  if (!elements) return {};
  Tensor tensor(allocator, info.type, settled_shape(info));
  write_elements(elements->data(), elements->size(), tensor.view(), 0);
  return tensor;
}

std::vector<Tensor> evaluate(const Node& node, std::span<const Tensor> inputs,
                             std::span<const TensorInfo> outputs, Allocator& allocator) {
  if (Tensor inferred = outputs.size() == 1 ? inferred_tensor(outputs[0], allocator) : Tensor()) {
    return {inferred};
  }
  std::vector<Tensor> results;
  results.reserve(outputs.size());
  std::vector<TensorView> views;
  views.reserve(inputs.size() + outputs.size());
  for (const Tensor& input : inputs) views.push_back(input.view());
  bool has_elements = false;
  for (const TensorInfo& output : outputs) {
    views.push_back(results.emplace_back(allocator, output.type, settled_shape(output)).view());
    has_elements |= results.back().size() > 0;
  }
  const Operands operands{std::span(views).first(inputs.size()),
                          std::span(views).last(outputs.size())};
  if (has_elements) node.op->run({operands, node, node.attributes, allocator});
  return results;
}

std::string describe(const Node& node) {
  return compose({"node ", Quoted{node.name}, " (", shown_name(*node.op), ")"});
}

}  // namespace twinfer::engine
