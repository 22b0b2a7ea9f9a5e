#include "engine/quantize/width_search.h"

#include <cmath>
#include <numeric>

#include "engine/quantize/choose/error_budget.h"
#include "engine/quantize/rewrite/rewrite.h"

namespace twinfer::engine::quant {
namespace {

/// Each trial loads and runs the model. So a large one gets fewer, and its layers share them.
constexpr uint64_t kWeightsInAllTrials = uint64_t{1} << 33;
constexpr size_t kFewestTrials = 32;
/// Pruning takes trials as the square of the steps.
constexpr size_t kMostStepsToPrune = 12;

/// Nobody minds a file that is so many bytes over its share.
constexpr int64_t kSlackBytes = 64 << 10;
/// Steps that together would take no more than this share off the loss are not worth their speed.
constexpr double kNegligibleLoss = 0.1;
/// A model that must outgrow its limit gets this far from being poor.
constexpr double kSafeLossOfUse = 0.5;

constexpr double kNoiseOfFourMoreBits = 1.0 / 256;

/// For arithmetic that an infinity would spoil.
double bounded(double loss) { return loss < 1e30 ? loss : 1e30; }

double noise_of(const SignalToNoise& error) { return bounded(noise_at(error.decibels())); }

}  // namespace

Graph WidthSearch::graph_at(const Widths& widths) {
  return quantized_graph(model, chooser.decide(widths), store);
}

Widths WidthSearch::after(std::span<const WideningStep> steps) const {
  Widths widths = chooser.first_widths();
  for (const WideningStep& step : steps)
    widths[step.layer] = std::max(widths[step.layer], step.width);
  return widths;
}

/// A group's harm is the outputs' loss when it alone is quantized. Its layers share that by the
/// errors of their own outputs, which also tell what would be left if they were wide.
std::vector<WideningStep> WidthSearch::rank_steps() {
  const Widths& first = chooser.first_widths();
  std::vector<size_t> layers = chooser.ladder().owners();
  std::erase_if(layers, [&](size_t layer) { return first[layer] == Width::floating; });
  uint64_t weights = 1;
  for (const size_t layer : layers) weights += model.layers[layer].size();
  const uint64_t trials =
      std::clamp<uint64_t>(kWeightsInAllTrials / weights, kFewestTrials, 1 << 20);
  const auto groups = group_alike(model, layers, static_cast<size_t>(trials));

  const Stage stage{&progress, "ranking layers"};
  stage.tell(0, groups.size());
  const auto own_noises = [&](const Widths& widths) {
    const auto errors = examiner.measure_layers(chooser.decide(widths), store, {});
    std::vector<double> noises(errors.size());
    for (size_t i = 0; i < errors.size(); ++i) noises[model.owners[i]] += noise_of(errors[i]);
    return noises;
  };
  const std::vector<double> now = own_noises(first);
  std::vector<double> when_wide = now;
  const auto has_int8_form = [&](size_t layer) {
    return multiplies_bytes(chooser.ladder().form(layer, first[layer]));
  };
  if (std::ranges::any_of(layers, has_int8_form)) {
    when_wide = own_noises(Widths(first.size(), Width::wide));
  } else {
    for (double& noise : when_wide) noise *= kNoiseOfFourMoreBits;
  }

  std::vector<Harm> harms;
  for (size_t i = 0; i < groups.size(); ++i) {
    Widths alone(first.size(), Width::floating);
    double noise = 0;
    for (const size_t layer : groups[i]) {
      alone[layer] = first[layer];
      noise += now[layer];
    }
    const double loss = bounded(standard.loss(examiner.measure_briefly(graph_at(alone))));
    for (const size_t layer : groups[i]) {
      const double per_noise = noise > 0 ? loss / noise : 0;
      harms.push_back(
          {layer, per_noise * now[layer], per_noise * std::min(when_wide[layer], now[layer])});
    }
    stage.tell(i + 1, groups.size());
  }
  return order_steps(chooser.ladder(), first, harms);
}

Widths WidthSearch::take_fewest(std::span<const WideningStep> steps, Test passes) {
  const auto widths_after = [&](std::span<const size_t> places) {
    std::vector<WideningStep> taken;
    for (const size_t place : places) taken.push_back(steps[place]);
    return after(taken);
  };
  std::vector<size_t> ranked(steps.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  const Stage stage{&progress, "widening layers"};
  // How many trials it takes is known only at the end.
  size_t trials = 0;
  const std::vector<size_t> fewest =
      fewest_steps(ranked, kMostStepsToPrune, [&](std::span<const size_t> places) {
        stage.tell(std::min(trials++, steps.size() - 1), steps.size());
        const OutputErrors errors = examiner.measure(graph_at(widths_after(places)));
        return passes(errors);
      });
  stage.tell(steps.size(), steps.size());
  return widths_after(fewest);
}

Widths WidthSearch::meet_standard() {
  const OutputErrors at_first = examiner.measure(graph_at(after({})));
  if (standard.loss(at_first) <= 1) return after({});
  const std::vector<WideningStep> steps = rank_steps();
  const int64_t room = std::max<int64_t>(chooser.ladder().room(after({})), 0) + kSlackBytes;
  const std::vector<WideningStep> affordable = steps_that_fit(steps, room);
  const OutputErrors at_best = examiner.measure(graph_at(after(affordable)));
  if (standard.loss_of_use(at_best) > 1) {
    return take_fewest(steps, [&](const OutputErrors& errors) {
      return standard.loss_of_use(errors) <= kSafeLossOfUse;
    });
  }
  const double least = standard.loss(at_best);
  const double wanted = least <= 1 ? 1 : least * (1 + kNegligibleLoss);
  const auto passes = [&](const OutputErrors& errors) {
    return standard.loss(errors) <= wanted && standard.loss_of_use(errors) <= 1;
  };
  return passes(at_first) ? after({}) : take_fewest(affordable, passes);
}

Widths WidthSearch::meet_budget(bool allows_poor) {
  const auto passes = [&](const OutputErrors& errors) {
    return standard.loss(errors) <= 1 && (allows_poor || standard.loss_of_use(errors) <= 1);
  };
  if (passes(examiner.measure(graph_at(after({}))))) return after({});
  const OutputErrors in_float = examiner.measure(float_graph(model));
  if (!passes(in_float)) {
    fail(ErrorCode::invalid_argument,
         {"the error budget cannot be met, even with every layer in float"});
  }
  return take_fewest(rank_steps(), passes);
}

}  // namespace twinfer::engine::quant
