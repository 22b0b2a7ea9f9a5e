// The tuned layers, all of float32. Each factory gives null for a node that it has no kernel for.
#pragma once

#include "engine/backends/cpu/cpu.h"

namespace twinfer::engine {

std::unique_ptr<Layer> make_dense(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_matmul(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_attention(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_recurrent(const Node& node, const Cpu& cpu);

std::unique_ptr<Layer> make_depthwise_conv(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_winograd_conv(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_indirect_conv(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_conv_transpose(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_pool(const Node& node, const Cpu& cpu);

std::unique_ptr<Layer> make_softmax(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_normalization(const Node& node, const Cpu& cpu);

std::unique_ptr<Layer> make_activation(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_arithmetic(const Node& node, const Cpu& cpu);
std::unique_ptr<Layer> make_transpose(const Node& node, const Cpu& cpu);

void broadcast_binary(const Cpu& cpu, KernelTable::Binary kernel, const TensorView& a,
                      const TensorView& b, const TensorView& output);

}  // namespace twinfer::engine
