// Loads and stores of NEON, in forms that the compiler would not choose. Each is a volatile
// statement, so the compiler keeps their order and only chooses the registers. Their operands are
// plain locals: GCC would leave an array on the stack if a statement wrote to one of its elements.
#pragma once

#include <arm_neon.h>

#include <cstddef>
#include <cstdint>

namespace twinfer::engine {

/// The bits of any vector. GCC copies a value whose type changes between statements.
using Register = float __attribute__((vector_size(16)));

/// Calls `visit.operator()<i>()` for each i below kCount.
template <size_t kCount, class Visit>
[[gnu::always_inline]] static constexpr void unrolled(const Visit& visit) {
  if constexpr (kCount > 0) {
    unrolled<kCount - 1>(visit);
    visit.template operator()<kCount - 1>();
  }
}

/// Loads so many vectors in one instruction, and moves `pointer` on. They need registers in a row,
/// and the lower 16 must stay free for lanes of 16 bits.
template <size_t kCount>
[[gnu::always_inline]] static inline void load_and_advance(Register* to, const void*& pointer,
                                                           size_t bytes) {
  const void* from = pointer;
  register Register a asm("v28");
  register Register b asm("v29");
  register Register c asm("v30");
  register Register d asm("v31");
  if constexpr (kCount == 1) {
    asm volatile("ld1 {v28.4s}, [%1], %2" : "=w"(a), "+r"(from) : "r"(bytes));
  } else if constexpr (kCount == 2) {
    asm volatile("ld1 {v28.4s, v29.4s}, [%2], %3" : "=w"(a), "=w"(b), "+r"(from) : "r"(bytes));
  } else if constexpr (kCount == 3) {
    asm volatile("ld1 {v28.4s - v30.4s}, [%3], %4"
                 : "=w"(a), "=w"(b), "=w"(c), "+r"(from)
                 : "r"(bytes));
  } else {
    asm volatile("ld1 {v28.4s - v31.4s}, [%4], %5"
                 : "=w"(a), "=w"(b), "=w"(c), "=w"(d), "+r"(from)
                 : "r"(bytes));
  }
  pointer = from;
  to[0] = a;
  if constexpr (kCount > 1) to[1] = b;
  if constexpr (kCount > 2) to[2] = c;
  if constexpr (kCount > 3) to[3] = d;
}

/// Loads the lowest 8 or all 16 bytes of a register.
template <size_t kBytes>
[[gnu::always_inline]] static inline Register load_at(const void* from, size_t offset) {
  Register x;
  if constexpr (kBytes == 8) asm volatile("ldr %d0, [%1, %2]" : "=w"(x) : "r"(from), "r"(offset));
  if constexpr (kBytes == 16) asm volatile("ldr %q0, [%1, %2]" : "=w"(x) : "r"(from), "r"(offset));
  return x;
}

/// Loads the lowest lane, and moves `pointer` past it.
[[gnu::always_inline]] static inline Register load_next_word(const void*& pointer) {
  const void* from = pointer;
  Register x;
  asm volatile("ldr %s0, [%1], #4" : "=w"(x), "+r"(from));
  pointer = from;
  return x;
}

[[gnu::always_inline]] static inline void load_next_pair(Register& first, Register& second,
                                                         const void*& pointer) {
  const void* from = pointer;
  Register a;
  Register b;
  asm volatile("ldp %q0, %q1, [%2], #32" : "=w"(a), "=w"(b), "+r"(from));
  pointer = from;
  first = a;
  second = b;
}

template <size_t kCount, size_t kOffset = 0>
[[gnu::always_inline]] static inline void load_row(Register* row, const void* from) {
  Register a;
  if constexpr (kCount == 1) {
    asm volatile("ldr %q0, [%1, %2]" : "=w"(a) : "r"(from), "n"(kOffset));
  } else {
    Register b;
    asm volatile("ldp %q0, %q1, [%2, %3]" : "=w"(a), "=w"(b) : "r"(from), "n"(kOffset));
    row[1] = b;
  }
  row[0] = a;
  if constexpr (kCount > 2) load_row<kCount - 2, kOffset + 32>(row + 2, from);
}

template <size_t kCount, size_t kOffset = 0>
[[gnu::always_inline]] static inline void store_row(void* to, const Register* row) {
  if constexpr (kCount == 1) {
    vst1q_f32(static_cast<float*>(to) + kOffset / 4, row[0]);
  } else {
    asm volatile("stp %q0, %q1, [%2, %3]"
                 :
                 : "w"(row[0]), "w"(row[1]), "r"(to), "n"(kOffset)
                 : "memory");
  }
  if constexpr (kCount > 2) store_row<kCount - 2, kOffset + 32>(to, row + 2);
}

template <size_t kBytes, class Address>
[[gnu::always_inline]] static inline Address advanced(Address address) {
  asm volatile("add %0, %0, %1" : "+r"(address) : "n"(kBytes));
  return address;
}

/// Gives the next address to prefetch.
[[gnu::always_inline]] static inline uintptr_t prefetch_and_advance(uintptr_t ahead, size_t step) {
  asm volatile("prfm pldl2keep, [%0]\n add %0, %0, %1" : "+r"(ahead) : "r"(step));
  return ahead;
}

}  // namespace twinfer::engine
