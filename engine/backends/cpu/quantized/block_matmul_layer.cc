// MatMulNBits. The weights stay at their 4 or 8 bits, and are widened or multiplied panel by panel.
#include <cmath>

#include "engine/backends/cpu/gemm/gemm.h"
#include "engine/backends/cpu/gemm/panels.h"
#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/per_channel.h"
#include "engine/core/time_limit.h"
#include "engine/ops/quantized/block_quantized.h"

namespace twinfer::engine {
namespace {

using BlockInput = BlockQuantizedMatrix::Input;

/// Fields of 2 bits take 4 in memory, so that they need no kernels of their own.
Tensor spread_to_nibbles(const Tensor& fields, Allocator& allocator) {
  Tensor nibbles(allocator, ElementType::uint8, Shape{static_cast<int64_t>(2 * fields.size())});
  for (size_t i = 0; i < nibbles.size(); ++i) {
    nibbles.as<uint8_t>()[i] =
        static_cast<uint8_t>(packed_field(fields.as<std::byte>(), 2 * i, 2) |
                             packed_field(fields.as<std::byte>(), 2 * i + 1, 2) << 4);
  }
  return nibbles;
}

class BlockMatMulLayer : public Layer {
 public:
  BlockMatMulLayer(const Node& node, const Cpu& cpu)
      : cpu_(cpu),
        matrix_(node.attributes),
        bits_(std::max<size_t>(matrix_.bits, 4)),
        width_(kBlockPanelVectors * cpu.kernels().lanes),
        block_words_(matrix_.block_size * bits_ / 32),
        has_zero_points_(node.input(BlockInput::kZeroPoints) != nullptr) {
    GraphContext& context = cpu.context();
    Tensor stored = node.inputs[BlockInput::kWeights]->read();
    if (matrix_.bits == 2) stored = spread_to_nibbles(stored, context.allocator);
    // The kernel that moves floats leaves every bit as it is.
    words_ = context.keep_weight(in_panels(stored.as<float>(), matrix_.blocks * block_words_));

    const Tensor list(
        context.allocator, ElementType::float32,
        Shape{static_cast<int64_t>(matrix_.columns), static_cast<int64_t>(matrix_.blocks)});
    convert(node.inputs[BlockInput::kScales]->read().view(), list.view());
    scales_ = keep_narrowest(in_panels(list.as<float>(), matrix_.blocks));
    if (has_zero_points_) {
      const Tensor given = node.inputs[BlockInput::kZeroPoints]->read();
      auto* to = list.as<float>();
      for (size_t column = 0; column < matrix_.columns; ++column) {
        for (size_t block = 0; block < matrix_.blocks; ++block) {
          *to++ = static_cast<float>(matrix_.zero_point(given.view(), column, block));
        }
      }
      zero_points_ = keep_narrowest(in_panels(list.as<float>(), matrix_.blocks));
    } else {
      zero_points_ = context.keep_weight(per_channel(
          nullptr, matrix_.zero_point({}, 0, 0), ElementType::float32, width_, context.allocator));
    }
    const Tensor bias = per_channel(node.input(BlockInput::kBias), 0, ElementType::float32,
                                    matrix_.columns, context.allocator);
    const Tensor padded = zeros(context.allocator, ElementType::float32,
                                Shape{static_cast<int64_t>(bias.size() + kMostLanes)});
    std::ranges::copy(bias.bytes(), padded.bytes().data());
    bias_ = context.keep_weight(padded);
  }

  [[nodiscard]] bool has_packed(size_t input) const final { return input != BlockInput::kData; }

 protected:
  [[nodiscard]] const Cpu& cpu() const { return cpu_; }
  [[nodiscard]] const BlockQuantizedMatrix& matrix() const { return matrix_; }
  [[nodiscard]] size_t bits() const { return bits_; }
  [[nodiscard]] size_t panel_width() const { return width_; }
  [[nodiscard]] const float* bias() const { return bias_.as<float>(); }
  [[nodiscard]] size_t rows_of(const Operands& operands) const {
    return operands.output().size() / matrix_.columns;
  }
  /// Reading a weight takes as long as a few products with it.
  [[nodiscard]] Cpu team_for(size_t rows) const {
    return cpu_.for_work((uint64_t{rows} + 3) * matrix_.depth * matrix_.columns);
  }

  /// From this column, which starts a vector, to the end of its panel.
  [[nodiscard]] BlockPanel panel_at(size_t column) const {
    const size_t within = column % width_;
    const size_t list_place = (column - within) * matrix_.blocks + within;
    return {words_.as<uint32_t>() + (column - within) * matrix_.blocks * block_words_ + within,
            matrix_.blocks, block_words_, parameters_at(scales_, list_place, width_),
            has_zero_points_ ? parameters_at(zero_points_, list_place, width_)
                             : parameters_at(zero_points_, 0, 0)};
  }

