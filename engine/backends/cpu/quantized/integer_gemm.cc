// With a and w as the kernels take them, and z and y for their zero points:
//
//   sum((a - z) (w - y)) = sum(a w) - z sum(w - y) - y sum(a)
//
// The middle term starts each sum. For the last, a panel of ones follows the packed weights.
#include "engine/backends/cpu/quantized/integer_gemm.h"

#include <cstring>
#include <numeric>

#include "engine/backends/cpu/gemm/panels.h"
#include "engine/backends/cpu/quantized/byte_coding.h"

namespace twinfer::engine {
namespace {

/// With at most this many rows, a block's int32 sums stay in the L1 cache until they are rescaled.
constexpr size_t kMostRows = 60;
constexpr size_t kMostColumns = 96;
/// Room for the rows, rounded up to whole tiles, and then for their sums.
constexpr size_t kRowCapacity = kMostRows + 2 * kMostTileRows;
constexpr size_t kSumsCapacity = kRowCapacity * (kMostColumns + kMostLanes);
constexpr size_t kMostStepDepth = 16;
/// How many int8 multiply-adds take the time of one float multiply-add.
constexpr uint64_t kByteSpeed = 2;

/// A table that saturates is about a third faster, so one step in this many may be taken twice.
constexpr size_t kStepsPerExtra = 4;

Panels panels_of(const IntegerProducts& products, size_t columns) {
  return {products.lanes, products.tile_vectors, columns};
}

size_t widest_step(const IntegerProducts& products) {
  return products.tile_vectors * products.lanes * products.step_depth;
}

/// Packs one vector's columns for every step, and adds each column's weights to its sum.
void pack_vector(const IntegerProducts& products, const ByteMatrix& matrix, size_t step_bytes,
                 int8_t* to, int32_t* sums) {
  const auto flip = static_cast<uint8_t>(flip_of(matrix.type) ^ 128);
  std::array<size_t, kMostStepDepth> places{};
  for (size_t k = 0; k < products.step_depth; ++k) {
    const size_t within = k % products.lane_depth;
    places[k] = (k - within) * products.lanes + within;
  }
  for (size_t top = 0; top < matrix.depth; top += products.step_depth, to += step_bytes) {
    const size_t count = std::min(products.step_depth, matrix.depth - top);
    for (size_t lane = 0; lane < matrix.columns; ++lane) {
      const uint8_t* from = matrix.data + top * matrix.depth_stride + lane * matrix.column_stride;
      int8_t* const place = to + lane * products.lane_depth;
      auto sum = static_cast<uint32_t>(sums[lane]);
      for (size_t k = 0; k < count; ++k, from += matrix.depth_stride) {
        const auto weight = static_cast<int8_t>(*from ^ flip);
        place[places[k]] = weight;
        sum += static_cast<uint32_t>(weight);
      }
      sums[lane] = static_cast<int32_t>(sum);
    }
  }
}

/// Whether 255 times the sum of two neighbours could be too large for 16 bits. Neighbours of
/// opposite signs never are, whatever the inputs.
bool may_saturate(const int8_t* weights, size_t count) {
  bool found = false;
  for (size_t i = 0; i < count; i += 2) found |= std::abs(weights[i] + weights[i + 1]) > 128;
  return found;
}

/// One thread's block of packed rows.
class RowBlock {
 public:
  RowBlock(const IntegerGemm& gemm, const IntegerScratch& scratch, size_t thread, size_t rows)
      : gemm_(gemm),
        products_(*gemm.products),
        rows_(scratch.packed_rows + thread * scratch.packed_bytes),
        row_bytes_(scratch.row_bytes),
        groups_(ceil_div(rows, products_.row_group)),
        steps_(ceil_div(gemm.taps * gemm.tap_depth, products_.step_depth)) {}

  void pack(const ByteRows& rows) const { products_.pack_rows(rows, rows_, row_bytes_); }

  /// Runs whole tiles, and then a lower one for the rest. The panel after the last is that of ones.
  void multiply(const Panels& panels, size_t panel, const int32_t* initial, int32_t* out,
                size_t out_stride) const {
    const bool is_ones = panel == panels.count();
    const size_t vectors = is_ones ? 1 : panels.vectors(panel);
    const size_t step_bytes = vectors * products_.lanes * products_.step_depth;
    IntegerTiles tiles{
        .tiles = groups_ / products_.tile_groups,
        .input = rows_,
        .input_stride = row_bytes_,
        .steps = steps_,
        .weights = gemm_.weights + panels.first_column(panel) * steps_ * products_.step_depth,
        .initial = initial,
        .out = out,
        .out_stride = out_stride,
        .prefetch_step = kCacheLine};
    if (gemm_.extra && !is_ones) {
      const uint32_t* const first =
          gemm_.extra->ends.as<uint32_t>() + gemm_.matrix * panels.count() + panel;
      tiles.extra_steps = first[1] - first[0];
      tiles.extra_weights = gemm_.extra->weights.as<int8_t>() + *first * widest_step(products_);
      tiles.extra_offsets = gemm_.extra->offsets.as<uint32_t>() + *first;
    }
    const size_t done = tiles.tiles * products_.tile_groups;
    if (tiles.tiles > 0) {
      tiles.prefetch_step = std::min(kCacheLine, ceil_div(step_bytes, tiles.tiles));
      products_.gemm[products_.tile_groups - 1][vectors - 1](tiles);
    }
    if (done == groups_) return;
    tiles.tiles = 1;
    tiles.input += done * products_.row_group * row_bytes_;
    tiles.out += done * products_.row_group * out_stride;
    products_.gemm[groups_ - done - 1][vectors - 1](tiles);
  }

