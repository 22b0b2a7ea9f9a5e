#include "tests/fuzz/exercise.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "engine/api/experimental/cast.h"
#include "tests/fuzz/dice.h"

namespace twinfer::test {
namespace {

constexpr double kMostInputElements = 1 << 16;

Tensor made_up_strings(const std::vector<int64_t>& shape, Dice& dice) {
  constexpr std::array<std::string_view, 8> kStrings{"",         "a",
                                                     "monday",   "-1.5e3",
                                                     " a,b  c ", "\xc3\x89t\xc3\xa9",
                                                     "\xf0\x9f", "99999999999999999999"};
  size_t count = 1;
  for (const int64_t size : shape) count *= static_cast<size_t>(size);
  std::vector<std::string_view> strings(count);
  for (std::string_view& each : strings) each = dice.pick(kStrings);
  return fuzzing_runtime().create_strings(shape, strings);
}

Tensor made_up(ElementType type, const std::vector<int64_t>& shape, Dice& dice) {
  if (type == ElementType::string) return made_up_strings(shape, dice);
  const Runtime& runtime = fuzzing_runtime();
  const bool is_integer = name_of(type).find("int") != std::string_view::npos;
  Tensor tensor =
      runtime.create_tensor(is_integer ? ElementType::int64 : ElementType::float32, shape);
  const std::span<std::byte> bytes = tensor.bytes();
  const size_t width = byte_size(tensor.type(), 1);
  // Most operators check their indices, so a tensor that is wild throughout goes nowhere.
  const bool is_wild = dice.one_in(4);
  constexpr size_t kPeriod = 61;
  for (size_t at = 0; at < bytes.size(); at += width) {
    if (at >= kPeriod * width) {
      std::memcpy(&bytes[at], &bytes[at - kPeriod * width], width);
      continue;
    }
    const bool is_odd = is_wild && dice.one_in(3);
    const int64_t integer = is_odd ? dice.integer() : static_cast<int64_t>(dice.below(3));
    const float real = is_odd ? dice.real() : static_cast<float>(dice.below(17)) / 8;
    std::memcpy(&bytes[at], is_integer ? static_cast<const void*>(&integer) : &real, width);
  }
  return experimental::cast(runtime, tensor, type);
}

/// Binds the tensor, or a sequence or a map that is made of it, or for an optional perhaps nothing.
void bind(Bindings& bindings, const TensorDescription& input, const Tensor& tensor, Dice& dice) {
  if (input.is_optional && dice.one_in(3)) return static_cast<void>(bindings.erase(input.name));
  if (input.kind == ValueKind::sequence)
    return bindings.set_sequence(input.name, std::vector(dice.below(4), tensor));
  if (input.kind != ValueKind::map) return bindings.set(input.name, tensor);
  const std::vector shape{static_cast<int64_t>(dice.below(4))};
  bindings.set_map(input.name,
                   {made_up(input.key_type, shape, dice), made_up(input.type, shape, dice)});
}

}  // namespace

const Runtime& fuzzing_runtime() {
  static const Runtime runtime;
  return runtime;
}

SessionOptions options_for(uint32_t seed) {
  Dice dice(seed);
  return {.threads = dice.one_in(8) ? 2 : 1,
          .reproducible = dice.one_in(4),
          .instruction_set = dice.pick(fuzzing_runtime().instruction_sets()),
          .backend = dice.one_in(4) ? "reference" : "cpu",
          .planner = dice.one_in(4) ? MemoryPlanner::blob : MemoryPlanner::offset,
          // A sanitizer sees an overrun only if the tensor has a block of its own.
          .share_scratch = dice.one_in(2),
          .share_tensors = dice.one_in(2),
          .max_sequence_length = dice.one_in(8) ? 5 : 0,
          .memory_limit = size_t{16} << 20,
          .time_limit_ms = 250,
          .winograd = !dice.one_in(4)};
}

Sample sample_for(const std::vector<TensorDescription>& inputs, uint32_t seed) {
  Dice dice(seed);
  std::map<std::string, int64_t> sizes;
  Sample sample;
  for (const TensorDescription& input : inputs) {
    std::vector<int64_t> shape;
    double elements = 1;
    for (const auto& [size, name] : input.shape.value_or(std::vector<Dimension>(dice.below(5)))) {
      const auto chosen = static_cast<int64_t>(dice.one_in(16) ? 0 : 1 + dice.below(9));
      shape.push_back(size.value_or(sizes.emplace(name, chosen).first->second));
      elements *= static_cast<double>(shape.back());
    }
    if (elements > kMostInputElements) throw Error(ErrorCode::limit_exceeded, "a large input");
    sample.inputs.emplace_back(input.name, made_up(input.type, shape, dice));
  }
  return sample;
}

Reach load_and_run(std::span<const std::byte> model, uint32_t seed) {
  std::optional<Session> session;
  if (!succeeds([&] { session = fuzzing_runtime().load_bytes(model, options_for(seed)); })) {
    return Reach::refused;
  }
  Reach reach = Reach::loaded;
  Bindings bindings = session->create_bindings();
  for (const uint32_t round : {seed, seed + 1}) {
    const bool ran = succeeds([&] {
      Dice dice(round);
      const std::vector<TensorDescription> inputs = session->inputs();
      const Sample sample = sample_for(inputs, round);
      for (size_t i = 0; i < inputs.size(); ++i)
        bind(bindings, inputs[i], sample.inputs[i].second, dice);
      session->run(bindings);
    });
    if (ran) reach = Reach::ran;
  }
  return reach;
}

}  // namespace twinfer::test
