#pragma once

#include "engine/backends/cpu/kernels/quantized_kernel_table.h"
#include "engine/backends/graph_context.h"

namespace twinfer::engine {

// Measures operations a second, by running the widest GEMM microkernel on all the graph's threads.

double measure_peak(const KernelTable& kernels, const GraphContext& context);
double measure_peak(const IntegerProducts& products, const GraphContext& context);

}  // namespace twinfer::engine
