// Usage: twinfer_decoder_bench STEPS MODEL NAME=FILE.npy...
// Steps a decoder, with its cache in bindings, from the inputs of one token.
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "engine/api/experimental/inspection.h"
#include "native/io/input_files.h"

namespace twinfer {
namespace {

constexpr double kMegabyte = 1e6;

double median(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  return numbers[numbers.size() / 2];
}

void fill(Tensor tensor, int64_t number) {
  std::fill_n(reinterpret_cast<int64_t*>(tensor.bytes().data()),
              tensor.bytes().size() / sizeof number, number);
}

/// Gives the cache's inputs. Those of cross-attention stay as they are.
std::vector<std::string> feed_cache_back(const Session& session, Bindings& bindings) {
  std::vector<std::string> caches;
  for (const TensorDescription& output : session.outputs()) {
    const std::string& name = output.name;
    if (!name.starts_with("present") || name.find(".encoder.") != std::string::npos) continue;
    bindings.feed_back(name, caches.emplace_back("past_key_values" + name.substr(name.find('.'))));
  }
  return caches;
}

void set_position(const Session& session, Bindings& bindings, int64_t position) {
  for (const TensorDescription& input : session.inputs()) {
    if (input.name == "position_ids") fill(bindings.get(input.name), position);
    if (input.name == "attention_mask") {
      fill(bindings.allocate(input.name, std::vector<int64_t>{1, position + 1}), 1);
    }
  }
}

void print_memory(const Runtime& runtime, const Session& session, size_t cache_bytes) {
  const MemoryUse use = session.memory();
  const size_t pools = use.arena_bytes + use.scratch_bytes;
  const auto megabytes = [](size_t bytes) { return static_cast<double>(bytes) / kMegabyte; };
  std::printf("arena and scratch %.2f MB; cache %.1f MB, with its room and the rest %.1f MB\n",
              megabytes(pools), megabytes(cache_bytes),
              megabytes(runtime.allocated_bytes() - use.weight_bytes - pools));
}

void measure(const Runtime& runtime, const Session& session, Bindings& bindings, int steps) {
  const std::vector<std::string> caches = feed_cache_back(session, bindings);
  const auto address = [&](const std::string& cache) { return bindings.get(cache).bytes().data(); };

  std::vector<double> times;
  std::vector<double> shares;
  int moves = 0;
  for (int step = 1; step <= steps; ++step) {
    set_position(session, bindings, bindings.get(caches.at(0)).shape()[2]);
    std::vector<const std::byte*> before(caches.size());
    std::ranges::transform(caches, before.begin(), address);
    const double planning = experimental::planning_milliseconds(session);
    const auto start = std::chrono::steady_clock::now();
    session.run(bindings);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    times.push_back(time.count());
    shares.push_back((experimental::planning_milliseconds(session) - planning) / times.back());
    moves += std::ranges::equal(before, caches, {}, {}, address) ? 0 : 1;
    if (step != 1 && step != steps / 2 && step != steps) continue;
    std::printf("step %4d: ", step);
    print_memory(runtime, session, caches.size() * bindings.get(caches[0]).bytes().size());
  }
  std::printf("a step takes %.2f ms, of which planning is %.1f%%; the cache moved %d times\n",
              median(times), 100 * median(shares), moves);
}

}  // namespace
}  // namespace twinfer

int main(int count, char** words) try {
  using namespace twinfer;
  if (count < 3) throw Error(ErrorCode::invalid_argument, "give a count, a model and its inputs");
  const Runtime runtime;
  const Session session = runtime.load_file(words[2], {.threads = 1});
  Bindings bindings = cli::bind_input_files(runtime, session, {words + 3, words + count});
  measure(runtime, session, bindings, std::max(1, std::stoi(words[1])));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
