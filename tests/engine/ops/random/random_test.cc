#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tests/engine/support/oracle.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

constexpr int64_t kCount = 40000;
constexpr int kFloat16 = 10;
constexpr int kFloat64 = 11;

/// With a seed, so that a test of a distribution cannot fail by chance.
std::vector<Array> run_seeded(const Model& model) { return run(model, {.seed = 1}); }

std::vector<double> draw(const char* op, const Attributes& attributes) {
  Model model;
  model.output(model.op(op, {model.input({kCount})}, attributes));
  return run_seeded(model)[0].numbers();
}

/// Kolmogorov's test, which a true sample fails once in 10,000 seeds.
void expect_distribution(std::vector<double> sample, double (*share_below)(double)) {
  std::ranges::sort(sample);
  const auto count = static_cast<double>(sample.size());
  double gap = 0;
  for (size_t i = 0; i < sample.size(); ++i) {
    gap = std::max(gap, std::abs(share_below(sample[i]) - static_cast<double>(i) / count));
  }
  EXPECT_LT(gap, 2.23 / std::sqrt(count));
}

/// Within four standard deviations.
void expect_share(const std::vector<double>& sample, double value, double share) {
  const auto count = static_cast<double>(sample.size());
  EXPECT_NEAR(static_cast<double>(std::ranges::count(sample, value)), share * count,
              4 * std::sqrt(count * share * (1 - share)))
      << "of " << value;
}

TEST(Random, FollowsItsDistribution) {
  expect_distribution(draw("RandomUniformLike", {{"low", -2.0F}, {"high", 6.0F}}),
                      [](double x) { return (x + 2) / 8; });
  expect_distribution(draw("RandomNormalLike", {{"mean", 1.0F}, {"scale", 3.0F}}),
                      [](double x) { return std::erfc((1 - x) / (3 * std::sqrt(2.0))) / 2; });
}

TEST(Random, NeighboursAndNearbySeedsAreUncorrelated) {
  const std::vector<double> a = draw("RandomNormalLike", {{"seed", 1.0F}});
  const std::vector<double> b = draw("RandomNormalLike", {{"seed", 2.0F}});
  double neighbours = 0;
  double seeds = 0;
  for (size_t i = 1; i < a.size(); ++i) {
    neighbours += a[i] * a[i - 1];
    seeds += a[i] * b[i];
  }
  EXPECT_LT(std::abs(neighbours), 4 * std::sqrt(kCount));
  EXPECT_LT(std::abs(seeds), 4 * std::sqrt(kCount));
}

TEST(Random, UniformNeverRoundsUpToOne) {
  Model model;
  const Name halves = model.op("RandomUniform", {}, {{"shape", {kCount}}, {"dtype", kFloat16}});
  model.output(model.op("Cast", {halves}, {{"to", kFloat64}}));
  EXPECT_EQ(std::ranges::max(run_seeded(model)[0].numbers()), 1 - 0x1p-11);
}

using Runs = std::vector<std::vector<Array>>;

/// The outputs of a new session's first two runs.
Runs two_runs(const Model& model, const SessionOptions& options = {}) {
  const Session session = load(model, options);
  return {run(session, model.feeds()), run(session, model.feeds())};
}

/// Each kind of node that draws, twice.
Model noise() {
  Model model;
  const Name x = model.input(Array::floats({1, 99}, std::vector(99, 0.5F)));
  for (int copy = 0; copy < 2; ++copy) {
    model.output(model.op("RandomNormal", {}, {{"shape", Sizes{99}}}));
    model.output(model.op("RandomUniformLike", {model.weights({99})}));
    model.output(model.op("Bernoulli", {x}));
    model.output(model.op("Multinomial", {x}, {{"sample_size", 99}}));
    model.output(model.op("Dropout", {x, model.scalar(0.5F), model.constant(flag(true))}));
  }
  return model;
}

void expect_all_different(const Runs& runs) {
  std::set<std::string> seen;
  for (const std::vector<Array>& outputs : runs) {
    for (const Array& output : outputs) EXPECT_TRUE(seen.insert(output.bytes).second) << output;
  }
}

TEST(Random, DrawsAfreshInEachNodeRunAndSession) {
  const Model model = noise();
  Runs runs = two_runs(model);
  for (const SessionOptions& options : {SessionOptions{}, {.seed = 1}, {.seed = 2}})
    std::ranges::move(two_runs(model, options), std::back_inserter(runs));
  expect_all_different(runs);
}

