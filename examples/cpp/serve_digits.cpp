// Serves two models to four callers. Usage: serve_digits examples/digits/digits.onnx
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <future>
#include <string_view>
#include <twinfer/twinfer.hpp>
#include <vector>

namespace {

constexpr std::string_view kOneAndTwo =
    "   ##   "
    "   ##   "
    "  ###   "
    "  ###   "
    "   ##   "
    "   ##   "
    "   ##   "
    "   ##   "

    " ###    "
    " ####   "
    "    #   "
    "    #   "
    "   ##   "
    "   #    "
    "  ##### "
    " ###### ";

/// The same file, with a last bias that rules out even digits. The reader is asked for that weight
/// when the engine needs it, so an application never has to hold all its weights at once.
twinfer::Session load_odd_digits(const twinfer::Runtime& runtime, const char* path) {
  twinfer::SessionOptions options;
  options.threads = 1;
  options.weights.push_back({"dense_bias", twinfer::ElementType::float32, {10}, std::nullopt});
  options.read_weight = [](const twinfer::WeightDescriptor&, std::span<std::byte> into) {
    constexpr std::array<float, 10> kBias = {-1e4, 0, -1e4, 0, -1e4, 0, -1e4, 0, -1e4, 0};
    std::memcpy(into.data(), kBias.data(), into.size());
  };
  return runtime.load_file(path, options);
}

/// One caller's request. The engine reads and writes the caller's own arrays.
int read_digit(const twinfer::Runtime& runtime, const twinfer::Session& session,
               std::string_view drawing, int priority) {
  std::array<float, 64> pixels{};
  std::array<float, 10> probabilities{};
  std::ranges::transform(drawing, pixels.begin(), [](char ink) { return ink == '#' ? 1.F : 0.F; });
  const auto borrow = [&](std::span<float> floats, const std::vector<std::int64_t>& shape) {
    return runtime.borrow_tensor(twinfer::ElementType::float32, shape,
                                 std::as_writable_bytes(floats));
  };
  twinfer::Bindings bindings = session.create_bindings();
  bindings.set("image", borrow(pixels, {1, 1, 8, 8}));
  bindings.set("probabilities", borrow(probabilities, {1, 10}));

  twinfer::RunOptions options;
  options.priority = priority;
  const twinfer::Event event = session.submit(bindings, options);
  if (!event.wait_for(std::chrono::minutes(1))) event.cancel();
  if (const auto error = event.error()) throw twinfer::Error(*error);
  return static_cast<int>(std::ranges::max_element(probabilities) - probabilities.begin());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: serve_digits DIGITS.onnx\n", stderr);
    return 1;
  }
  const twinfer::Runtime runtime;
  const twinfer::HostManager manager = runtime.host_manager();
  manager.set_limits({.max_active = 2, .max_queued = 16});
  twinfer::SessionOptions options;
  options.threads = 1;  // The cores go to several requests instead.
  const twinfer::Session any = manager.add("any", runtime.load_file(argv[1], options));
  const twinfer::Session odd = manager.add("odd", load_odd_digits(runtime, argv[1]));

  const auto call = [&](const twinfer::Session& session, std::size_t drawing, int priority) {
    return std::async(std::launch::async, read_digit, runtime, session,
                      kOneAndTwo.substr(64 * drawing, 64), priority);
  };
  std::array callers = {call(any, 0, 1), call(any, 1, 1), call(odd, 0, 0), call(odd, 1, 0)};
  std::array<int, 4> digits{};
  std::ranges::transform(callers, digits.begin(), &std::future<int>::get);
  manager.shut_down();

  std::printf("Any digit: %d and %d\n", digits[0], digits[1]);
  std::printf("Odd digits only: %d and %d\n", digits[2], digits[3]);
  std::printf("%d requests succeeded\n", static_cast<int>(manager.counters().succeeded));
  return digits[0] == 1 && digits[1] == 2 && digits[2] == 1 && digits[3] % 2 == 1 ? 0 : 1;
} catch (const twinfer::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
