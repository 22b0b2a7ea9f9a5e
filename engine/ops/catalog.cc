#include "engine/ops/catalog.h"

namespace twinfer::engine {
namespace {

constexpr std::array kOnnxFamilies{
    attention_operators,                  //
    binary_operators,                     //
    block_quantized_operators,            //
    cast_operators,                       //
    causal_conv_operators,                //
    col2im_operators,                     //
    compress_operators,                   //
    concat_operators,                     //
    control_flow_operators,               //
    conv_operators,                       //
    conv_transpose_operators,             //
    deform_conv_operators,                //
    determinant_operators,                //
    diagonal_operators,                   //
    einsum_operators,                     //
    gather_operators,                     //
    generator_operators,                  //
    grid_sample_operators,                //
    integer_products_operators,           //
    linear_attention_operators,           //
    loss_operators,                       //
    matmul_operators,                     //
    microsoft_attention_operators,        //
    microsoft_fusions_operators,          //
    microsoft_quantized_operators,        //
    non_max_suppression_operators,        //
    normalization_operators,              //
    optional_operators,                   //
    pad_operators,                        //
    pool_operators,                       //
    quantize_operators,                   //
    random_operators,                     //
    recurrent_operators,                  //
    reduce_operators,                     //
    reshape_operators,                    //
    resize_operators,                     //
    roi_pool_operators,                   //
    rotary_embedding_operators,           //
    scatter_operators,                    //
    sequence_operators,                   //
    signal_operators,                     //
    slice_operators,                      //
    softmax_operators,                    //
    sort_operators,                       //
    transformer_normalization_operators,  //
    transpose_operators,                  //
    unary_operators,
    activation_operators,  //
};

const Operator* find_in(std::span<const Operator> family, std::string_view name) {
  const auto found = std::ranges::find(family, name, &Operator::name);
  return found == family.end() ? nullptr : &*found;
}

}  // namespace

const Operator* find_onnx_operator(std::string_view name) {
  for (const auto family : kOnnxFamilies) {
    if (const Operator* op = find_in(family(), name)) return op;
  }
  return nullptr;
}

void for_each_onnx_operator(FunctionRef<void(const Operator&)> visit) {
  for (const auto family : kOnnxFamilies) std::ranges::for_each(family(), visit);
}

const Operator& operator_named(std::string_view name) {
  const Operator* op = find_in(fused_operators(), name);
  if (!op) op = find_onnx_operator(name);
  if (!op) decline({"there is no operator ", Quoted{name}});
  return *op;
}

}  // namespace twinfer::engine
