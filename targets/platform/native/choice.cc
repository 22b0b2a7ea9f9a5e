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
  InstructionSet base = kNeon;
  if (has("asimdhp")) base.half = &kNeonHalf;
  static const InstructionSet kDot = with_products("neon-dot", base, kNeonDot, &kNeonDotNibbles);
  static const InstructionSet kPlain = base;
  if (has("asimddp") && has("asimdhp") && has("i8mm")) sets.push_back(&kNeonWithI8mm);
  if (has("asimddp")) sets.push_back(&kDot);
  sets.push_back(&kPlain);
  // Any core can run these, but they are slower on all but their own.
  const bool is_in_order = has_only_in_order_cores();
  sets.insert(is_in_order ? sets.end() - 1 : sets.end(), &kNeonA53);
  if (has("asimddp") && has("asimdhp"))
    sets.insert(is_in_order ? sets.begin() : sets.end(), &kNeonA55);
#endif
  sets.push_back(&kPortable);
  return sets;
}

}  // namespace twinfer::engine
