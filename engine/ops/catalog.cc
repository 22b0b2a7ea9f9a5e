#include "engine/ops/catalog.h"

namespace twinfer::engine {
namespace {

constexpr std::array kCommonFamilies{
    activation_operators,        //
    binary_operators,            //
    cast_operators,              //
    compress_operators,          //
    concat_operators,            //
    control_flow_operators,      //
    conv_operators,              //
    conv_transpose_operators,    //
    diagonal_operators,          //
    gather_operators,            //
    generator_operators,         //
    integer_products_operators,  //
    matmul_operators,            //
    normalization_operators,     //
    pad_operators,               //
    pool_operators,              //
    quantize_operators,          //
    random_operators,            //
    recurrent_operators,         //
    reduce_operators,            //
    reshape_operators,           //
    resize_operators,            //
    scatter_operators,           //
    signal_operators,            //
    slice_operators,             //
    softmax_operators,           //
    sort_operators,              //
    transpose_operators,         //
    unary_operators,             //
};

std::array<std::span<const OperatorFamily>, 2> onnx_families() {
  return {kCommonFamilies, rare_operator_families()};
}

const Operator* find_in(std::span<const Operator> family, std::string_view name) {
  const auto found = std::ranges::find(family, name, &Operator::name);
  return found == family.end() ? nullptr : &*found;
}

}  // namespace

const Operator* find_onnx_operator(std::string_view name) {
  for (const auto families : onnx_families()) {
    for (const auto family : families) {
      if (const Operator* op = find_in(family(), name)) return op;
    }
  }
  return nullptr;
}

void for_each_onnx_operator(FunctionRef<void(const Operator&)> visit) {
  for (const auto families : onnx_families()) {
    for (const auto family : families) std::ranges::for_each(family(), visit);
  }
}

const Operator& operator_named(std::string_view name) {
  const Operator* op = find_in(fused_operators(), name);
  if (!op) op = find_onnx_operator(name);
  if (!op) op = find_in(rare_fused_operators(), name);
  if (!op) decline({"there is no operator ", Quoted{name}});
  return *op;
}

}  // namespace twinfer::engine