 private:
  const IntegerGemm& gemm_;
  const IntegerProducts& products_;
  uint8_t* rows_;
  size_t row_bytes_;
  size_t groups_;
  size_t steps_;
};

}  // namespace

uint64_t packed_size(const IntegerProducts& products, size_t depth, size_t columns) {
  return uint64_t{round_up(depth, products.step_depth)} *
         (round_up(columns, products.lanes) + products.lanes);
}

void pack(const Cpu& cpu, const IntegerProducts& products, const ByteMatrix& matrix, int8_t* to,
          int32_t* zero_points, int32_t* column_sums) {
  std::memset(to, 0, static_cast<size_t>(packed_size(products, matrix.depth, matrix.columns)));
  for (size_t column = 0; column < matrix.columns; ++column) {
    zero_points[column] += flip_of(matrix.type) - 128;
    column_sums[column] = static_cast<int32_t>(static_cast<uint32_t>(-zero_points[column]) *
                                               static_cast<uint32_t>(matrix.depth));
  }
  const size_t depth = round_up(matrix.depth, products.step_depth);
  const size_t vector_bytes = products.lanes * products.step_depth;
  const Panels panels = panels_of(products, matrix.columns);
  const Cpu team = cpu.for_work(kOperationsPerElement * matrix.depth * matrix.columns);
  team.for_each(panels.count(), [&](size_t panel, size_t /*thread*/) {
    for (size_t vector = 0; vector < panels.vectors(panel); ++vector) {
      const size_t column = panels.first_column(panel) + vector * products.lanes;
      ByteMatrix part = matrix;
      part.data += column * matrix.column_stride;
      part.columns = std::min(products.lanes, matrix.columns - column);
      pack_vector(products, part, panels.vectors(panel) * vector_bytes,
                  to + panels.first_column(panel) * depth + vector * vector_bytes,
                  column_sums + column);
    }
  });
  constexpr uint8_t kOne = 1;
  int32_t unused = 0;
  pack_vector(products, {&kOne, ElementType::int8, matrix.depth, 1, 0, 0}, vector_bytes,
              to + round_up(matrix.columns, products.lanes) * depth, &unused);
}

std::optional<ExtraSteps> split_steps(Allocator& allocator, const IntegerProducts& products,
                                      size_t depth, size_t columns, size_t count, int8_t* packed) {
  const Panels panels = panels_of(products, columns);
  const size_t steps = ceil_div(depth, products.step_depth);
  const auto for_each_unsafe =
      [&](FunctionRef<void(size_t panel, size_t step, std::span<int8_t>)> visit) {
        for (size_t i = 0; i < count * panels.count(); ++i) {
          const size_t bytes = panels.width(i % panels.count()) * products.step_depth;
          int8_t* weights = packed + i / panels.count() * packed_size(products, depth, columns) +
                            panels.first_column(i % panels.count()) * steps * products.step_depth;
          for (size_t step = 0; step < steps; ++step, weights += bytes) {
            if (may_saturate(weights, bytes)) visit(i, step, {weights, bytes});
          }
        }
      };
  const auto list = [&](ElementType type, size_t length) {
    return zeros(allocator, type, Shape{static_cast<int64_t>(length)});
  };

  ExtraSteps extra{.ends = list(ElementType::uint32, count * panels.count() + 1)};
  auto* const ends = extra.ends.as<uint32_t>();
  for_each_unsafe(
      [&](size_t panel, size_t /*step*/, std::span<int8_t> /*weights*/) { ++ends[panel + 1]; });
  std::partial_sum(ends, ends + extra.ends.size(), ends);
  const size_t total = ends[count * panels.count()];
  if (total * kStepsPerExtra > count * panels.count() * steps) return std::nullopt;

  extra.weights = list(ElementType::int8, total * widest_step(products));
  extra.offsets = list(ElementType::uint32, total);
  size_t done = 0;
  if (total == 0) return extra;
  for_each_unsafe([&](size_t panel, size_t step, std::span<int8_t> weights) {
    int8_t* to = extra.weights.as<int8_t>() + ends[panel] * widest_step(products) +
                 (done - ends[panel]) * weights.size();
    extra.offsets.as<uint32_t>()[done++] = static_cast<uint32_t>(step * products.step_depth);
    for (int8_t& weight : weights) {
      *to = static_cast<int8_t>(weight / 2);
      weight = static_cast<int8_t>(weight - *to++);
    }
  });
  return extra;
}

IntegerScratch::IntegerScratch(const Cpu& cpu, const IntegerProducts& products, size_t taps,
                               size_t tap_depth, size_t columns, Scratch& scratch)
    : row_bytes(round_up(taps * tap_depth, products.step_depth) *
                (products.input == IntegerProducts::Input::words ? 2 : 1)),
      packed_bytes(round_up(kRowCapacity * row_bytes + kPackingSlack, kCacheLine)),
      initial(scratch.take<int32_t>(uint64_t{columns} + kMostLanes)),
      pointers(scratch.take<const uint8_t*>(uint64_t{cpu.threads()} * kRowCapacity * taps)),
      packed_rows(scratch.take<uint8_t>(
          cpu.threads() * (uint64_t{kRowCapacity} * row_bytes + kPackingSlack + kCacheLine))),
      sums(scratch.take<int32_t>(cpu.threads() * kSumsCapacity)) {}

void multiply(const Cpu& cpu, const IntegerGemm& gemm, LocateByteRows locate, TakeSums take,
              const IntegerScratch& scratch) {
  if (gemm.rows == 0 || gemm.columns == 0) return;
  const IntegerProducts& products = *gemm.products;
  const auto subtract = cpu.quantized().subtract_outer_product;
  const uint8_t to_signed = products.input == IntegerProducts::Input::signed_bytes ? 128 : 0;
  const int32_t zero_point = gemm.zero_point + flip_of(gemm.input_type) - to_signed;
  subtract(gemm.bias, &zero_point, 0, gemm.column_sums, 1, gemm.columns, scratch.initial, 0);

  // Each task packs its rows, so threads share out the columns only where rows are few.
  const Cpu team =
      cpu.for_work(uint64_t{gemm.rows} * gemm.columns * gemm.taps * gemm.tap_depth / kByteSpeed);
  const Panels panels = panels_of(products, gemm.columns);
  const size_t block_rows =
      round_up(even_share(gemm.rows, kMostRows), products.row_group * products.tile_groups);
  const size_t row_blocks = ceil_div(gemm.rows, block_rows);
  const size_t wanted_splits =
      team.threads() > 1 && row_blocks < team.threads() * kTasksPerThread ? team.threads() : 1;
  const size_t task_panels = ceil_div(panels.count(), wanted_splits);
  const size_t splits = ceil_div(panels.count(), task_panels);
  const size_t block_panels = even_share(task_panels, kMostColumns / panels.width(0));

  team.for_each(row_blocks * splits, [&](size_t task, size_t thread) {
    const size_t first_row = task / splits * block_rows;
    const size_t rows = std::min(block_rows, gemm.rows - first_row);
    const uint8_t** pointers = scratch.pointers + thread * kRowCapacity * gemm.taps;
    locate(first_row, rows, pointers);
    const RowBlock block(gemm, scratch, thread, rows);
    block.pack({pointers, rows, gemm.taps, gemm.tap_depth, gemm.readable_end,
                static_cast<uint8_t>(gemm.zero_point),
                static_cast<uint8_t>(flip_of(gemm.input_type) ^ to_signed)});

    int32_t* const sums = scratch.sums + thread * kSumsCapacity;
    int32_t* const row_sums = sums + kRowCapacity * kMostColumns;
    if (gemm.weight_zero_points) {
      const std::array<int32_t, kMostLanes> none{};
      block.multiply(panels, panels.count(), none.data(), row_sums, products.lanes);
    }
    const size_t end = std::min((task % splits + 1) * task_panels, panels.count());
    for (size_t panel = task % splits * task_panels; panel < end;) {
      const size_t block_end = std::min(panel + block_panels, end);
      const size_t first = panels.first_column(panel);
      const size_t width = panels.first_column(block_end) - first;
      for (; panel < block_end; ++panel) {
        const size_t column = panels.first_column(panel);
        block.multiply(panels, panel, scratch.initial + column, sums + (column - first), width);
      }
      if (gemm.weight_zero_points) {
        subtract(sums, row_sums, products.lanes, gemm.weight_zero_points + first, rows, width, sums,
                 width);
      }
      take({sums, false, width, first_row, rows, first, std::min(width, gemm.columns - first)});
    }
  });
}

void multiply(const Cpu& cpu, const IntegerGemm& gemm, const uint8_t* rows, TakeSums take,
              const IntegerScratch& scratch) {
  const auto locate = [&](size_t first, size_t count, const uint8_t** pointers) {
    for (size_t i = 0; i < count; ++i) pointers[i] = rows + (first + i) * gemm.tap_depth;
  };
  multiply(cpu, gemm, locate, take, scratch);
}

void copy_sums(const Sums& sums, int32_t* out, size_t out_stride) {
  for (size_t row = 0; row < sums.rows; ++row) {
    std::memcpy(out + (sums.first_row + row) * out_stride + sums.first_column,
                static_cast<const int32_t*>(sums.data) + row * sums.stride,
                sums.columns * sizeof(int32_t));
  }
}

}  // namespace twinfer::engine
