// A short, seeded pass of what the fuzzers do at length, for every target.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "tests/fuzz/dice.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/mutator.h"

namespace twinfer::test {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLargestSeed = 8192;

std::string contents_of(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

std::vector<std::string> small_cases() {
  std::vector<std::string> models;
  // Only ONNX's own have inputs that are strings or sequences.
  for (const char* set : {"build/cases/single", "build/cases/onnx/node"}) {
    for (const auto& folder : fs::directory_iterator(set)) {
      const fs::path file = folder.path() / "model.onnx";
      if (fs::file_size(file) <= kLargestSeed) models.push_back(contents_of(file));
    }
  }
  std::ranges::sort(models);
  models.erase(std::unique(models.begin(), models.end()), models.end());
  return models;
}

TEST(MutatedModels, RunOrAreRefused) {
  const std::vector<std::string> models = small_cases();
  const char* const wanted = std::getenv("TWINFER_MUTANTS");  // NOLINT(concurrency-mt-unsafe)
  const size_t count = wanted ? std::stoul(wanted) : 6000;
  std::map<Reach, size_t> reached;
  for (uint32_t seed = 0; seed < count; ++seed) {
    Dice dice(seed);
    const size_t index = dice.below(models.size());
    // Neighbours are often cases of one operator, whose attributes suit each other.
    const std::string& donor = models[(index + 1 + dice.below(4)) % models.size()];
    std::string model = mutated(models[index], donor, seed).value();
    if (dice.one_in(8)) {
      const auto byte = static_cast<char>(dice.below(256));
      model[dice.below(model.size())] = byte;
    }
    ++reached[load_and_run(bytes_of(model), seed)];
  }
  // Or else the pass would only be testing the reader.
  for (const Reach reach : {Reach::refused, Reach::loaded, Reach::ran}) {
    EXPECT_GT(reached[reach], count / 20);
  }
}

}  // namespace
}  // namespace twinfer::test
