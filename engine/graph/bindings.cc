#include "engine/graph/bindings.h"

#include "engine/core/conversion.h"
#include "engine/core/message.h"

namespace twinfer::engine {

PlaceholderBindings::PlaceholderBindings(std::shared_ptr<const Signature> signature,
                                         std::shared_ptr<Allocator> allocator)
    : signature_(std::move(signature)),
      allocator_(std::move(allocator)),
      entries_(signature_->size()) {}

void PlaceholderBindings::set(size_t index, const Datum& datum) {
  const Placeholder& placeholder = (*signature_)[index];
  if (index >= signature_->first_output()) {
    // Files often declare an output's shape wrongly, so only a run can check it.
    Placeholder{.name = placeholder.name, .type = placeholder.type, .kind = placeholder.kind}.check(
        datum.view(), "output");
    Datum destination = datum;
    destination.bring_to_host(*allocator_);
    // No tensor has room for other strings than its own.
    entries_[index] = {destination.tensor, placeholder.type != ElementType::string};
    return;
  }
  // Programs written for onnxruntime often pass shape [1] where the model declares a scalar.
  const bool is_scalar =
      placeholder.shape && placeholder.shape->empty() && datum.tensor.shape() == Shape{1};
  const Datum admitted = is_scalar ? datum.tensor.reshaped({}) : datum;
  placeholder.check(admitted.view(), "input");
  entries_[index] = {admitted};
}

void PlaceholderBindings::set_parts(size_t index, ValueKind kind, std::span<const Tensor> parts) {
  const Placeholder& input = (*signature_)[index];
  const auto require = [&](bool holds, Message fault) {
    if (!holds) fail(ErrorCode::invalid_input, {signature_->describe(index), compose(fault)});
  };
  const bool is_map = kind == ValueKind::map;
  require(index < signature_->inputs.size() && input.kind == kind,
          {" does not take a ", is_map ? "map" : "sequence"});
  Datum datum;
  datum.sequence = Sequence(*allocator_);
  for (const Tensor& part : parts) {
    const bool is_keys = is_map && &part == parts.data();
    const ElementType type = is_keys ? input.key_type : input.type;
    require(part.type() == type, {" has ", is_keys ? "keys" : "elements", " of type ", part.type(),
                                  ", but the model wants ", type});
    require(!is_map || part.shape() == Shape{static_cast<int64_t>(parts[0].size())},
            {" must have a list of keys, and as many values"});
    datum.sequence.append(part);
  }
  entries_[index] = {datum};
}

const Datum& PlaceholderBindings::datum(size_t index) const {
  if (has(index)) return entries_[index].datum;
  if (index < signature_->first_output()) {
    fail(ErrorCode::invalid_input, {signature_->describe(index), " is missing"});
  }
  fail(ErrorCode::invalid_argument,
       {signature_->describe(index),
        (*signature_)[index].is_optional ? " is an empty optional" : " has not been computed"});
}

Tensor PlaceholderBindings::on_host(size_t index) const {
  Datum copy = datum(index);
  if (copy.tensor) return copy.tensor;
  if (copy.sequence) {
    if ((*signature_)[index].kind != ValueKind::sequence) return copy.sequence.tensors()[1];
    decline({signature_->describe(index), " is a sequence; ask for the other outputs by name"});
  }
  copy.bring_to_host(*allocator_);
  canonicalize_nans(copy.tensor.view());
  // To its caller a cache is a tensor like any other, whose elements it may change.
  if (copy.device->as_cache()) entries_[index].datum = copy.tensor;
  return copy.tensor;
}

Tensor PlaceholderBindings::make_tensor(size_t index, std::optional<ShapeView> shape) const {
  const Placeholder& placeholder = (*signature_)[index];
  if (placeholder.initial && !shape)
    return converted(*allocator_, placeholder.initial.view(), placeholder.type);
  const auto is_fixed = [](const Placeholder::Dimension& dimension) {
    return dimension.size.has_value();
  };
  if (!shape && (!placeholder.shape || !std::ranges::all_of(*placeholder.shape, is_fixed))) {
    fail(ErrorCode::invalid_argument,
         {signature_->describe(index), " has no fixed shape, so give it one"});
  }
  Shape sizes = shape.value_or(ShapeView());
  for (size_t axis = 0; !shape && axis < placeholder.shape->size(); ++axis)
    sizes.push_back(*(*placeholder.shape)[axis].size);
  return zeros(*allocator_, placeholder.type, sizes);
}

void PlaceholderBindings::feed_back(size_t output, size_t input) {
  const Signature& signature = *signature_;
  if (output < signature.first_output() || input >= signature.first_output() ||
      signature[output].type != signature[input].type ||
      signature[output].kind != ValueKind::tensor || signature[output].is_optional) {
    fail(ErrorCode::invalid_argument,
         {"cannot feed ", signature[output].type, " ", signature.describe(output), " back to ",
          signature[input].type, " ", signature.describe(input)});
  }
  std::erase_if(feedback_, [&](const Feedback& link) { return link.input == input; });
  feedback_.push_back({output, input});
}

}  // namespace twinfer::engine
