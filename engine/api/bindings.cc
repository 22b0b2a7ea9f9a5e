#include "engine/api/access.h"
#include "engine/core/comparison.h"

namespace twinfer {
namespace {

using engine::ApiAccess;
using engine::fail;
using engine::PlaceholderBindings;

PlaceholderBindings& inner(const Bindings& bindings) { return ApiAccess::unwrap(bindings); }
const engine::Signature& signature_of(const Bindings& bindings) {
  return *inner(bindings).signature();
}

size_t index_of(const Bindings& bindings, PlaceholderKey key) {
  return ApiAccess::index_of(key, signature_of(bindings));
}

engine::Tensor copy_of(const PlaceholderBindings& bindings, size_t index) {
  const engine::Tensor tensor = bindings.on_host(index);
  return engine::converted(bindings.allocator(), tensor.view(), tensor.type());
}

/// The placeholder of the same name elsewhere: an output for an output, if there is one.
std::optional<size_t> counterpart(const Bindings& from, size_t index, const Bindings& to) {
  const std::string& name = signature_of(from)[index].name;
  const bool is_output = index >= signature_of(from).first_output();
  const auto output =
      is_output ? signature_of(to).find(name, signature_of(to).first_output()) : std::nullopt;
  return output ? output : signature_of(to).find(name);
}

/// A result stays a result, which the next run replaces whatever its shape.
void copy_entry(const Bindings& from, size_t index, const Bindings& to, size_t target) {
  if (const engine::Sequence& parts = inner(from).datum(index).sequence) {
    const engine::Placeholder& source = signature_of(from)[index];
    const engine::Sequence copy = parts.detached(inner(to).allocator());
    if (target < signature_of(to).first_output())
      return inner(to).set_parts(target, source.kind, copy.tensors());
    // A result is only ever read, as the kind that it is declared to be.
    if (signature_of(to)[target].kind != source.kind)
      fail(ErrorCode::invalid_input, {signature_of(to).describe(target), " is of another kind"});
    (inner(to).entry(target) = {}).datum.sequence = copy;
    return;
  }
  inner(to).set(target, copy_of(inner(from), index));
  inner(to).entry(target).is_destination &= inner(from).entry(index).is_destination;
}

bool lacks_tensor(const Bindings& bindings, size_t index) {
  const engine::Placeholder& placeholder = signature_of(bindings)[index];
  return !inner(bindings).has(index) && !placeholder.initial && !placeholder.is_optional;
}

/// The tensors of a sequence, or those that stand for maps.
std::vector<Tensor> parts_of(const Bindings& bindings, PlaceholderKey key, bool has_keys) {
  const size_t index = index_of(bindings, key);
  const engine::Sequence& held = inner(bindings).datum(index).sequence;
  if (!held || (signature_of(bindings)[index].kind != ValueKind::sequence) != has_keys) {
    fail(ErrorCode::invalid_argument, {signature_of(bindings).describe(index), " is not a ",
                                       has_keys ? "map" : "sequence of tensors"});
  }
  std::vector<Tensor> parts;
  for (const engine::Tensor& part : held.tensors()) parts.push_back(ApiAccess::wrap(part));
  return parts;
}

}  // namespace

Placeholder::Role Placeholder::role() const {
  if (ApiAccess::unwrap(*this).initial) return Role::initializer;
  return index_ < signature_->first_output() ? Role::input : Role::output;
}

const std::string& Placeholder::name() const { return ApiAccess::unwrap(*this).name; }
TensorDescription Placeholder::description() const { return describe(ApiAccess::unwrap(*this)); }

Bindings::Bindings() = default;
Bindings::Bindings(const Bindings& other) try
    : bindings_(std::make_unique<PlaceholderBindings>(inner(other))) {
} catch (...) {
  engine::rethrow_at({});
}
Bindings::Bindings(Bindings&&) noexcept = default;
Bindings& Bindings::operator=(const Bindings& other) { return *this = Bindings(other); }
Bindings& Bindings::operator=(Bindings&&) noexcept = default;
Bindings::~Bindings() = default;

void Bindings::set(PlaceholderKey key, const Tensor& tensor) try {
  inner(*this).set(index_of(*this, key), ApiAccess::unwrap(tensor));
} catch (...) {
  engine::rethrow_at({});
}

void Bindings::insert(PlaceholderKey key, const Tensor& tensor) {
  if (contains(key))
    fail(ErrorCode::invalid_argument,
         {signature_of(*this).describe(index_of(*this, key)), " is bound already"});
  set(key, tensor);
}

void Bindings::update(PlaceholderKey key, const Tensor& tensor) {
  if (!contains(key))
    fail(ErrorCode::invalid_argument,
         {signature_of(*this).describe(index_of(*this, key)), " is not bound"});
  set(key, tensor);
}

void Bindings::set_sequence(PlaceholderKey key, std::span<const Tensor> tensors) try {
  std::vector<engine::Tensor> parts;
  for (const Tensor& tensor : tensors) parts.push_back(ApiAccess::unwrap(tensor));
  inner(*this).set_parts(index_of(*this, key), ValueKind::sequence, parts);
} catch (...) {
  engine::rethrow_at({});
}

void Bindings::set_map(PlaceholderKey key, const Map& map) try {
  inner(*this).set_parts(index_of(*this, key), ValueKind::map,
                         std::array{ApiAccess::unwrap(map.keys), ApiAccess::unwrap(map.values)});
} catch (...) {
  engine::rethrow_at({});
}

bool Bindings::erase(PlaceholderKey key) {
  const bool was_bound = contains(key);
  inner(*this).entry(index_of(*this, key)) = {};
  return was_bound;
}

void Bindings::clear() {
  for (size_t i = 0; i < signature_of(*this).size(); ++i) inner(*this).entry(i) = {};
}

bool Bindings::contains(PlaceholderKey key) const { return inner(*this).has(index_of(*this, key)); }

Tensor Bindings::get(PlaceholderKey key) const try {
  return ApiAccess::wrap(inner(*this).on_host(index_of(*this, key)));
} catch (...) {
  engine::rethrow_at({});
}

std::vector<Tensor> Bindings::get_sequence(PlaceholderKey key) const try {
  return parts_of(*this, key, false);
} catch (...) {
  engine::rethrow_at({});
}

Bindings::Map Bindings::get_map(PlaceholderKey key) const try {
  const std::vector<Tensor> parts = parts_of(*this, key, true);
  return {parts[0], parts[1]};
} catch (...) {
  engine::rethrow_at({});
}

std::size_t Bindings::count() const {
  size_t count = 0;
  for (size_t i = 0; i < signature_of(*this).size(); ++i) count += inner(*this).has(i) ? 1 : 0;
  return count;
}

std::size_t Bindings::total_bytes() const {
  size_t bytes = 0;
  for (size_t i = 0; i < signature_of(*this).size(); ++i) {
    const engine::Datum& datum = inner(*this).entry(i).datum;
    if (datum.sequence) {
      for (const engine::Tensor& part : datum.sequence.tensors()) bytes += part.bytes().size();
    } else if (datum) {
      bytes += datum.view().bytes().size();
    }
  }
  return bytes;
}

std::vector<Bindings::Entry> Bindings::entries() const try {
  std::vector<Entry> entries;
  for (size_t i = 0; i < signature_of(*this).size(); ++i) {
    if (!inner(*this).has(i) || signature_of(*this)[i].kind == ValueKind::sequence) continue;
    entries.push_back(
        {ApiAccess::wrap(inner(*this).signature(), i), ApiAccess::wrap(inner(*this).on_host(i))});
  }
  return entries;
} catch (...) {
  engine::rethrow_at({});
}

Tensor Bindings::allocate(PlaceholderKey key) try {
  set(key, ApiAccess::wrap(inner(*this).make_tensor(index_of(*this, key), std::nullopt)));
  return get(key);
} catch (...) {
  engine::rethrow_at({});
}

Tensor Bindings::allocate(PlaceholderKey key, std::span<const std::int64_t> shape) try {
  const size_t index = index_of(*this, key);
  engine::checked_argument_bytes(signature_of(*this)[index].type, shape);
  inner(*this).set(index, inner(*this).make_tensor(index, shape));
  return get(key);
} catch (...) {
  engine::rethrow_at({});
}

std::size_t Bindings::allocate_all() try {
  Bindings filled = *this;
  for (size_t i = 0; i < signature_of(*this).size(); ++i) {
    if (lacks_tensor(*this, i)) inner(filled).set(i, inner(filled).make_tensor(i, std::nullopt));
  }
  const size_t added = filled.count() - count();
  *this = std::move(filled);
  return added;
} catch (...) {
  engine::rethrow_at({});
}

std::optional<Placeholder> Bindings::first_unallocated() const {
  for (size_t i = 0; i < signature_of(*this).size(); ++i) {
    if (lacks_tensor(*this, i)) return ApiAccess::wrap(inner(*this).signature(), i);
  }
  return std::nullopt;
}

Bindings Bindings::clone() const try {
  Bindings copy = *this;
  for (size_t i = 0; i < signature_of(*this).size(); ++i) {
    if (inner(*this).has(i)) copy_entry(*this, i, copy, i);
  }
  return copy;
} catch (...) {
  engine::rethrow_at({});
}

Bindings Bindings::clone_onto(const Session& session) const try {
  Bindings copy = session.create_bindings();
  for (size_t i = 0; i < signature_of(*this).size(); ++i) {
    const auto target = inner(*this).has(i) ? counterpart(*this, i, copy) : std::nullopt;
    if (target) copy_entry(*this, i, copy, *target);
  }
  return copy;
} catch (...) {
  engine::rethrow_at({});
}

void Bindings::copy_to(Bindings& other, PlaceholderKey key) const try {
  const size_t index = index_of(*this, key);
  const auto target = counterpart(*this, index, other);
  copy_entry(*this, index, other,
             target ? *target : index_of(other, signature_of(*this)[index].name));
} catch (...) {
  engine::rethrow_at({});
}

void Bindings::copy_initializers_to(Bindings& other) const try {
  const engine::Signature& signature = signature_of(*this);
  Bindings changed = other;
  for (size_t i = signature.inputs.size(); i < signature.first_output(); ++i) {
    inner(changed).set(
        index_of(other, signature[i].name),
        inner(*this).has(i) ? copy_of(inner(*this), i) : inner(*this).make_tensor(i, std::nullopt));
  }
  other = std::move(changed);
} catch (...) {
  engine::rethrow_at({});
}

std::vector<Bindings::Difference> Bindings::compare(const Bindings& expected,
                                                    const Tolerance& tolerance) const try {
  const auto bound_counterpart = [](const Bindings& from, size_t index, const Bindings& to) {
    const auto found = counterpart(from, index, to);
    return found && inner(to).has(*found) ? found : std::nullopt;
  };
  std::vector<Difference> differences;
  for (size_t i = 0; i < signature_of(*this).size(); ++i) {
    if (!inner(*this).has(i)) continue;
    const auto other = bound_counterpart(*this, i, expected);
    const std::string text = other ? engine::difference(inner(*this).on_host(i).view(),
                                                        inner(expected).on_host(*other).view(),
                                                        tolerance.absolute, tolerance.relative)
                                   : "it is bound, but not expected";
    if (!text.empty()) differences.push_back({signature_of(*this)[i].name, text});
  }
  for (size_t i = 0; i < signature_of(expected).size(); ++i) {
    if (!inner(expected).has(i) || bound_counterpart(expected, i, *this)) continue;
    differences.push_back({signature_of(expected)[i].name, "it is expected, but not bound"});
  }
  return differences;
} catch (...) {
  engine::rethrow_at({});
}

bool Bindings::is_on_host(PlaceholderKey key) const {
  const engine::Datum& datum = inner(*this).datum(index_of(*this, key));
  return datum.tensor || datum.sequence;
}

void Bindings::bring_to_host() try {
  for (size_t i = 0; i < signature_of(*this).size(); ++i) {
    if (inner(*this).entry(i).datum.device) inner(*this).entry(i).datum = inner(*this).on_host(i);
  }
} catch (...) {
  engine::rethrow_at({});
}

void Bindings::feed_back(PlaceholderKey output, PlaceholderKey input) try {
  inner(*this).feed_back(index_of(*this, output), index_of(*this, input));
} catch (...) {
  engine::rethrow_at({});
}

}  // namespace twinfer
