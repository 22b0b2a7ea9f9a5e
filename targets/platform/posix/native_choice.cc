#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include "targets/instruction_sets.h"
#include "targets/platform/instruction_set_choice.h"

namespace twinfer::engine {

#ifdef __x86_64__
namespace {

struct CpuId {
  CpuId(unsigned leaf, unsigned subleaf) { __get_cpuid_count(leaf, subleaf, &a, &b, &c, &d); }

  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
};

}  // namespace
#endif

std::vector<const InstructionSet*> choose_instruction_sets() {
  std::vector<const InstructionSet*> sets;
#ifdef __x86_64__
  static const InstructionSet kVnni = with_products("avx512-vnni", kAvx512, kAvx512Vnni);
  static const InstructionSet kVnni256 = with_products("avx-vnni", kAvx2, kAvxVnni);
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        (CpuId(1, 0).c & bit_F16C) != 0;
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  if (has_avx512 && __builtin_cpu_supports("avx512vnni")) sets.push_back(&kVnni);
  if (has_avx512) sets.push_back(&kAvx512);
  if (has_avx2 && (CpuId(7, 1).a & bit_AVXVNNI) != 0) sets.push_back(&kVnni256);
  if (has_avx2) sets.push_back(&kAvx2);
#elif defined(__aarch64__)
#ifdef __linux__
  static const InstructionSet kI8mm = with_products("neon-i8mm", kNeon, kNeonI8mm);
  static const InstructionSet kDot = with_products("neon-dot", kNeon, kNeonDot);
  const bool has_dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  if (has_dot && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0) sets.push_back(&kI8mm);
  if (has_dot) sets.push_back(&kDot);
#endif
  sets.push_back(&kNeon);
#endif
  sets.push_back(&kPortable);
  return sets;
}

}  // namespace twinfer::engine
