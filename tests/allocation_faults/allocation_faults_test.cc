// Makes each allocation of a load and a run fail in turn: those of tensors, and all others.
#include <gtest/gtest.h>

#include <climits>
#include <cstdlib>
#include <new>
#include <utility>

#include "tests/engine/support/running.h"

namespace {

// Everything here runs on one thread.
struct {
  long until_fault = -1;  // Below zero, none is coming.
  long live_blocks = 0;
  bool is_parsing = false;  // It stays set if protobuf throws.
} heap;

bool fails_now() {
  if (heap.until_fault < 0) return false;
  return heap.until_fault-- == 0;
}

}  // namespace

void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  void* block = fails_now() ? nullptr : std::malloc(bytes);
  if (block) ++heap.live_blocks;
  return block;
}

void* operator new(size_t bytes) {
  void* block = operator new(bytes, std::nothrow);
  if (!block) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept {
  if (block) --heap.live_blocks;
  std::free(block);
}

void operator delete(void* block, size_t /*bytes*/) noexcept { operator delete(block); }

// NOLINTBEGIN(*-reserved-identifier,readability-identifier-naming): the linker's names for --wrap.
// MessageLite::ParsePartialFromArray
extern "C" bool __real__ZN6google8protobuf11MessageLite21ParsePartialFromArrayEPKvi(void*,
                                                                                    const void*,
                                                                                    int);
extern "C" bool __wrap__ZN6google8protobuf11MessageLite21ParsePartialFromArrayEPKvi(
    void* message, const void* data, int size) {
  heap.is_parsing = true;
  const bool is_valid =
      __real__ZN6google8protobuf11MessageLite21ParsePartialFromArrayEPKvi(message, data, size);
  heap.is_parsing = false;
  return is_valid;
}
// NOLINTEND(*-reserved-identifier,readability-identifier-naming)

namespace twinfer::test {
namespace {

/// False if `work` made fewer allocations than that. The engine may do without one, such as a place
/// in a cache, but otherwise must say that it ran out of memory.
bool fail_allocation(long index, const std::function<void()>& work) {
  std::optional<ErrorCode> code;
  heap.until_fault = index;
  try {
    work();
  } catch (const Error& error) {
    code = error.code();
  } catch (const std::bad_alloc&) {
    heap.until_fault = -1;
    ADD_FAILURE() << "allocation " << index << " let a bare std::bad_alloc out";
  }
  const bool has_failed = std::exchange(heap.until_fault, -1) < 0;
  EXPECT_TRUE(!code || (has_failed && code == ErrorCode::out_of_memory)) << "allocation " << index;
  return has_failed;
}

/// It has folding, packed weights, a plain operator, a shape that depends on data, and a cache that
/// grows in a branch.
class AllocationFaults : public testing::Test {
 protected:
  AllocationFaults() {
    const Name filters = model.op("Neg", {model.weights({16, 8, 3, 3})});
    const Name y = model.op("Relu", {model.op("Conv", {model.input({1, 8, 4, 4}), filters})});
    model.output(model.op("NonZero", {model.op("Floor", {y})}));
    Model branch = model.subgraph();
    const Name next = branch.op("Reshape", {y, branch.integers({2, -1})});
    branch.output(branch.op("Concat", {past, next}, {{"axis", 1}}));
    const Name condition = model.input(Array::of(ElementType::boolean, {}, {1}));
    present = model.output(
        model.op("If", {condition}, {{"then_branch", branch}, {"else_branch", branch}}));
    model.output(model.op("Softmax", {present}));
    file = model.bytes();
  }

  Model model;
  Name past = model.input({2, 200}, Declared::rank);
  Name present;
  std::vector<std::byte> file;
  SessionOptions options{.threads = 1, .memory_limit = 1 << 20};
};

TEST_F(AllocationFaults, InLoadingGiveAnErrorAndLeakNothing) {
  // What the standard library and protobuf keep for good is made now.
  static_cast<void>(Runtime().load_bytes(file, options));
  long index = 0;
  for (bool has_failed = true; has_failed && !HasFailure(); ++index) {
    const long before = heap.live_blocks;
    {
      const Runtime runtime;
      has_failed =
          fail_allocation(index, [&] { static_cast<void>(runtime.load_bytes(file, options)); });
      EXPECT_EQ(runtime.allocated_bytes(), 0U) << "allocation " << index;
    }
    // Protobuf is not written for exceptions, and may lose the one field that it was adding.
    const long excused = std::exchange(heap.is_parsing, false) ? 1 : 0;
    EXPECT_LE(heap.live_blocks, before + excused) << "allocation " << index;
  }
  EXPECT_GT(index, 100);
}

TEST_F(AllocationFaults, InARunGiveAnErrorAndSpoilNothing) {
  const auto three_steps = [&](long fault, bool& has_failed) {
    const Runtime runtime;
    const Session session = runtime.load_bytes(file, options);
    Bindings bindings = bind_feeds(session, model.feeds());
    bindings.feed_back(present, past);
    int steps = 0;
    has_failed = fail_allocation(fault, [&] {
      for (; steps < 2; ++steps) session.run(bindings);
    });
    for (; steps < 3; ++steps) session.run(bindings);
    std::vector<Array> tensors;
    for (const auto& entry : bindings.entries()) tensors.push_back(Array::copy_of(entry.tensor));
    return tensors;
  };
  bool has_failed = true;
  const std::vector<Array> expected = three_steps(LONG_MAX, has_failed);
  long index = 0;
  do {
    const long before = heap.live_blocks;
    EXPECT_TRUE(three_steps(index, has_failed) == expected) << "allocation " << index;
    EXPECT_EQ(heap.live_blocks, before) << "allocation " << index;
    ++index;
  } while (has_failed && !HasFailure());
  EXPECT_GT(index, 100);
}

TEST_F(AllocationFaults, InTheMethodsOfBindingsGiveAnError) {
  const Session session = Runtime().load_bytes(file, options);
  Bindings bindings = bind_feeds(session, model.feeds());
  session.run(bindings);
  const std::array<int64_t, 2> shape{2, 3};
  const auto use_each = [&] {
    Bindings copy = bindings.clone();
    copy = bindings.clone_onto(session);
    copy.set(past, bindings.get(present));
    copy.allocate(past, shape);
    copy.allocate_all();
    copy.feed_back(present, past);
    copy.bring_to_host();
    bindings.copy_initializers_to(copy);
    bindings.copy_to(copy, present);
    static_cast<void>(copy.entries());
    static_cast<void>(copy.compare(bindings));
  };
  long index = 0;
  while (fail_allocation(index, use_each) && !HasFailure()) ++index;
  EXPECT_GT(index, 20);
}

}  // namespace
}  // namespace twinfer::test
