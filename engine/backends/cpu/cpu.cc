#include "engine/backends/cpu/cpu.h"

#include "engine/core/time_limit.h"

namespace twinfer::engine {
namespace {

/// About 4 µs of work, against about 1 µs to fork and join.
constexpr uint64_t kOperationsPerThread = 200'000;
/// Under a time limit, the clock is read after about so many operations.
constexpr uint64_t kOperationsPerRound = uint64_t{1} << 26;
/// Under a time limit, a task with more operations than this runs on the calling thread, where it
/// can be stopped part-way.
constexpr uint64_t kLongestSharedTask = uint64_t{1} << 32;

}  // namespace

Cpu Cpu::for_work(uint64_t operations) const {
  Cpu fewer = *this;
  fewer.operations_ = operations;
  fewer.threads_ =
      static_cast<size_t>(std::clamp<uint64_t>(operations / kOperationsPerThread, 1, threads_));
  return fewer;
}

Cpu Cpu::for_tasks(uint64_t operations, size_t tasks) const {
  Cpu fewer = for_work(operations);
  fewer.threads_ = std::clamp<size_t>(tasks, 1, fewer.threads_);
  return fewer;
}

void Cpu::for_each(size_t count, Task task) const {
  if (count > 0 && TimedScope::is_active()) return for_each_in_time(count, task);
  if (threads_ > 1 && count > 1) return context_->platform.parallel_for(threads_, count, task);
  for (size_t index = 0; index < count; ++index) task(index, 0);
}

void Cpu::for_each_in_time(size_t count, Task task) const {
  const uint64_t each = operations_ / count + 1;
  const size_t round =
      threads_ == 1 || each > kLongestSharedTask
          ? 1
          : round_up(static_cast<size_t>(kOperationsPerRound / each) + 1, threads_);
  for (size_t first = 0; first < count; first += round) {
    const size_t tasks = std::min(round, count - first);
    count_work(tasks * each);
    if (tasks == 1) {
      task(first, 0);
      continue;
    }
    const TimedScope untimed(nullptr);
    context_->platform.parallel_for(
        threads_, tasks, [&](size_t index, size_t thread) { task(first + index, thread); });
  }
}

void Cpu::for_ranges(size_t count, FunctionRef<void(size_t, size_t)> visit) const {
  const uint64_t rounds = TimedScope::is_active() ? operations_ / kOperationsPerRound : 0;
  if ((threads_ == 1 && rounds == 0) || count == 0) return visit(0, count);
  const size_t length = ceil_div(
      count,
      std::max(threads_ * kTasksPerThread, static_cast<size_t>(std::min<uint64_t>(rounds, count))));
  for_each(ceil_div(count, length), [&](size_t index, size_t /*thread*/) {
    visit(index * length, std::min(count, (index + 1) * length));
  });
}

void Cpu::for_elements(size_t count, FunctionRef<void(size_t, size_t)> visit) const {
  for_work(count * kOperationsPerElement).for_ranges(count, visit);
}

void Cpu::for_rows(const TensorView& tensor, size_t axis,
                   FunctionRef<void(size_t, size_t)> visit) const {
  const size_t length = element_count(tensor.shape.subspan(axis));
  for_work(2 * kOperationsPerElement * tensor.size())
      .for_ranges(element_count(tensor.shape.first(axis)), [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) visit(row, length);
      });
}

std::byte* Scratch::take_bytes(uint64_t bytes) {
  const size_t start = round_up(bytes_, Allocator::kAlignment);
  if (bytes > PTRDIFF_MAX || start + bytes > PTRDIFF_MAX) {
    fail(ErrorCode::out_of_memory, {"its working space does not fit in memory"});
  }
  bytes_ = start + static_cast<size_t>(bytes);
  return memory_ ? memory_ + start : nullptr;
}

}  // namespace twinfer::engine
