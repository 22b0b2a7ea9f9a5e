#include "engine/quantize/choose/widening.h"

#include <map>
#include <set>

namespace twinfer::engine::quant {
namespace {

/// A step also costs speed. So that counts as some bytes for each weight, and as some of an average
/// layer's, for the conversions around it.
constexpr double kCostOfSlowerWeight = 0.02;
constexpr double kCostOfStep = 0.02;

}  // namespace

std::vector<WideningStep> order_steps(const Ladder& ladder, const Widths& widths,
                                      std::span<const Harm> harms) {
  const auto bytes = [&](size_t layer, Width width) {
    return static_cast<int64_t>(ladder.bytes(layer, width));
  };
  double mean_bytes = 0;
  for (const Harm& harm : harms) {
    mean_bytes +=
        static_cast<double>(bytes(harm.layer, Width::floating)) / static_cast<double>(harms.size());
  }

  std::vector<std::pair<double, WideningStep>> rated;
  for (const Harm& harm : harms) {
    const size_t layer = harm.layer;
    const auto step_from = [&](Width from, Width to, double gain) {
      const WideningStep step{layer, to, bytes(layer, to) - bytes(layer, from)};
      const double cost = static_cast<double>(step.bytes) + kCostOfStep * mean_bytes +
                          kCostOfSlowerWeight * static_cast<double>(bytes(layer, Width::floating));
      return std::pair(gain / cost, step);
    };
    if (ladder.form(layer, widths[layer]) == ladder.form(layer, Width::wide)) {
      rated.push_back(step_from(widths[layer], Width::floating, harm.now));
      continue;
    }
    auto first = step_from(widths[layer], Width::wide, harm.now - harm.when_wide);
    auto second = step_from(Width::wide, Width::floating, harm.when_wide);
    // If the second is the better bargain, the two go together.
    if (second.first > first.first)
      first.first = second.first = step_from(widths[layer], Width::floating, harm.now).first;
    rated.insert(rated.end(), {first, second});
  }
  std::ranges::stable_sort(rated, std::greater(), [](const auto& each) { return each.first; });
  std::vector<WideningStep> steps;
  steps.reserve(rated.size());
  for (const auto& [rate, step] : rated) steps.push_back(step);
  return steps;
}

std::vector<WideningStep> steps_that_fit(std::span<const WideningStep> steps, int64_t room) {
  std::vector<WideningStep> affordable;
  std::set<size_t> stuck;
  for (const WideningStep& step : steps) {
    if (stuck.contains(step.layer) || step.bytes > std::max<int64_t>(room, 0)) {
      stuck.insert(step.layer);
    } else {
      room -= step.bytes;
      affordable.push_back(step);
    }
  }
  return affordable;
}

std::vector<std::vector<size_t>> group_alike(const FloatModel& model,
                                             std::span<const size_t> layers, size_t count) {
  // Exporters name a layer by its path, in which only the block's number differs.
  std::map<std::tuple<std::string, size_t, size_t>, std::vector<size_t>> roles;
  for (const size_t index : layers) {
    const WeightedLayer& layer = model.layers[index];
    std::string path = layer.node->name;
    std::erase_if(path, [](char each) { return each >= '0' && each <= '9'; });
    roles[{path, layer.rows, layer.depth}].push_back(index);
  }
  const size_t most = std::max<size_t>(ceil_div(layers.size(), count), 1);
  std::vector<std::vector<size_t>> groups;
  for (const auto& [role, members] : roles) {
    for (size_t i = 0; i < members.size(); ++i) {
      if (i % most == 0) groups.emplace_back();
      groups.back().push_back(members[i]);
    }
  }
  return groups;
}

}  // namespace twinfer::engine::quant
