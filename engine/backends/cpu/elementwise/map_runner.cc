#include "engine/backends/cpu/elementwise/map_runner.h"

#include <cmath>

#include "engine/math/scalar_math.h"

namespace twinfer::engine {

MapRunner::MapRunner(const Cpu& cpu, MapProgram program) : cpu_(cpu), program_(std::move(program)) {
  std::vector<MapStep>& steps = program_.steps;
  std::vector<size_t> last_reads(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    for (size_t k = 0; k < steps[i].operand_count(); ++k) last_reads[steps[i].operands[k]] = i;
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    // A step overwrites a computed operand that nothing reads later.
    size_t tile = i;
    for (const size_t operand : std::span(steps[i].operands).first(steps[i].operand_count())) {
      if (steps[operand].operand_count() > 0 && last_reads[operand] == i)
        tile = tile_of_step_[operand];
    }
    tile_of_step_.push_back(tile);

    // The channels repeat, so that a tile can be read from any of them on.
    std::vector<float>& numbers = steps[i].numbers;
    if (numbers.size() <= 1) continue;
    channels_ = numbers.size();
    numbers.resize(channels_ + kTile);
    for (size_t k = channels_; k < numbers.size(); ++k) numbers[k] = numbers[k - channels_];
  }
}

void MapRunner::run_tile(std::span<Broadcast> values, size_t channel, size_t count, Tiles& tiles,
                         float* out) const {
  using enum MapStep::Kind;
  const KernelTable& kernels = cpu_.kernels();
  const size_t last = program_.steps.size() - 1;
  // A number that the whole tile shares is computed once.
  std::array<float, MapProgram::kMostSteps> shared;  // NOLINT(*-member-init)
  for (size_t i = 0; i <= last; ++i) {
    const MapStep& step = program_.steps[i];
    if (step.kind == input) continue;
    if (step.kind == constant) {
      const size_t varies = step.numbers.size() > 1 ? 1 : 0;
      values[i] = {step.numbers.data() + varies * channel, varies};
      continue;
    }
    const Broadcast a = values[step.operands[0]];
    const Broadcast b = step.kind >= binary ? values[step.operands[1]] : a;
    const Broadcast c = step.kind == select ? values[step.operands[2]] : a;
    const size_t varies = a.step | b.step | c.step;
    const size_t length = varies != 0 ? count : 1;
    float* const to = i == last     ? out
                      : varies != 0 ? tiles.of_step[tile_of_step_[i]].data()
                                    : &shared[i];
    if (step.kind == activation) kernels.activate(step.activation, a.data, to, 1, length, 0);
    if (step.kind == unary) evaluate(static_cast<Unary>(step.code), a.data, to, length);
    if (step.kind == binary) kernels.combine(static_cast<Binary>(step.code), a, b, to, length);
    if (step.kind == select) kernels.select(a, b, c, to, length);
    values[i] = {to, varies};
  }
  if (values[last].step == 0) std::fill(out + 1, out + count, *out);
}

void MapRunner::run_in_place(float* elements, size_t channel, size_t count) const {
  Tiles tiles;                                           // NOLINT(*-member-init)
  std::array<Broadcast, MapProgram::kMostSteps> values;  // NOLINT(*-member-init)
  for (size_t done = 0; done < count; done += kTile) {
    for (size_t i = 0; i < program_.steps.size(); ++i) values[i] = {elements + done, 1};
    run_tile(values, (channel + done) % channels_, std::min(kTile, count - done), tiles,
             elements + done);
  }
}

void MapRunner::evaluate(Unary function, const float* in, float* out, size_t count) const {
  const bool is_periodic = function == Unary::sin || function == Unary::cos;
  if (!is_periodic || cpu_.quantized().largest_magnitude(in, count) <= kLargestKernelAngle)
    return cpu_.kernels().evaluate(function, in, out, count);
  std::array<float, kTile> angles{};
  std::copy_n(in, count, angles.begin());
  cpu_.kernels().evaluate(function, in, out, count);
  const auto exact = function == Unary::sin ? math::sin : math::cos;
  for (size_t i = 0; i < count; ++i) {
    if (std::abs(angles[i]) > kLargestKernelAngle) out[i] = static_cast<float>(exact(angles[i]));
  }
}

}  // namespace twinfer::engine
