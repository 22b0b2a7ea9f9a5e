#include "engine/graph/bindings.h"

#include "engine/core/message.h"

namespace twinfer::engine {

PlaceholderBindings::PlaceholderBindings(std::shared_ptr<const Signature> signature)
    : signature_(std::move(signature)),
      inputs_(signature_->inputs.size()),
      outputs_(signature_->outputs.size()) {}

void PlaceholderBindings::set_input(std::string_view name, const Tensor& tensor) {
  const size_t index = signature_->input_index(name);
  inputs_[index] = signature_->inputs[index].admit(tensor);
}

const Tensor& PlaceholderBindings::input(size_t index) const {
  if (!inputs_[index]) {
    fail(ErrorCode::invalid_input,
         {"input ", Quoted{signature_->inputs[index].name}, " is missing"});
  }
  return inputs_[index];
}

const Tensor& PlaceholderBindings::get(std::string_view name) const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (signature_->inputs[i].name == name) return input(i);
  }
  const Tensor& output = outputs_[signature_->output_index(name)];
  if (!output) {
    fail(ErrorCode::invalid_argument, {"output ", Quoted{name}, " has not been computed"});
  }
  return output;
}

}  // namespace twinfer::engine
