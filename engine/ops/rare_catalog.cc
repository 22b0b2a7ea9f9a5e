// A page's first download leaves these out, and with them all that only they call. So no other
// operator may expand into one of them.
#include "engine/ops/catalog.h"
#include "engine/ops/control/control_flow.h"

namespace twinfer::engine {

std::span<const OperatorFamily> rare_operator_families() {
  static constexpr std::array kFamilies{
      attention_operators,                  //
      block_quantized_operators,            //
      causal_conv_operators,                //
      code_packing_operators,               //
      col2im_operators,                     //
      deform_conv_operators,                //
      determinant_operators,                //
      einsum_operators,                     //
      encoder_operators,                    //
      experimental_operators,               //
      experts_operators,                    //
      feature_operators,                    //
      flex_attention_operators,             //
      gated_unit_operators,                 //
      gates_operators,                      //
      gguf_blocks_operators,                //
      grid_sample_operators,                //
      group_query_operators,                //
      grouped_matmul_operators,             //
      linear_attention_operators,           //
      linear_model_operators,               //
      lookup_matmul_operators,              //
      loop_operators,                       //
      loss_operators,                       //
      map_operators,                        //
      microsoft_aliases_operators,          //
      microsoft_attention_operators,        //
      microsoft_diffusion_operators,        //
      microsoft_fusions_operators,          //
      microsoft_quantized_operators,        //
      ngram_operators,                      //
      non_max_suppression_operators,        //
      optional_operators,                   //
      rare_activation_operators,            //
      rare_binary_operators,                //
      rare_cast_operators,                  //
      rare_compress_operators,              //
      rare_diagonal_operators,              //
      rare_gather_operators,                //
      rare_normalization_operators,         //
      rare_pad_operators,                   //
      rare_pool_operators,                  //
      rare_quantize_operators,              //
      rare_random_operators,                //
      rare_reduce_operators,                //
      rare_scatter_operators,               //
      rare_signal_operators,                //
      rare_softmax_operators,               //
      rare_sort_operators,                  //
      rare_unary_operators,                 //
      roi_pool_operators,                   //
      rotary_embedding_operators,           //
      sequence_operators,                   //
      string_table_operators,               //
      svm_operators,                        //
      text_operators,                       //
      tokenizer_operators,                  //
      transformer_normalization_operators,  //
      tree_ensemble_operators,              //
  };
  return kFamilies;
}

std::span<const Operator> rare_fused_operators() { return cached_attention_operators(); }

std::vector<TensorInfo> rare_subgraph_inputs(const Node& node, const Signature& declared) {
  return body_inputs(node, declared);
}

}  // namespace twinfer::engine
