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

std::string list_names(const std::vector<Placeholder>& list) {
  constexpr size_t kMostListed = 16;
  std::string names = list.empty() ? "none" : "";
  for (size_t i = 0; i < std::min(list.size(), kMostListed); ++i) {
    names += compose({i > 0 ? ", " : "", Quoted{list[i].name}});
  }
  return list.size() > kMostListed ? names + " and more" : names;
}

}  // namespace

void Placeholder::check(const TensorView& tensor, const char* role) const {
  if (kind != ValueKind::tensor)
    fail(ErrorCode::invalid_input, {role, " ", Quoted{name}, " is a sequence or a map"});
  if (tensor.type != type) {
    fail(ErrorCode::invalid_input,
         {role, " ", Quoted{name}, " has type ", tensor.type, ", but the model wants ", type});
  }
  if (!shape || fits(*shape, tensor.shape)) return;
  fail(ErrorCode::invalid_input,
       {role, " ", Quoted{name}, " has shape ", tensor.shape, ", but the model wants ",
        to_text(*shape), hint_for(*shape, tensor.shape)});
}

const Placeholder& Signature::operator[](size_t index) const {
  if (index < inputs.size()) return inputs[index];
  return index < first_output() ? initializers[index - inputs.size()]
                                : outputs[index - first_output()];
}

std::string Signature::describe(size_t index) const {
  return compose({index < first_output() ? "input " : "output ", Quoted{(*this)[index].name}});
}

std::optional<size_t> Signature::find(std::string_view name, size_t first) const {
  for (size_t index = first; index < size(); ++index) {
    if ((*this)[index].name == name) return index;
  }
  return std::nullopt;
}

size_t Signature::index_of(std::string_view name) const {
  if (const auto index = find(name)) return *index;
  fail(ErrorCode::invalid_input, {"the model has no input ", Quoted{name}, "; it has ",
                                  list_names(inputs), ", and the outputs ", list_names(outputs)});
}

size_t Signature::index_of_output(std::string_view name) const {
  if (const auto index = find(name, first_output())) return *index;
  fail(ErrorCode::invalid_input,
       {"the model has no output ", Quoted{name}, "; it has ", list_names(outputs)});
}

}  // namespace twinfer::engine