 private:
  static BlockParameters parameters_at(const Tensor& all, size_t element, size_t stride) {
    using enum BlockParameters::Type;
    const size_t bytes = width_of(all.type());
    return {all.as<std::byte>() + element * bytes,
            bytes == 4   ? float32
            : bytes == 2 ? float16
                         : uint8,
            stride};
  }

  /// In the first type that holds every number exactly.
  [[nodiscard]] Tensor keep_narrowest(const Tensor& floats) const {
    const std::span all(floats.as<float>(), floats.size());
    const auto is_byte = [](float x) {
      return !std::signbit(x) && x <= 255 && static_cast<float>(static_cast<int>(x)) == x;
    };
    GraphContext& context = cpu_.context();
    if (std::ranges::all_of(all, is_byte))
      return context.keep_weight(converted(context.allocator, floats.view(), ElementType::uint8));
    if (std::ranges::all_of(all, fits_float16))
      return context.keep_weight(converted(context.allocator, floats.view(), ElementType::float16));
    return context.keep_weight(floats);
  }

  /// From [columns, length] to [panels, length, the columns of a panel].
  [[nodiscard]] Tensor in_panels(const float* from, size_t length) const {
    Tensor panels = zeros(cpu_.context().allocator, ElementType::float32,
                          Shape{static_cast<int64_t>(round_up(matrix_.columns, width_)),
                                static_cast<int64_t>(length)});
    for (size_t column = 0; column < matrix_.columns; column += width_) {
      cpu_.kernels().copy_matrix(from + column * length, 1, length, length,
                                 std::min(width_, matrix_.columns - column),
                                 panels.as<float>() + column * length, width_);
    }
    return panels;
  }

  Cpu cpu_;
  BlockQuantizedMatrix matrix_;
  size_t bits_;
  size_t width_;
  size_t block_words_;
  bool has_zero_points_;
  Tensor words_;
  Tensor scales_;
  Tensor zero_points_;
  Tensor bias_;
};

/// Gives the bits of a float product with the dequantized weights.
class WideningLayer final : public JobLayer<WideningLayer, BlockMatMulLayer> {
 public:
  using JobLayer::JobLayer;

 private:
  friend JobLayer;

  struct Job {
    /// Few rows take one panel at a time, which then stays in the L1 cache.
    Job(const WideningLayer& layer, const Operands& operands, Scratch& scratch)
        : rows(layer.rows_of(operands)),
          slice_width(round_up(rows < 16 ? 1 : 48,
                               layer.cpu().kernels().lanes * layer.cpu().kernels().tile_vectors)),
          widened(scratch.take<float>(uint64_t{layer.cpu().threads()} * slice_width *
                                      layer.matrix().depth)),
          gemm(layer.cpu(), 1, scratch) {}

    size_t rows;
    size_t slice_width;
    float* widened;
    GemmScratch gemm;
  };

  void run_job(const Job& job, const Operands& operands) const {
    const size_t depth = matrix().depth;
    const size_t lanes = cpu().kernels().lanes;
    const size_t done = job.rows == 1 ? run_row(operands) : 0;
    const auto run_slice = [&](size_t slice, size_t thread) {
      const size_t first = done + slice * job.slice_width;
      const size_t columns = std::min(job.slice_width, matrix().columns - first);
      float* widened = job.widened + thread * job.slice_width * depth;
      const Panels panels(lanes, cpu().kernels().tile_vectors, columns);
      for (size_t panel = 0; panel < panels.count(); ++panel) {
        const size_t column = panels.first_column(panel);
        for (size_t at = 0; at < panels.width(panel); at += lanes) {
          cpu().decoder().widen_weights(panel_at(first + column + at), bits(), depth,
                                        widened + column * depth + at, panels.width(panel));
        }
      }
      multiply(cpu().alone(),
               {job.rows,
                1,
                depth,
                widened,
                columns,
                operands.output().as<float>() + first,
                matrix().columns,
                {bias() + first}},
               operands.inputs[0].as<float>(), depth, job.gemm.of_thread(thread));
    };
    team_for(job.rows).for_each(ceil_div(matrix().columns - done, job.slice_width), run_slice);
  }

  /// Widens in registers, and counts the columns that it could take.
  [[nodiscard]] size_t run_row(const Operands& operands) const {
    const size_t depth = matrix().depth;
    const size_t run = run_length(depth);
    const size_t width = 2 * panel_width();
    const auto kernel = cpu().decoder().block_row[cpu().fuses() ? 1 : 0];
    team_for(1).for_ranges(matrix().columns / width, [&](size_t begin, size_t end) {
      for (size_t column = begin * width; column < end * width; column += width) {
        kernel({operands.inputs[0].as<float>(), depth, run, bits(), panel_at(column),
                bias() + column, operands.output().as<float>() + column});
      }
    });
    return matrix().columns / width * width;
  }
};

/// Rounds each block of each row to 8 bits, and multiplies integers.
class NibbleLayer final : public JobLayer<NibbleLayer, BlockMatMulLayer> {
 public:
  using JobLayer::JobLayer;

