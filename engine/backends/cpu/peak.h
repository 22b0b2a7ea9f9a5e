#pragma once

#include "engine/backends/cpu/quantized_kernel_table.h"
#include "engine/backends/graph_context.h"

namespace twinfer::engine {

// The operations a second of a table's widest tile, on all the graph's threads at once.

double measure_peak(const KernelTable& kernels, const GraphContext& context);
double measure_peak(const IntegerProducts& products, const GraphContext& context);

}  // namespace twinfer::engine
