// The tuned layers. Each factory gives null for a node that it has no kernel for.
#pragma once

#include "engine/backends/cpu/cpu.h"

namespace twinfer::engine {

// For a node whose output is float32.
std::unique_ptr<Layer> make_dense(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_unpacked_dense(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_matmul(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_attention(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_cached_attention(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_group_query(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_rotary(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_linear_attention(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_experts(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_recurrent(const Node& node, const Cpu& cpu);

std::unique_ptr<Layer> make_depthwise_conv(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_winograd_conv(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_row_winograd_conv(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_indirect_conv(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_separable_conv(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_block_conv_transpose(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_conv_transpose(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_computed_conv(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_block_matmul(const Node& node, const Cpu& cpu);

std::unique_ptr<Layer> make_softmax(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_normalization(const Node& node, const Cpu& cpu);

std::unique_ptr<Layer> make_reduce(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_cumulative_sum(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_channel_statistics(const Node& node, const Cpu& cpu);

std::unique_ptr<Layer> make_fourier(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_resize(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_grid_sample(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_roi_align(const Node& node, const Cpu& cpu);

// For any node.
std::unique_ptr<Layer> make_rare_layer(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_cache_extension(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_forest(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_map(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_move(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_search(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_pool(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_half_layer(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_dot_depthwise(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_integer_winograd(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_integer_conv(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_integer_matmul(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_quantize(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_byte_elementwise(const Node& node, const Cpu& cpu);

/// For an operator whose floating inputs may differ in type. Those of 16 bits have been widened.
inline bool takes_float64(const Node& node) {
  return std::ranges::any_of(node.inputs, [](const Value* input) {
    return input && input->info.type == ElementType::float64;
  });
}

/// Of a tensor with at least one element.
void transpose(const Cpu& cpu, const TensorView& input, const Permutation& order, std::byte* to);

/// Where neighbouring elements of an output come from, in two inputs that broadcast to it.
struct BinaryRun {
  size_t a;
  size_t a_step;
  size_t b;
  size_t b_step;
  size_t out;
  size_t count;
};

void for_broadcast_runs(const Cpu& cpu, ShapeView a, ShapeView b, ShapeView output,
                        FunctionRef<void(const BinaryRun&)> visit);
void broadcast_binary(const Cpu& cpu, KernelTable::BinaryKernel kernel, const TensorView& a,
                      const TensorView& b, const TensorView& output);

}  // namespace twinfer::engine