 private:
  friend JobLayer;

  struct Job {
    Job(const NibbleLayer& layer, const Operands& operands, Scratch& scratch)
        : rows(layer.rows_of(operands)),
          row_bytes(layer.matrix().blocks * layer.matrix().block_size *
                    layer.cpu().nibbles().input_bytes),
          rounded(scratch.take<uint8_t>(uint64_t{rows} * row_bytes)),
          scales_and_sums(scratch.take<float>(uint64_t{rows} * layer.matrix().blocks * 2)) {}

    size_t rows;
    size_t row_bytes;
    uint8_t* rounded;
    float* scales_and_sums;
  };

  void run_job(const Job& job, const Operands& operands) const {
    const TensorView& input = operands.inputs[0];
    cpu().for_rows(input, input.shape.size() - 1, [&](size_t row, size_t length) {
      cpu().nibbles().quantize_row(input.as<float>() + row * length, length, matrix().block_size,
                                   job.rounded + row * job.row_bytes,
                                   job.scales_and_sums + row * matrix().blocks * 2);
    });
    if (job.rows == 1) return multiply_row(job, operands.output().as<float>());
    const size_t panels = ceil_div(matrix().columns, panel_width());
    team_for(job.rows).for_ranges(panels, [&](size_t begin, size_t end) {
      // This many rows stay in the L2 cache while the panels pass.
      constexpr size_t kRowsAtOnce = 96;
      for (size_t row = 0; row < job.rows; row += kRowsAtOnce) {
        count_work(kRowsAtOnce * matrix().depth * panel_width());
        for (size_t panel = begin; panel < end; ++panel) {
          multiply_panel(job, row, std::min(kRowsAtOnce, job.rows - row), panel * panel_width(),
                         operands.output().as<float>());
        }
      }
    });
  }

  /// Each thread has one long range, since each start of a stream waits for memory.
  void multiply_row(const Job& job, float* out) const {
    constexpr uint64_t kMostWeightsInATask = 1 << 21;
    const Cpu team = team_for(1);
    const size_t panels = matrix().columns / panel_width();
    const auto rounds = static_cast<size_t>(uint64_t{matrix().columns} * matrix().depth /
                                            team.threads() / kMostWeightsInATask);
    const size_t tasks = team.threads() * (rounds + 1);
    team.for_each(tasks, [&](size_t task, size_t /*thread*/) {
      const size_t first = static_cast<size_t>(uint64_t{panels} * task / tasks) * panel_width();
      const size_t end = static_cast<size_t>(uint64_t{panels} * (task + 1) / tasks) * panel_width();
      cpu().nibbles().streams({.input = job.rounded,
                               .scales_and_sums = job.scales_and_sums,
                               .panel = panel_at(first),
                               .bias = bias() + first,
                               .columns = end - first,
                               .out = out + first});
    });
    if (matrix().columns % panel_width() != 0)
      multiply_panel(job, 0, 1, panels * panel_width(), out);
  }

  void multiply_panel(const Job& job, size_t row, size_t rows, size_t column, float* out) const {
    const NibbleProducts& products = cpu().nibbles();
    const auto tiles_from = [&](size_t first, size_t count) {
      return NibbleTiles{.tiles = count,
                         .input = job.rounded + first * job.row_bytes,
                         .input_stride = job.row_bytes,
                         .scales_and_sums = job.scales_and_sums + first * matrix().blocks * 2,
                         .panel = panel_at(column),
                         .bias = bias() + column,
                         .columns = std::min(panel_width(), matrix().columns - column),
                         .out = out + first * matrix().columns + column,
                         .out_stride = matrix().columns};
    };
    const size_t rest = rows % products.tile_rows;
    if (rows > rest) products.tiles(tiles_from(row, rows / products.tile_rows));
    if (rest > 0) products.row(tiles_from(row + rows - rest, rest));
  }
};

}  // namespace

std::unique_ptr<Layer> make_block_matmul(const Node& node, const Cpu& cpu) {
  if (!is(&node, "com.microsoft.MatMulNBits") || node.input(BlockInput::kGroupIndices) ||
      !std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                   [](const Value* value) { return !value || value->is_constant(); })) {
    return nullptr;
  }
  const BlockQuantizedMatrix matrix(node.attributes);
  if (matrix.depth == 0 || matrix.columns == 0) return nullptr;
  if (matrix.allows_int8 && matrix.bits == 4 && matrix.block_size <= kMostNibbleBlock) {
    return std::make_unique<NibbleLayer>(node, cpu);
  }
  return std::make_unique<WideningLayer>(node, cpu);
}

}  // namespace twinfer::engine
