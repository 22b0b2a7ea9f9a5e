#include "engine/graph/attributes.h"

#include "engine/core/message.h"

namespace twinfer::engine {

using Kind = Attribute::Kind;

Attributes::Attributes() = default;
Attributes::Attributes(const Attributes&) = default;
Attributes& Attributes::operator=(const Attributes&) = default;
Attributes::~Attributes() = default;

const Attribute* Attributes::find(std::string_view name) const {
  for (size_t i = attributes_.size(); i-- > 0;) {
    if (attributes_[i].name == name) return &attributes_[i];
  }
  return nullptr;
}

const Attribute* Attributes::find(std::string_view name, Kind kind) const {
  constexpr std::array kKinds{
      "an integer",       "a float",           "a string", "a list of integers",
      "a list of floats", "a list of strings", "a tensor"};
  const Attribute* attribute = find(name);
  if (attribute && attribute->kind != kind) {
    reject({"attribute ", Quoted{name}, " must be ", kKinds[static_cast<size_t>(kind)]});
  }
  return attribute;
}

int64_t Attributes::integer(std::string_view name) const {
  if (!has(name)) reject({"attribute ", Quoted{name}, " is missing"});
  return integer(name, 0);
}

int64_t Attributes::integer(std::string_view name, int64_t fallback) const {
  const Attribute* attribute = find(name, Kind::integer);
  return attribute ? attribute->integers[0] : fallback;
}

bool Attributes::flag(std::string_view name, bool fallback) const {
  return integer(name, fallback ? 1 : 0) != 0;
}

float Attributes::real(std::string_view name, float fallback) const {
  const Attribute* attribute = find(name, Kind::real);
  return attribute ? attribute->reals[0] : fallback;
}

std::string_view Attributes::text(std::string_view name, std::string_view fallback) const {
  const Attribute* attribute = find(name, Kind::text);
  return attribute ? attribute->text : fallback;
}

size_t Attributes::choice(std::string_view name, std::initializer_list<const char*> options) const {
  const std::string_view chosen = text(name, *options.begin());
  const auto* found = std::ranges::find(options, chosen);
  if (found == options.end()) reject({"there is no ", name, " ", Quoted{chosen}});
  return static_cast<size_t>(found - options.begin());
}

std::span<const int64_t> Attributes::integers(std::string_view name) const {
  const Attribute* attribute = find(name, Kind::integers);
  return attribute ? attribute->integers : std::span<const int64_t>();
}

std::span<const float> Attributes::reals(std::string_view name) const {
  const Attribute* attribute = find(name, Kind::reals);
  return attribute ? attribute->reals : std::span<const float>();
}

std::span<const std::string> Attributes::texts(std::string_view name) const {
  const Attribute* attribute = find(name, Kind::texts);
  return attribute ? attribute->texts : std::span<const std::string>();
}

Tensor Attributes::tensor(std::string_view name) const {
  const Attribute* attribute = find(name, Kind::tensor);
  return attribute ? attribute->tensor : Tensor();
}

Attribute& Attributes::add(std::string_view name, Kind kind) {
  Attribute& attribute = attributes_.emplace_back();
  attribute.name = name;
  attribute.kind = kind;
  return attribute;
}

Attributes& Attributes::set_integer(std::string_view name, int64_t value) {
  add(name, Kind::integer).integers.push_back(value);
  return *this;
}

Attributes& Attributes::set_real(std::string_view name, float value) {
  add(name, Kind::real).reals.push_back(value);
  return *this;
}

Attributes& Attributes::set_text(std::string_view name, std::string_view value) {
  add(name, Kind::text).text = value;
  return *this;
}

Attributes& Attributes::set_integers(std::string_view name, std::span<const int64_t> values) {
  add(name, Kind::integers).integers.assign(values.begin(), values.end());
  return *this;
}

}  // namespace twinfer::engine
