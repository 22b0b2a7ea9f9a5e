#include "targets/platform/native/ieee_mode.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace twinfer::engine {
namespace {

#ifdef __x86_64__
constexpr uint64_t kIeee = 0x1f80;  // MXCSR at power-on.
uint64_t read_mode() { return _mm_getcsr(); }
void write_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t kIeee = 0;
uint64_t read_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
#error "twinfer runs on x86-64, aarch64 and WebAssembly"
#endif

}  // namespace

IeeeMode::IeeeMode() : saved_(read_mode()) { write_mode(kIeee); }
IeeeMode::~IeeeMode() { write_mode(saved_); }

}  // namespace twinfer::engine
