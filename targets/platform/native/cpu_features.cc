#include "targets/platform/native/cpu_features.h"

#include <array>
#include <cstdint>
#include <fstream>

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#else
#include <sys/auxv.h>
#endif

namespace twinfer::engine {
namespace {

std::vector<std::string> present(std::initializer_list<std::pair<const char*, bool>> features) {
  std::vector<std::string> names;
  for (const auto& [name, is_present] : features) {
    if (is_present) names.emplace_back(name);
  }
  return names;
}

#ifdef __x86_64__

struct CpuId {
  CpuId(unsigned leaf, unsigned subleaf) { __get_cpuid_count(leaf, subleaf, &a, &b, &c, &d); }

  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
};

/// The registers that the system saves when it switches threads.
unsigned saved_registers() {
  unsigned low = 0;
  if ((CpuId(1, 0).c & bit_OSXSAVE) != 0) asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

#elif defined(__APPLE__)

bool has(const char* feature) {
  int value = 0;
  size_t size = sizeof value;
  return sysctlbyname(feature, &value, &size, nullptr, 0) == 0 && value != 0;
}

#else

/// The part number of the caller's core, if Arm designed it, or else zero.
uint64_t arm_part() {
  constexpr uint64_t kArm = 0x41;
  // With this capability, the kernel answers for a register that programs cannot read.
  if ((getauxval(AT_HWCAP) & HWCAP_CPUID) == 0) return 0;
  uint64_t identity = 0;
  asm volatile("mrs %0, midr_el1" : "=r"(identity));
  return (identity >> 24 & 0xFF) == kArm ? identity >> 4 & 0xFFF : 0;
}

#endif

}  // namespace

#ifdef __x86_64__

std::vector<std::string> cpu_features() {
  constexpr unsigned kWide = 0x06;
  constexpr unsigned kWidest = 0xE6;
  const unsigned saved = saved_registers();
  const unsigned first = CpuId(1, 0).c;
  const CpuId later(7, 0);
  const auto has = [&](unsigned word, unsigned bit, unsigned registers) {
    return (word & bit) != 0 && (saved & registers) == registers;
  };
  return present({{"sse4_2", has(first, bit_SSE4_2, 0)},
                  {"avx", has(first, bit_AVX, kWide)},
                  {"avx2", has(later.b, bit_AVX2, kWide)},
                  {"fma", has(first, bit_FMA, kWide)},
                  {"f16c", has(first, bit_F16C, kWide)},
                  {"avx_vnni", has(CpuId(7, 1).a, bit_AVXVNNI, kWide)},
                  {"avx512f", has(later.b, bit_AVX512F, kWidest)},
                  {"avx512bw", has(later.b, bit_AVX512BW, kWidest)},
                  {"avx512vl", has(later.b, bit_AVX512VL, kWidest)},
                  {"avx512_vnni", has(later.c, bit_AVX512VNNI, kWidest)}});
}

std::string cpu_name() {
  std::array<unsigned, 13> words{};  // The last ends the text.
  for (unsigned part = 0; part < 3; ++part) {
    unsigned* to = &words[4 * part];
    __get_cpuid(0x80000002 + part, &to[0], &to[1], &to[2], &to[3]);
  }
  std::string name = reinterpret_cast<const char*>(words.data());
  name.erase(name.find_last_not_of(' ') + 1);
  return name.erase(0, name.find_first_not_of(' '));
}

#elif defined(__APPLE__)

std::vector<std::string> cpu_features() {
  return present({{"asimd", true},
                  {"asimdhp", has("hw.optional.arm.FEAT_FP16")},
                  {"asimddp", has("hw.optional.arm.FEAT_DotProd")},
                  {"i8mm", has("hw.optional.arm.FEAT_I8MM")},
                  {"bf16", has("hw.optional.arm.FEAT_BF16")}});
}

std::string cpu_name() {
  std::array<char, 128> name{};
  size_t size = name.size() - 1;
  sysctlbyname("machdep.cpu.brand_string", name.data(), &size, nullptr, 0);
  return name.data();
}

bool has_only_in_order_cores() { return false; }

#else

std::vector<std::string> cpu_features() {
  const uint64_t first = getauxval(AT_HWCAP);
  const uint64_t second = getauxval(AT_HWCAP2);
  return present({{"asimd", (first & HWCAP_ASIMD) != 0},
                  {"asimdhp", (first & HWCAP_ASIMDHP) != 0},
                  {"asimddp", (first & HWCAP_ASIMDDP) != 0},
                  {"i8mm", (second & HWCAP2_I8MM) != 0},
                  {"bf16", (second & HWCAP2_BF16) != 0},
                  {"sve", (first & HWCAP_SVE) != 0}});
}

std::string cpu_name() {
  constexpr auto kParts = std::to_array<std::pair<uint64_t, const char*>>({
      {0xD03, "Cortex-A53"},   {0xD04, "Cortex-A35"},  {0xD05, "Cortex-A55"},
      {0xD07, "Cortex-A57"},   {0xD08, "Cortex-A72"},  {0xD09, "Cortex-A73"},
      {0xD0A, "Cortex-A75"},   {0xD0B, "Cortex-A76"},  {0xD0C, "Neoverse N1"},
      {0xD0D, "Cortex-A77"},   {0xD40, "Neoverse V1"}, {0xD41, "Cortex-A78"},
      {0xD42, "Cortex-A78AE"}, {0xD46, "Cortex-A510"}, {0xD47, "Cortex-A710"},
      {0xD49, "Neoverse N2"},  {0xD4F, "Neoverse V2"}, {0xD80, "Cortex-A520"},
      {0xD81, "Cortex-A720"},
  });
  for (const auto& [part, name] : kParts) {
    if (arm_part() == part) return name;
  }
  return {};
}

bool has_only_in_order_cores() {
  const auto is_in_order = [](uint64_t part) { return part >= 0xD03 && part <= 0xD05; };
  if (!is_in_order(arm_part())) return false;
  std::ifstream cores("/proc/cpuinfo");
  for (std::string line; std::getline(cores, line);) {
    if (line.starts_with("CPU part") &&
        !is_in_order(std::strtoul(line.c_str() + line.find(':') + 1, nullptr, 16))) {
      return false;
    }
  }
  return true;
}

#endif

}  // namespace twinfer::engine
