// How expansions work on strings. Ordinary operators move integers that stand for them, and one of
// the engine's own then picks the strings. Prepared models hold those operators.
#pragma once

#include "engine/ops/expansion.h"

namespace twinfer::engine {

/// True of the operators that `emit_on_any_type` takes with strings.
bool only_moves_or_compares(std::string_view op);

/// As Expansion::emit_outputs, but the data may be strings.
std::vector<Value*> emit_on_any_type(Expansion& graph, size_t outputs, std::string_view op,
                                     std::span<Value* const> inputs, const Attributes& attributes);
Value* emit_on_any_type(Expansion& graph, std::string_view op, std::initializer_list<Value*> inputs,
                        const Attributes& attributes = {});

Value* cast_numbers_or_strings(Expansion& graph, Value* value, ElementType type);

/// The elements of a list, of any type, at these positions.
Value* pick(Expansion& graph, const Tensor& list, Value* positions);

/// For each element, the position of the last of `keys` that equals it. NaN equals NaN. If there is
/// none, it is the number of keys, or with `must_find` the run fails.
Value* find_keys(Expansion& graph, Value* elements, const Tensor& keys, bool must_find = false);

/// The first of these attributes that is there and not empty, as a list. A single value is a list
/// of one. No tensor if there is none.
Tensor list_attribute(const Attributes& attributes, std::initializer_list<const char*> names,
                      Allocator& allocator);

/// A type rule: every input is a tensor of strings, and so is every output.
void all_strings(const Inference& node);

}  // namespace twinfer::engine
