// One elementwise node, or a chain of them, whose inputs broadcast.
#include "engine/backends/cpu/elementwise/map_runner.h"
#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {
namespace {

class MapLayer final : public Layer {
 public:
  MapLayer(const Cpu& cpu, MapProgram program) : cpu_(cpu), runner_(cpu, std::move(program)) {}

  [[nodiscard]] bool runs_in_place() const override { return true; }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    const TensorView& output = operands.output();
    std::array<Strides, StridedWalk::kMaxOperands> strides;
    size_t inputs = 0;
    for (const MapStep& step : runner_.steps()) {
      if (step.kind != MapStep::Kind::input) continue;
      strides[inputs++] = broadcast_strides(operands.inputs[step.code].shape, output.shape.size());
    }
    const StridedWalk walk(output.shape, std::span<const Strides>(strides).first(inputs));
    // A tile is a part of one row, or several short rows.
    const size_t length = walk.row_length();
    const size_t tile_rows = std::max<size_t>(kTile / length, 1);
    const size_t across = ceil_div(length, kTile);
    const size_t down = ceil_div(walk.even_rows(), tile_rows);
    const auto run_tiles = [&](size_t begin, size_t end) {
      Thread thread;  // NOLINT(*-member-init)
      size_t column = begin % across * kTile;
      size_t row = begin / across % down * tile_rows;
      size_t first_row = begin / across / down * walk.even_rows();
      StridedWalk::Offsets start = walk.offsets_of_row(first_row);
      for (size_t left = end - begin; left > 0; --left) {
        const Tile tile{start, row, std::min(tile_rows, walk.even_rows() - row), column,
                        std::min(kTile, length - column)};
        run_tile(operands, walk, tile, (first_row + row) * length + column, thread);
        column += kTile;
        if (column < length) continue;
        column = 0;
        row += tile_rows;
        if (row < walk.even_rows()) continue;
        row = 0;
        start = walk.offsets_of_row(first_row += walk.even_rows());
      }
    };
    cpu_.for_work(uint64_t{output.size()} * kOperationsPerElement * (runner_.steps().size() / 2))
        .for_ranges(walk.rows() / walk.even_rows() * down * across, run_tiles);
  }

 private:
  static constexpr size_t kTile = MapRunner::kTile;

  struct Tile {
    const StridedWalk::Offsets& start;  // Of row 0.
    size_t row;
    size_t rows;
    size_t column;
    size_t columns;
  };

  struct Thread {
    MapRunner::Tiles tiles;
    std::array<Broadcast, MapProgram::kMostSteps> values;
    /// For each input, what its tile holds. A constant for each channel is then repeated only once.
    std::array<std::pair<const std::byte*, size_t>, StridedWalk::kMaxOperands> held{};
  };

  void run_tile(const Operands& operands, const StridedWalk& walk, const Tile& tile, size_t first,
                Thread& thread) const {
    const std::span<const MapStep> steps = runner_.steps();
    const size_t count = tile.rows * tile.columns;
    const StridedWalk::Offsets row_steps = walk.row_steps();
    for (size_t i = 0, input = 0; i < steps.size(); ++i) {
      if (steps[i].kind != MapStep::Kind::input) continue;
      const TensorView& tensor = operands.inputs[steps[i].code];
      const auto step = static_cast<size_t>(walk.steps()[input]);
      const auto row_step = static_cast<size_t>(row_steps[input]);
      const size_t offset =
          static_cast<size_t>(tile.start[input]) + tile.row * row_step + tile.column * step;
      const bool is_even = tile.rows == 1 || row_step == step * tile.columns;
      auto& held = thread.held[input++];
      if (is_even && tensor.type == ElementType::float32) {
        thread.values[i] = {tensor.as<float>() + offset, step};
        continue;
      }
      const std::byte* from = tensor.data + offset * tensor.width();
      float* to = thread.tiles.of_step[i].data();
      thread.values[i] = {to, is_even ? step : 1};
      if (held == std::pair(from, count)) continue;
      held = {from, count};
      if (is_even) {
        load(tensor.type, from, step == 0 ? 1 : count, to);
      } else if (tensor.type == ElementType::float32) {
        cpu_.kernels().copy_matrix(tensor.as<float>() + offset, row_step, step, tile.rows,
                                   tile.columns, to, tile.columns);
      } else {
        // Only bytes can be of another type and still broadcast.
        std::array<uint8_t, kTile> bytes;  // NOLINT(*-member-init)
        cpu_.quantized().copy_matrix(tensor.as<uint8_t>() + offset, row_step, step, tile.rows,
                                     tile.columns, bytes.data(), tile.columns);
        load(tensor.type, reinterpret_cast<const std::byte*>(bytes.data()), count, to);
      }
    }
    const TensorView& output = operands.output();
    const bool is_float = output.type == ElementType::float32;
    float* out =
        is_float ? output.as<float>() + first : thread.tiles.of_step[steps.size() - 1].data();
    runner_.run_tile(thread.values, 0, count, thread.tiles, out);
    if (!is_float) store(out, count, output.type, output.data + first * output.width());
  }

  void load(ElementType type, const std::byte* from, size_t count, float* to) const {
    const Shape shape{static_cast<int64_t>(count)};
    if (width_of(type) > 1) {
      return convert({type, shape, const_cast<std::byte*>(from)},  // NOLINT(*-const-cast)
                     {ElementType::float32, shape, reinterpret_cast<std::byte*>(to)});
    }
    const uint8_t flip = type == ElementType::int8 ? 128 : 0;
    cpu_.quantized().dequantize(reinterpret_cast<const uint8_t*>(from), {1, flip, flip}, to, count);
    // Any byte but zero is true.
    if (type == ElementType::boolean)
      cpu_.kernels().activate({Activation::Kind::clamp, 0, 1}, to, to, 1, count, 0);
  }

  void store(float* from, size_t count, ElementType type, std::byte* to) const {
    if (type == ElementType::boolean)
      return cpu_.quantized().quantize(from, 1, {0, 1}, reinterpret_cast<uint8_t*>(to), count);
    const Shape shape{static_cast<int64_t>(count)};
    convert({ElementType::float32, shape, reinterpret_cast<std::byte*>(from)}, {type, shape, to});
  }

  Cpu cpu_;
  MapRunner runner_;
};

}  // namespace

std::unique_ptr<Layer> make_map(const Node& node, const Cpu& cpu) {
  std::optional<MapProgram> program = MapProgram::of(node);
  return program ? std::make_unique<MapLayer>(cpu, std::move(*program)) : nullptr;
}

}  // namespace twinfer::engine
