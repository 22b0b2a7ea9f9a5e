// Usage: twinfer_decoder_bench MODEL NAME=FILE.npy...
// Steps a decoder that optimum exported, with its cache in bindings, from the inputs of one token.
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "native/input_files.h"

namespace twinfer {
namespace {

constexpr int kSteps = 1000;
constexpr int kStepsBetweenSamples = 10;
constexpr double kMegabyte = 1e6;

double timed_run(const Session& session, Bindings& bindings) {
  const auto start = std::chrono::steady_clock::now();
  session.run(bindings);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  return numbers[numbers.size() / 2];
}

void fill(Tensor tensor, int64_t number) {
  std::fill_n(reinterpret_cast<int64_t*>(tensor.bytes().data()),
              tensor.bytes().size() / sizeof number, number);
}

void measure(const Runtime& runtime, const Session& session, Bindings& bindings) {
  std::vector<std::string> caches;
  for (const TensorDescription& output : session.outputs()) {
    if (!output.name.starts_with("present")) continue;
    bindings.feed_back(output.name, caches.emplace_back("past_key_values" +
                                                        output.name.substr(output.name.find('.'))));
  }
  const auto address = [&] { return bindings.get(caches.at(0)).bytes().data(); };

  std::vector<double> planning;
  std::vector<double> steps;
  double without_planning = 0;
  int moves = 0;
  for (int step = 1; step <= kSteps; ++step) {
    const int64_t past = bindings.get(caches.at(0)).shape()[2];
    fill(bindings.allocate("attention_mask", std::vector<int64_t>{1, past + 1}), 1);
    fill(bindings.get("position_ids"), past);
    // A run on a copy makes this step's plan beforehand. The next step has to make its own.
    const int phase = step % kStepsBetweenSamples;
    if (phase == 0) static_cast<void>(session.submit(bindings.clone()));
    const std::byte* before = address();
    const double time = timed_run(session, bindings);
    if (phase == 0) without_planning = time;
    if (phase == 1 && step > 1) planning.push_back(time - without_planning);
    if (phase != 0) steps.push_back(time);
    moves += address() != before ? 1 : 0;
    if (step != 1 && step % (kSteps / 2) != 0) continue;
    const MemoryUse use = session.memory();
    std::printf("step %4d: arena and scratch %.2f MB, cache and outputs %.1f MB\n", step,
                static_cast<double>(use.arena_bytes + use.scratch_bytes) / kMegabyte,
                static_cast<double>(runtime.allocated_bytes() - use.weight_bytes - use.arena_bytes -
                                    use.scratch_bytes) /
                    kMegabyte);
  }
  std::printf("a step takes %.2f ms, of which planning is %.1f%%; the cache moved %d times\n",
              median(steps), 100 * median(planning) / median(steps), moves);
}

}  // namespace
}  // namespace twinfer

int main(int count, char** words) try {
  using namespace twinfer;
  if (count < 2) throw Error(ErrorCode::invalid_argument, "give a model and its inputs");
  const Runtime runtime;
  const Session session = runtime.load_file(words[1], {.threads = 1});
  Bindings bindings = cli::bind_input_files(runtime, session, {words + 2, words + count});
  measure(runtime, session, bindings);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
