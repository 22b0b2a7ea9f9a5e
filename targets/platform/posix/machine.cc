#include "engine/api/experimental/machine.h"

#include <thread>

#include "engine/api/access.h"
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/cpu/peak.h"
#include "targets/platform/instruction_set_choice.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

namespace twinfer::experimental {
namespace {

using Features = std::initializer_list<std::pair<const char*, bool>>;

[[maybe_unused]] std::vector<std::string> present(Features features) {
  std::vector<std::string> names;
  for (const auto& [name, is_present] : features) {
    if (is_present) names.emplace_back(name);
  }
  return names;
}

#ifdef __x86_64__

std::string brand_name() {
  std::array<unsigned, 13> words{};  // The last ends the text.
  for (unsigned part = 0; part < 3; ++part) {
    unsigned* to = &words[4 * part];
    __get_cpuid(0x80000002 + part, &to[0], &to[1], &to[2], &to[3]);
  }
  std::string name = reinterpret_cast<const char*>(words.data());
  name.erase(name.find_last_not_of(' ') + 1);
  return name.erase(0, name.find_first_not_of(' '));
}

MachineDescription describe_cpu() {
  return {"x86-64", brand_name(),
          present({{"sse4_2", __builtin_cpu_supports("sse4.2")},
                   {"avx", __builtin_cpu_supports("avx")},
                   {"avx2", __builtin_cpu_supports("avx2")},
                   {"fma", __builtin_cpu_supports("fma")},
                   {"avx512f", __builtin_cpu_supports("avx512f")},
                   {"avx512bw", __builtin_cpu_supports("avx512bw")},
                   {"avx512_vnni", __builtin_cpu_supports("avx512vnni")}})};
}

#elif defined(__linux__)

std::string core_name() {
  constexpr uint64_t kArm = 0x41;
  constexpr auto kParts = std::to_array<std::pair<uint64_t, const char*>>({
      {0xD03, "Cortex-A53"},   {0xD04, "Cortex-A35"},  {0xD05, "Cortex-A55"},
      {0xD07, "Cortex-A57"},   {0xD08, "Cortex-A72"},  {0xD09, "Cortex-A73"},
      {0xD0A, "Cortex-A75"},   {0xD0B, "Cortex-A76"},  {0xD0C, "Neoverse N1"},
      {0xD0D, "Cortex-A77"},   {0xD40, "Neoverse V1"}, {0xD41, "Cortex-A78"},
      {0xD42, "Cortex-A78AE"}, {0xD46, "Cortex-A510"}, {0xD47, "Cortex-A710"},
      {0xD49, "Neoverse N2"},  {0xD4F, "Neoverse V2"}, {0xD80, "Cortex-A520"},
      {0xD81, "Cortex-A720"},
  });
  // With this capability, the kernel answers for a register that programs cannot read.
  if ((getauxval(AT_HWCAP) & HWCAP_CPUID) == 0) return {};
  uint64_t identity = 0;
  asm volatile("mrs %0, midr_el1" : "=r"(identity));
  for (const auto& [part, name] : kParts) {
    if ((identity >> 24 & 0xFF) == kArm && (identity >> 4 & 0xFFF) == part) return name;
  }
  return {};
}

MachineDescription describe_cpu() {
  const uint64_t first = getauxval(AT_HWCAP);
  const uint64_t second = getauxval(AT_HWCAP2);
  return {"aarch64", core_name(),
          present({{"asimd", (first & HWCAP_ASIMD) != 0},
                   {"asimdhp", (first & HWCAP_ASIMDHP) != 0},
                   {"asimddp", (first & HWCAP_ASIMDDP) != 0},
                   {"i8mm", (second & HWCAP2_I8MM) != 0},
                   {"bf16", (second & HWCAP2_BF16) != 0},
                   {"sve", (first & HWCAP_SVE) != 0}})};
}

#else

MachineDescription describe_cpu() { return {"aarch64", "", {"asimd"}}; }

#endif

}  // namespace

MachineDescription describe_machine(const Runtime& runtime) {
  const engine::Runtime& owner = *engine::ApiAccess::unwrap(runtime);
  MachineDescription machine = describe_cpu();
  machine.cores = static_cast<int>(std::thread::hardware_concurrency());
  machine.threads = static_cast<int>(owner.platform().grant_threads(0));
  machine.arithmetic =
      engine::choose_instruction_sets()[0]->fused ? Arithmetic::fused : Arithmetic::unfused;
  return machine;
}

Peak measure_peak(const Session& session) {
  const engine::GraphContext& context = engine::ApiAccess::unwrap(session).graph->context();
  const auto sets = engine::choose_instruction_sets();
  const engine::InstructionSet& set =
      engine::find_instruction_set(sets, context.options.instruction_set);
  const bool fuses = context.arithmetic == Arithmetic::fused || !set.unfused;
  return {engine::measure_peak(fuses ? *set.fused : *set.unfused, context),
          engine::measure_peak(*set.products, context)};
}

}  // namespace twinfer::experimental
