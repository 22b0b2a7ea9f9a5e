// Finds operators by name.
#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// The versions of ONNX's default operator set that a node may follow. The reader upgrades those of
/// earlier ones.
inline constexpr int kOldestOpset = 7;
inline constexpr int kNewestOpset = 29;

/// Null if there is none. One of another domain than the default is named as "com.microsoft.Gelu".
const Operator* find_onnx_operator(std::string_view name);
/// One of those, or one of the engine's own from fused.h. It must exist.
const Operator& operator_named(std::string_view name);
/// Visits each operator that find_onnx_operator can give.
void for_each_onnx_operator(FunctionRef<void(const Operator&)> visit);

using OperatorFamily = std::span<const Operator> (*)();
/// Those that few models have, or only models beside which their code is small.
std::span<const OperatorFamily> rare_operator_families();

/// The engine's own operators that go with those.
std::span<const Operator> rare_fused_operators();

// Each is defined by the file of its name.
std::span<const Operator> activation_operators();
std::span<const Operator> attention_operators();
std::span<const Operator> binary_operators();
std::span<const Operator> block_quantized_operators();
std::span<const Operator> cached_attention_operators();
std::span<const Operator> cast_operators();
std::span<const Operator> causal_conv_operators();
std::span<const Operator> code_packing_operators();
std::span<const Operator> col2im_operators();
std::span<const Operator> compress_operators();
std::span<const Operator> concat_operators();
std::span<const Operator> control_flow_operators();
std::span<const Operator> conv_operators();
std::span<const Operator> conv_transpose_operators();
std::span<const Operator> deform_conv_operators();
std::span<const Operator> determinant_operators();
std::span<const Operator> diagonal_operators();
std::span<const Operator> einsum_operators();
std::span<const Operator> encoder_operators();
std::span<const Operator> experimental_operators();
std::span<const Operator> experts_operators();
std::span<const Operator> feature_operators();
std::span<const Operator> flex_attention_operators();
std::span<const Operator> fused_operators();
std::span<const Operator> gates_operators();
std::span<const Operator> gather_operators();
std::span<const Operator> gated_unit_operators();
std::span<const Operator> generator_operators();
std::span<const Operator> gguf_blocks_operators();
std::span<const Operator> grouped_matmul_operators();
std::span<const Operator> grid_sample_operators();
std::span<const Operator> group_query_operators();  // In group_query_operator.cc.
std::span<const Operator> integer_products_operators();
std::span<const Operator> linear_attention_operators();
std::span<const Operator> linear_model_operators();
std::span<const Operator> lookup_matmul_operators();
std::span<const Operator> loop_operators();  // In control_flow.cc.
std::span<const Operator> loss_operators();
std::span<const Operator> map_operators();
std::span<const Operator> matmul_operators();
std::span<const Operator> microsoft_aliases_operators();
std::span<const Operator> microsoft_attention_operators();
std::span<const Operator> microsoft_diffusion_operators();
std::span<const Operator> microsoft_fusions_operators();
std::span<const Operator> microsoft_quantized_operators();
std::span<const Operator> ngram_operators();
std::span<const Operator> non_max_suppression_operators();
std::span<const Operator> normalization_operators();
std::span<const Operator> optional_operators();
std::span<const Operator> pad_operators();
std::span<const Operator> pool_operators();
std::span<const Operator> quantize_operators();
std::span<const Operator> random_operators();
std::span<const Operator> recurrent_operators();
std::span<const Operator> reduce_operators();
std::span<const Operator> reshape_operators();
std::span<const Operator> resize_operators();
std::span<const Operator> roi_pool_operators();
std::span<const Operator> rotary_embedding_operators();
std::span<const Operator> scatter_operators();
std::span<const Operator> sequence_operators();
std::span<const Operator> signal_operators();
std::span<const Operator> slice_operators();
std::span<const Operator> softmax_operators();
std::span<const Operator> sort_operators();
std::span<const Operator> string_table_operators();
std::span<const Operator> svm_operators();
std::span<const Operator> text_operators();
std::span<const Operator> tokenizer_operators();
std::span<const Operator> transformer_normalization_operators();
std::span<const Operator> transpose_operators();
std::span<const Operator> tree_ensemble_operators();
std::span<const Operator> unary_operators();

// The members of those families that few models have.
std::span<const Operator> rare_activation_operators();
std::span<const Operator> rare_binary_operators();
std::span<const Operator> rare_cast_operators();
std::span<const Operator> rare_compress_operators();
std::span<const Operator> rare_diagonal_operators();
std::span<const Operator> rare_gather_operators();
std::span<const Operator> rare_normalization_operators();
std::span<const Operator> rare_pad_operators();
std::span<const Operator> rare_pool_operators();
std::span<const Operator> rare_quantize_operators();
std::span<const Operator> rare_random_operators();
std::span<const Operator> rare_reduce_operators();
std::span<const Operator> rare_scatter_operators();
std::span<const Operator> rare_signal_operators();
std::span<const Operator> rare_softmax_operators();
std::span<const Operator> rare_sort_operators();
std::span<const Operator> rare_unary_operators();

}  // namespace twinfer::engine
