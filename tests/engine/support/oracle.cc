#include "tests/engine/support/oracle.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

/// Every table on one thread, and the best on more.
std::vector<SessionOptions> tuned_options() {
  std::vector<SessionOptions> all = every_kernel_table();
  all.push_back({.threads = 2});
  all.push_back({.threads = 3, .reproducible = true});
  return all;
}

}  // namespace

double relative_error(const Array& actual, const Array& expected) {
  if (actual.type != expected.type || actual.shape != expected.shape) return INFINITY;
  const std::vector<double> got = actual.numbers();
  const std::vector<double> wanted = expected.numbers();
  double error = 0;
  double largest = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::isfinite(got[i]) && std::isfinite(wanted[i])) {
      error = std::max(error, std::abs(got[i] - wanted[i]));
      largest = std::max(largest, std::abs(wanted[i]));
    } else if (got[i] != wanted[i] && !(std::isnan(got[i]) && std::isnan(wanted[i]))) {
      return INFINITY;
    }
  }
  return error == 0 ? 0 : error / largest;
}

double expect_like_reference(const Model& model, double tolerance) {
  static const std::vector<SessionOptions> kTuned = tuned_options();
  const std::vector<Array> expected = run(model, {.threads = 1, .backend = "reference"});
  std::map<Arithmetic, std::vector<Array>> firsts;
  double worst = 0;
  for (const SessionOptions& options : kTuned) {
    const Session session = load(model, options);
    SCOPED_TRACE(describe(session));
    const std::vector<Array> outputs = run(session, model.feeds());
    const auto [first, is_first] = firsts.try_emplace(session.arithmetic(), outputs);
    EXPECT_EQ(outputs, first->second) << "the bits differ within one arithmetic";
    for (size_t i = 0; is_first && i < outputs.size(); ++i) {
      const double error = relative_error(outputs[i], expected[i]);
      EXPECT_LE(error, tolerance) << "output " << i << " is " << outputs[i] << "\nand not "
                                  << expected[i];
      worst = std::max(worst, error);
    }
  }
  return worst;
}

void expect_everywhere(const Model& model, const std::vector<Array>& expected) {
  std::vector<SessionOptions> all = tuned_options();
  all.push_back({.backend = "reference"});
  for (const SessionOptions& options : all) {
    const Session session = load(model, options);
    EXPECT_EQ(run(session, model.feeds()), expected) << describe(session);
  }
}

void expect_bits_of_reference(const Model& model) {
  const std::vector<Array> expected = run(model, {.threads = 1, .backend = "reference"});
  std::vector<SessionOptions> all{{.threads = 3, .reproducible = true}};
  for (const std::string& name : shared_runtime().instruction_sets()) {
    all.push_back({.threads = 1, .instruction_set = name});
  }
  for (const SessionOptions& options : all) {
    const Session session = load(model, options);
    const std::vector<Array> outputs = run(session, model.feeds());
    for (size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_EQ(outputs[i], expected[i]) << "output " << i << " on " << describe(session);
    }
  }
}

}  // namespace twinfer::test
