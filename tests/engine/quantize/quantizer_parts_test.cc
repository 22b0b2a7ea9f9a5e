// The statistics, and the choices that are made from them.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "engine/quantize/choose/error_budget.h"
#include "engine/quantize/choose/range_choice.h"
#include "engine/quantize/rewrite/block_grid.h"
#include "engine/quantize/rewrite/weight_rounding.h"
#include "tests/engine/support/array.h"

namespace twinfer::engine::quant {
namespace {

using Floats = std::vector<float>;
using Schema = QuantizationSchema;
using Method = CalibrationMethod;

Floats random_floats(int64_t count, uint32_t seed, float low = -1, float high = 1) {
  const std::vector<double> numbers = test::Array::random({count}, seed, low, high).numbers();
  return {numbers.begin(), numbers.end()};
}

void record(Recorder& recorder, Floats numbers, Shape shape = {}) {
  if (shape.empty()) shape.push_back(std::ssize(numbers));
  recorder.record({ElementType::float32, shape, reinterpret_cast<std::byte*>(numbers.data())});
}

Histogram histogram_of(const Floats& numbers) {
  Recorder recorder(ChannelAxis::none);
  record(recorder, numbers);
  return recorder.statistics().histogram;
}

TEST(Statistics, CountsEachNumberInItsBin) {
  Recorder recorder(ChannelAxis::none);
  record(recorder, {-1, 0, -0.F, 0.001F, 2.5F, 2.5F, NAN, -INFINITY});
  const ValueStatistics statistics = recorder.statistics();
  // 3.5 wide, so bins of 1/512.
  std::vector<uint64_t> expected(1793);
  expected[0] = expected[512] = 1;
  expected[1792] = 2;
  EXPECT_EQ(statistics.histogram.counts, expected);
  EXPECT_EQ(statistics.histogram.zeros, 2U);
  EXPECT_EQ(statistics.non_finite, 2U);
  EXPECT_EQ(statistics.histogram.min, -1);
  EXPECT_EQ(statistics.histogram.max, 2.5F);
}

TEST(Statistics, WideningLosesNothing) {
  Recorder recorder(ChannelAxis::none);
  Floats all;
  for (const auto [low, high] :
       {std::array{0.F, 0.F}, {1e-3F, 2e-3F}, {-0.5F, 0.1F}, {3.F, 70.F}}) {
    const Floats numbers = random_floats(500, 1, low, high);
    record(recorder, numbers);
    all.insert(all.end(), numbers.begin(), numbers.end());
  }
  EXPECT_EQ(recorder.statistics().histogram.counts, histogram_of(all).counts);

  record(recorder, {1e-44F, -3.4e38F, 3.4e38F});
  EXPECT_EQ(recorder.statistics().histogram.total(), all.size() + 3);
  EXPECT_EQ(recorder.statistics().histogram.counts.size(), 2048U);
}

TEST(Statistics, FollowsChannelsAlongEitherAxis) {
  const auto second_channel = [](ChannelAxis axis) {
    Recorder recorder(axis);
    record(recorder, {1, 2, 3, 8}, {1, 2, 2});
    const ChannelStatistics channel = recorder.statistics().channels.at(1);
    return Floats{channel.min, channel.max, channel.mean, channel.deviation};
  };
  EXPECT_EQ(second_channel(ChannelAxis::second), (Floats{3, 8, 5.5F, 2.5F}));
  EXPECT_EQ(second_channel(ChannelAxis::last), (Floats{2, 8, 5, 3}));
}

TEST(Grid, FollowsItsSchema) {
  const auto grid = [](Range range, Schema schema) {
    const auto [type, scale, zero_point] = Grid::covering(range, schema);
    return std::tuple(type, scale, zero_point);
  };
  using enum ElementType;
  EXPECT_EQ(grid({-55, 455}, Schema::asymmetric), std::tuple(uint8, 2.F, 28));
  EXPECT_EQ(grid({-254, 10}, Schema::symmetric), std::tuple(int8, 2.F, 0));
  EXPECT_EQ(grid({0, 381}, Schema::symmetric), std::tuple(int8, 3.F, 0));
  EXPECT_EQ(grid({0, 510}, Schema::symmetric_with_uint8), std::tuple(uint8, 2.F, 0));
  EXPECT_EQ(grid({-1, 381}, Schema::symmetric_with_uint8), std::tuple(int8, 3.F, 0));
  EXPECT_EQ(grid({-1, 381}, Schema::power_of_two), std::tuple(int8, 4.F, 0));
  EXPECT_EQ(grid({-254, 0}, Schema::power_of_two), std::tuple(int8, 2.F, 0));
}

/// Laplace's distribution, whose tails are worth clipping.
Floats heavy_tailed() {
  Floats numbers = random_floats(400000, 2);
  for (float& x : numbers) x = std::copysign(std::log(std::max(std::fabs(x), 1e-6F)), x);
  return numbers;
}

TEST(RangeChoice, LeastSquaredErrorIsNearTheBestOfAll) {
  const Floats numbers = heavy_tailed();
  const auto error_within = [&](double low, double high) {
    const double step = (high - low) / 255;
    double sum = 0;
    for (const double x : numbers) {
      const double error = x - std::round(std::clamp(x, low, high) / step) * step;
      sum += error * error;
    }
    return sum;
  };
  const Histogram histogram = histogram_of(numbers);
  const Range whole = choose_range(histogram, Method::min_max, Schema::asymmetric);
  EXPECT_EQ(whole.low, std::ranges::min(numbers));
  EXPECT_EQ(whole.high, std::ranges::max(numbers));

  const Range chosen = choose_range(histogram, Method::least_squared_error, Schema::asymmetric);
  const double error = error_within(chosen.low, chosen.high);
  EXPECT_LT(error, 0.9 * error_within(whole.low, whole.high));
  for (int reach = 7; reach <= 13; ++reach) EXPECT_LT(error, 1.02 * error_within(-reach, reach));
}

TEST(RangeChoice, DivergenceClipsAStrayButNotAnEvenSpread) {
  Floats numbers = heavy_tailed();
  numbers.push_back(50);
  const Range clipped =
      choose_range(histogram_of(numbers), Method::kl_divergence, Schema::symmetric);
  EXPECT_GT(clipped.high, 6);
  EXPECT_LT(clipped.high, 25);
  const Histogram even = histogram_of(random_floats(100000, 3));
  EXPECT_GT(choose_range(even, Method::kl_divergence, Schema::symmetric).high, 0.95);
}

TEST(WeightRounding, ErrorsCancelWithinAKernel) {
  const Floats weights{0.4F, 1.45F, -2.7F, 127.3F};
  std::vector<int8_t> integers(4);
  Floats errors = weights;
  round_to_int8(errors, 1, 1, integers.data());
  EXPECT_EQ(integers, (std::vector<int8_t>{0, 1, -3, 127}));
  errors = weights;
  round_to_int8(errors, 4, 1, integers.data());
  EXPECT_EQ(integers, (std::vector<int8_t>{0, 2, -3, 127}));
  EXPECT_NEAR(errors[1], 0.55, 1e-6);

  errors = {-127.45F, -127.45F, -127.45F};
  round_to_int8(errors, 3, 1, integers.data());
  EXPECT_EQ(std::ranges::min(integers), -127);
}

TEST(WeightRounding, NoPairOfBytesPasses128) {
  // Two channels of two taps. A kernel reads them as 0, 2, 1, 3.
  const BytePairs pairs(4, 2);
  Floats weights{64.6F, 100, 63.7F, -100};
  EXPECT_NEAR(pairs.largest_sum(weights), 128.3, 1e-4);
  std::vector<int8_t> integers(4);
  round_to_int8(weights, 1, 1, integers.data());
  pairs.limit(integers.data(), weights, 1);
  EXPECT_EQ(integers, (std::vector<int8_t>{64, 100, 64, -100}));
  EXPECT_NEAR(weights[0], -0.6, 1e-5);
}

TEST(BlockGrid, FourBitsUseAllSixteenLevels) {
  const Floats importances(16, 1);
  for (const auto& [first, has_zero_point] :
       {std::pair(-7.F, false), {-8.F, false}, {-3.F, true}}) {
    Floats weights(16);
    std::iota(weights.begin(), weights.end(), first);
    const BlockGrid grid = fit_block_grid(weights, importances.data(), {4, has_zero_point, true});
    for (const float weight : weights) EXPECT_EQ(grid.weight_at(grid.level_of(weight, 15)), weight);
  }
}

TEST(BlockGrid, EightBitsHoldTheWeightThatMattersMost) {
  const Floats weights{-128, 40.5F, 3};
  const Floats importances{1, 1000, 1};
  const BlockGrid grid = fit_block_grid(weights, importances.data(), {8});
  EXPECT_NEAR(grid.weight_at(grid.level_of(40.5F, 255)), 40.5, 1e-4);
}

TEST(ErrorBudget, SparesNoLayerThatIsNotNeeded) {
  const std::vector<int> noises{1, 40, 2, 20, 8};
  const auto spared_for = [&](const std::vector<size_t>& ranked, int budget) {
    return fewest_steps(ranked, ranked.size(), [&](std::span<const size_t> spared) {
      int noise = std::accumulate(noises.begin(), noises.end(), 0);
      for (const size_t layer : spared) noise -= noises[layer];
      return noise <= budget;
    });
  };
  using Layers = std::vector<size_t>;
  EXPECT_EQ(spared_for({1, 3, 4, 2, 0}, 31), Layers{1});
  EXPECT_EQ(spared_for({1, 3, 4, 2, 0}, 10), (Layers{1, 3, 4}));
  EXPECT_EQ(spared_for({1, 3, 4, 2, 0}, 0), (Layers{1, 3, 4, 2, 0}));
  // The ranking has misjudged two.
  EXPECT_EQ(spared_for({0, 2, 1, 3, 4}, 11), (Layers{1, 3}));
}

}  // namespace
}  // namespace twinfer::engine::quant
