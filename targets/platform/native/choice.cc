#include <algorithm>

#include "targets/instruction_sets.h"
#include "targets/platform/instruction_set_choice.h"
#include "targets/platform/native/cpu_features.h"

namespace twinfer::engine {

std::vector<const InstructionSet*> choose_instruction_sets() {
  const std::vector<std::string> features = cpu_features();
  const auto has = [&](const char* name) { return std::ranges::count(features, name) > 0; };
  std::vector<const InstructionSet*> sets;
#ifdef __x86_64__
  static const InstructionSet kVnni =
      with_products("avx512-vnni", kAvx512, kAvx512Vnni, &kAvx512VnniNibbles);
  static const InstructionSet kVnni256 =
      with_products("avx-vnni", kAvx2, kAvxVnni, &kAvxVnniNibbles);
  const bool has_avx2 = has("avx2") && has("fma") && has("f16c");
  const bool has_avx512 = has_avx2 && has("avx512f") && has("avx512bw") && has("avx512vl");
  if (has_avx512 && has("avx512_vnni")) sets.push_back(&kVnni);
  if (has_avx512) sets.push_back(&kAvx512);
  if (has_avx2 && has("avx_vnni")) sets.push_back(&kVnni256);
  if (has_avx2) sets.push_back(&kAvx2);
#else
  static const InstructionSet kI8mm =
      with_products("neon-i8mm", kNeon, kNeonI8mm, &kNeonDotNibbles);
  static const InstructionSet kDot = with_products("neon-dot", kNeon, kNeonDot, &kNeonDotNibbles);
  if (has("asimddp") && has("i8mm")) sets.push_back(&kI8mm);
  if (has("asimddp")) sets.push_back(&kDot);
  sets.push_back(&kNeon);
#endif
  sets.push_back(&kPortable);
  return sets;
}

}  // namespace twinfer::engine
