#pragma once

#include "engine/backends/cpu/cpu.h"
#include "engine/backends/cpu/elementwise/map_program.h"

namespace twinfer::engine {

/// Runs a MapProgram on one tile at a time, so that what passes between its steps stays in the L1
/// cache. Its bits are those of the nodes apart.
class MapRunner {
 public:
  static constexpr size_t kTile = 512;
  /// A thread's working space.
  struct alignas(kCacheLine) Tiles {
    std::array<std::array<float, kTile>, MapProgram::kMostSteps> of_step;
  };

  MapRunner(const Cpu& cpu, MapProgram program);

  [[nodiscard]] std::span<const MapStep> steps() const { return program_.steps; }

  /// `values` has an entry for each step, and those of the inputs are filled in. `out` may be one
  /// of those. The tile's first element is of this channel.
  void run_tile(std::span<Broadcast> values, size_t channel, size_t count, Tiles& tiles,
                float* out) const;
  /// Of a program with one input, over whole pixels or a part of one.
  void run_in_place(float* elements, size_t channel, size_t count) const;

 private:
  void evaluate(Unary function, const float* in, float* out, size_t count) const;

  Cpu cpu_;
  MapProgram program_;
  std::vector<size_t> tile_of_step_;
  size_t channels_ = 1;
};

}  // namespace twinfer::engine
