// Walks two tensors that broadcast, for layers that combine them with one kernel.
#include "engine/backends/cpu/layers.h"
#include "engine/core/strided_walk.h"

namespace twinfer::engine {

void for_broadcast_runs(const Cpu& cpu, ShapeView a, ShapeView b, ShapeView output,
                        FunctionRef<void(const BinaryRun&)> visit) {
  const StridedWalk walk(
      output, {broadcast_strides(a, output.size()), broadcast_strides(b, output.size())});
  const size_t length = walk.row_length();
  const auto a_step = static_cast<size_t>(walk.steps()[0]);
  const auto b_step = static_cast<size_t>(walk.steps()[1]);
  // A range of elements may start and end within a row.
  cpu.for_elements(element_count(output), [&](size_t next, size_t end) {
    size_t skipped = next % length;
    walk.for_rows(next / length, ceil_div(end, length), [&](const StridedWalk::Offsets& at) {
      const size_t count = std::min(length - skipped, end - next);
      visit({static_cast<size_t>(at[0]) + skipped * a_step, a_step,
             static_cast<size_t>(at[1]) + skipped * b_step, b_step, next, count});
      next += count;
      skipped = 0;
    });
  });
}

void broadcast_binary(const Cpu& cpu, KernelTable::BinaryKernel kernel, const TensorView& a,
                      const TensorView& b, const TensorView& output) {
  for_broadcast_runs(cpu, a.shape, b.shape, output.shape, [&](const BinaryRun& run) {
    kernel({a.as<float>() + run.a, run.a_step}, {b.as<float>() + run.b, run.b_step},
           output.as<float>() + run.out, run.count);
  });
}

}  // namespace twinfer::engine
