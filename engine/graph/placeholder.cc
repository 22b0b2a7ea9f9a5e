#include "engine/graph/placeholder.h"

#include "engine/core/message.h"

namespace twinfer::engine {
namespace {

using Declared = std::vector<Placeholder::Dimension>;

bool fits(const Declared& declared, ShapeView shape) {
  return std::ranges::equal(declared, shape, [](const auto& dimension, int64_t size) {
    return dimension.size.value_or(size) == size;
  });
}

std::string to_text(const Declared& declared) {
  std::string text;
  for (const auto& [size, name] : declared) {
    const std::string quoted = compose({Quoted{name.empty() ? "?" : std::string_view(name)}});
    text += text.empty() ? "" : ",";
    text += size ? std::to_string(*size) : quoted.substr(1, quoted.rfind('"') - 1);
  }
  return compose({"[", text, "]"});
}

const char* hint_for(const Declared& declared, const Shape& shape) {
  if (shape.size() == 4 && fits(declared, permuted(shape, {0, 3, 1, 2}))) {
    return "; it looks channels-last";
  }
  if (shape.size() == 4 && fits(declared, permuted(shape, {0, 2, 3, 1}))) {
    return "; it looks channels-first";
  }
  if (shape.size() + 1 == declared.size() && fits({declared.begin() + 1, declared.end()}, shape)) {
    return "; it seems to lack the batch dimension";
  }
  return "";
}

size_t index_of(const std::vector<Placeholder>& list, const char* kind, std::string_view name) {
  constexpr size_t kMostListed = 16;
  for (size_t i = 0; i < list.size(); ++i) {
    if (list[i].name == name) return i;
  }
  std::string names;
  for (size_t i = 0; i < std::min(list.size(), kMostListed); ++i) {
    names += compose({i > 0 ? ", " : "", Quoted{list[i].name}});
  }
  fail(ErrorCode::invalid_input,
       {"the model has no ", kind, " ", Quoted{name}, "; it has ", list.empty() ? "none" : "",
        names, list.size() > kMostListed ? " and more" : ""});
}

}  // namespace

Tensor Placeholder::admit(const Tensor& tensor) const {
  if (tensor.type() != type) {
    fail(ErrorCode::invalid_input,
         {"input ", Quoted{name}, " has type ", tensor.type(), ", but the model wants ", type});
  }
  if (!shape || fits(*shape, tensor.shape())) return tensor;
  // Programs written for onnxruntime often pass a scalar as a list of one.
  if (shape->empty() && tensor.shape() == Shape{1}) return tensor.reshaped({});
  fail(ErrorCode::invalid_input,
       {"input ", Quoted{name}, " has shape ", tensor.shape(), ", but the model wants ",
        to_text(*shape), hint_for(*shape, tensor.shape())});
}

size_t Signature::input_index(std::string_view name) const {
  return index_of(inputs, "input", name);
}

size_t Signature::output_index(std::string_view name) const {
  return index_of(outputs, "output", name);
}

}  // namespace twinfer::engine
