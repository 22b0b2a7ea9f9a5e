// What the operators of one element share.
#pragma once

#include "engine/core/function_ref.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {

template <class Wide>
void map(const Invocation& call, FunctionRef<Wide(Wide)> function) {
  std::array<Wide, 256> block{};
  for (size_t first = 0, size = call.output().size(); first < size; first += block.size()) {
    const size_t count = std::min(block.size(), size - first);
    read_elements(call.inputs[0], static_cast<ptrdiff_t>(first), 1, count, block.data());
    for (size_t i = 0; i < count; ++i) block[i] = function(block[i]);
    write_elements(block.data(), count, call.output(), first);
  }
}

template <double (*kOnFloats)(double)>
void floats(const Invocation& call) {
  map<double>(call, [](double x) { return kOnFloats(x); });
}

/// `kOnIntegers` is told whether the element is below zero, which a large uint64 is not.
template <double (*kOnFloats)(double), int64_t (*kOnIntegers)(int64_t, bool)>
void numbers(const Invocation& call) {
  if (is_floating(call.inputs[0].type)) return floats<kOnFloats>(call);
  const bool is_signed = call.inputs[0].type != ElementType::uint64;
  map<int64_t>(call, [&](int64_t x) { return kOnIntegers(x, is_signed && x < 0); });
}

constexpr Operator unary(OperatorNames name, void (*type_rule)(const Inference&),
                         void (*run)(const Invocation&)) {
  return {name, 1, 1, type_rule, same_shape, run, Operator::kElementwise};
}

}  // namespace twinfer::engine