TEST(Random, ASeedGivesTheNthRunTheSameBitsEverywhere) {
  const Model model = noise();
  const Runs expected = two_runs(model, {.backend = "reference", .seed = 0});
  EXPECT_EQ(two_runs(model, {.reproducible = true}), expected);
  for (SessionOptions options : every_kernel_table()) {
    options.seed = 0;
    options.threads = 3;
    EXPECT_EQ(two_runs(model, options), expected);
  }
  const Session prepared =
      shared_runtime().load_bytes(shared_runtime().prepare_bytes(model.bytes()), {.seed = 0});
  EXPECT_EQ(run(prepared, model.feeds()), expected[0]);
}

TEST(Random, ANodesOwnSeedStandsForTheSessions) {
  Model model;
  model.output(model.op("RandomNormal", {}, {{"seed", 7.0F}, {"shape", Sizes{50}}}));
  const Runs runs = two_runs(model);
  expect_all_different(runs);
  EXPECT_EQ(two_runs(model, {.seed = 3}), runs);
}

TEST(Random, DrawsAfreshInEachTurnOfNestedLoops) {
  const auto loop = [](Model& outer, const std::function<Name(Model&)>& turn) {
    Model body = outer.subgraph();
    body.input(Array::of(ElementType::int64, {}, {0}));
    body.output(body.op("Identity", {body.input(flag(true))}));
    body.output(turn(body));
    const Name turns = outer.constant(Array::of(ElementType::int64, {}, {20}));
    return outer.op("Loop", {turns, ""}, {{"body", body}});
  };
  const Array like = Array::of(ElementType::float64, {}, {0});
  for (const Attributes& seed : {Attributes{}, Attributes{{"seed", 4.0F}}}) {
    Model model;
    model.output(loop(model, [&](Model& outer) {
      return loop(outer, [&](Model& inner) {
        return inner.op("RandomUniformLike", {inner.constant(like)}, seed);
      });
    }));
    const std::vector<double> draws = run_seeded(model)[0].numbers();
    EXPECT_EQ(std::set(draws.begin(), draws.end()).size(), 400U);
    expect_distribution(draws, [](double x) { return x; });
  }
}

TEST(Random, BernoulliGivesOneWithEachProbability) {
  for (const float probability : {0.0F, 0.2F, 1.0F}) {
    Model model;
    const Name x = model.input(Array::floats({kCount}, std::vector(kCount, probability)));
    model.output(model.op("Bernoulli", {x}));
    expect_share(run_seeded(model)[0].numbers(), 1, probability);
  }
}

TEST(Random, MultinomialReadsLogProbabilities) {
  Model model;
  const Name x = model.input(
      Array::floats({1, 5}, {-INFINITY, 1000, -INFINITY, 1000 + std::log(3.0F), -INFINITY}));
  model.output(model.op("Multinomial", {x}, {{"sample_size", kCount}}));
  const std::vector<double> classes = run_seeded(model)[0].numbers();
  expect_share(classes, 1, 0.25);
  expect_share(classes, 3, 0.75);
  for (const double impossible : {0, 2, 4}) expect_share(classes, impossible, 0);
}

TEST(Dropout, DropsAndScalesInTraining) {
  Model model;
  const Name x = model.input({kCount});
  const Name ratio = model.scalar(0.75F);
  const Name training = model.constant(flag(true));
  for (const Name output : model.op("Dropout", {x, ratio, training}, {{"seed", 5}}, 2)) {
    model.output(output);
  }
  model.output(model.op("Dropout", {x, ratio, training}, {{"seed", 5}}));
  const std::vector<Array> outputs = run(model);
  const std::vector<double> mask = outputs[1].numbers();
  expect_share(mask, 0, 0.75);
  std::vector<double> expected = model.feeds()[0].array.numbers();
  for (size_t i = 0; i < expected.size(); ++i) expected[i] *= 4 * mask[i];
  EXPECT_EQ(outputs[0].numbers(), expected);
  EXPECT_EQ(outputs[2], outputs[0]) << "its mask is unused";
}

TEST(Dropout, DoesNothingOutsideTraining) {
  Model model;
  const Name x = model.input({9});
  const Name ratio = model.scalar(0.75F);
  model.output(model.op("Dropout", {x, ratio, model.input(flag(false))}));
  model.output(model.op(
      "Neg", {model.op("Dropout", {model.op("Neg", {x}), ratio, model.constant(flag(false))})}));
  expect_everywhere(model, {model.feeds()[0].array, model.feeds()[0].array});
  EXPECT_EQ(steps_of(model), "Dropout Neg Neg");
}

}  // namespace
}  // namespace twinfer::test
