// Convolution by Winograd's algorithm along rows alone, which suits signals, volumes, strides and
// long kernels. The kernel's other axes are part of each product's depth.
#include <cstring>

#include "engine/backends/cpu/conv/row_winograd_plan.h"
#include "engine/backends/cpu/gemm/gemm.h"
#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {
namespace {

class RowWinogradConvLayer final : public ConvLayer {
 public:
  RowWinogradConvLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec, RowWinogradPlan plan)
      : ConvLayer(node, cpu, spec),
        plan_(std::move(plan)),
        transforms_(cpu.kernels().row_winograd[plan_.axis.pairs - 2]),
        kernel_width_(static_cast<size_t>(spec.weights.back())),
        kernel_rows_(spec.taps / kernel_width_),
        piece_depth_(kernel_rows_ * spec.group_channels),
        columns_(round_up(spec.filters, cpu.kernels().lanes)),
        weight_stride_(plan_.pieces.size() * piece_depth_ * columns_) {
    const uint64_t floats = uint64_t{positions() - 1} * weight_stride_ +
                            uint64_t{plan_.full_pieces} * piece_depth_ * columns_;
    pack_weights(node, 0, Packing::transformed, floats,
                 [&](const Tensor& from, float* to) { transform_weights(from.as<float>(), to); });
  }

 private:
  /// A block's patches and products should stay in the L2 cache.
  static constexpr size_t kBlockFloats = size_t{64} << 10;
  /// Each block reads all the weights again, so it needs at least this many tiles to be worth that.
  static constexpr size_t kFewestBlockTiles = 48;
  /// With so many rows in a block, few are transformed twice.
  static constexpr size_t kUsualBlockRows = 12;

  /// The part of one output plane that a task computes.
  struct Block {
    size_t plane;
    size_t top;
    size_t rows;
    size_t left;
    size_t groups;  // Of tiles, as in WinogradTiles.
  };

  struct Job {
    Job(const RowWinogradConvLayer& layer, ShapeView input, Scratch& scratch)
        : image(layer.spec().window, input),
          planes(static_cast<size_t>(image.z.kernel)),
          dilation(static_cast<size_t>(image.x.dilation)),
          // Neighbouring rows share their slots, unless dilation or a stride keeps them apart.
          slot_step(static_cast<size_t>(
              image.y.dilation == 1 ? std::min(image.y.stride, image.y.kernel) : image.y.kernel)),
          groups(ceil_div(image.out_width, kRowTile * dilation)),
          team(layer.cpu().for_work(uint64_t{image.out_pixels()} * layer.weight_stride_)),
          gemm(team, layer.plan_.pieces.size() * planes, scratch) {
      const RowWinogradPlan& plan = layer.plan_;
      const size_t tile_floats =
          layer.positions() * (plan.phases * planes * slot_step * image.channels + layer.columns_);
      const size_t tiles = std::clamp(kBlockFloats / tile_floats, kFewestBlockTiles, kBlockRows);
      const size_t rows = std::max(kUsualBlockRows, tiles / (groups * dilation));
      block_rows = even_share(image.out_height, rows);
      block_groups = even_share(groups, ceil_div(tiles, block_rows * dilation));
      // Whole tiles of the product.
      while (block_groups < groups &&
             block_rows * block_groups * dilation % team.kernels().tile_rows != 0 &&
             block_rows * dilation < kUsualBlockRows)
        ++block_groups;
      blocks = image.out_planes() * ceil_div(image.out_height, block_rows) *
               ceil_div(groups, block_groups);
      shares_blocks = blocks >= 3 * team.threads() || blocks % team.threads() == 0;

      // The transform of few channels writes a whole vector.
      tile_stride =
          slots(block_rows) * image.channels + (image.channels < kMostLanes ? kMostLanes : 0);
      run_stride = (block_groups + plan.later_tiles) * dilation * tile_stride;
      // An odd number of cache lines keeps the positions from mapping to the same cache set.
      patch_stride = round_up(plan.phases * planes * run_stride, 2 * kMostLanes) + kMostLanes;
      product_stride =
          round_up(block_rows * block_groups * dilation * layer.columns_, 2 * kMostLanes) +
          kMostLanes;
      block_floats = uint64_t{layer.positions()} * (patch_stride + product_stride);
      floats = scratch.take<float>((shares_blocks ? team.threads() : 1) * block_floats);
      span_floats =
          round_up(layer.span_of(*this, block_groups) * image.channels + kMostLanes, kMostLanes);
      spans = scratch.take<float>(uint64_t{team.threads()} * span_floats);
      has_outliers = scratch.take<bool>(uint64_t{team.threads()} * kCacheLine);
    }

    /// The input rows that so many output rows read.
    [[nodiscard]] size_t slots(size_t rows) const {
      return (rows - 1) * slot_step + static_cast<size_t>(image.y.kernel);
    }

    ImageWindow image;
    size_t planes;  // Of the kernel.
    size_t dilation;
    size_t slot_step;
    size_t groups;
    Cpu team;
    GemmScratch gemm;
    size_t block_rows;
    size_t block_groups;
    size_t blocks;
    bool shares_blocks;  // If not, the threads work on one block together.
    // The patches are [positions, phases, planes, tiles, slots, channels], so a tile's rows are one
    // run of a product's depth. The products are [positions, rows, tiles, columns].
    size_t tile_stride;
    size_t run_stride;
    size_t patch_stride;
    size_t product_stride;
    uint64_t block_floats;
    float* floats;
    // For each thread.
    size_t span_floats;
    float* spans;
    bool* has_outliers;
  };

  [[nodiscard]] size_t positions() const { return plan_.axis.positions(); }

  /// The pixels of a row that the patches of so many groups of tiles read.
  [[nodiscard]] size_t span_of(const Job& job, size_t groups) const {
    return ((groups + plan_.later_tiles - 1) * kRowTile + positions()) * job.dilation *
           plan_.phases;
  }

  /// A position's matrix is [pieces, kernel rows, channels] deep.
  void transform_weights(const float* weights, float* to) const {
    const size_t channels = spec().group_channels;
    const size_t depth = spec().taps * channels;
    const auto transform_panel = [&](const float* panel, size_t first, size_t width) {
      for (size_t position = 0; position < positions(); ++position) {
        const size_t pieces = plan_.pieces_at(position);
        float* out = to + position * weight_stride_ + first * pieces * piece_depth_;
        for (const RowWinogradPlan::Piece& piece : std::span(plan_.pieces).first(pieces)) {
          std::array<WeightedTap, kRowTile + 1> taps{};
          size_t count = 0;
          for (size_t tap = 0; tap < piece.taps; ++tap) {
            taps[count] = {plan_.tap_of(piece, tap) * width,
                           static_cast<float>(plan_.axis.share_of_tap(tap, position))};
            count += taps[count].weight != 0 ? 1 : 0;
          }
          for (size_t row = 0; row < kernel_rows_; ++row) {
            for (size_t channel = 0; channel < channels; ++channel, out += width) {
              cpu().kernels().blend({panel + (channel * spec().taps + row * kernel_width_) * width,
                                     taps.data(), &count, 0, 1, width, out});
            }
          }
        }
      }
    };
    visit_panels(cpu(), {weights, depth, spec().filters, 1, depth}, transform_panel);
  }

  void reserve(ShapeView input, Scratch& scratch) const override {
    [[maybe_unused]] const Job job(*this, input, scratch);
  }

  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& scratch) const override {
    const Job job(*this, input.shape, scratch);
    const Cpu across = job.shares_blocks ? job.team : cpu().alone();
    const Cpu within = job.shares_blocks ? cpu().alone() : job.team;
    const size_t strips = ceil_div(job.groups, job.block_groups);
    const size_t bands = ceil_div(job.image.out_height, job.block_rows);
    across.for_each(job.blocks, [&](size_t index, size_t owner) {
      const size_t top = index / strips % bands * job.block_rows;
      const size_t group = index % strips * job.block_groups;
      const Block block{
          index / strips / bands, top, std::min(job.block_rows, job.image.out_height - top),
          group * kRowTile * job.dilation, std::min(job.block_groups, job.groups - group)};
      float* patches = job.floats + owner * job.block_floats;
      float* products = patches + positions() * job.patch_stride;

      // Threads that share a block each take some of its tiles.
      const size_t groups = block.groups + plan_.later_tiles;
      const size_t share = ceil_div(groups, within.threads());
      const size_t shares = ceil_div(groups, share);
      within.for_each(shares, [&](size_t i, size_t /*thread*/) {
        job.has_outliers[(owner + i) * kCacheLine] = !transform_tiles(
            job, input.as<float>(), block, i * share, std::min(share, groups - i * share),
            job.spans + (owner + i) * job.span_floats, patches);
      });
      bool has_outliers = false;
      for (size_t i = 0; i < shares; ++i)
        has_outliers |= job.has_outliers[(owner + i) * kCacheLine];

      for (size_t position = 0; position < positions(); ++position)
        multiply_at(job, within, block, position, patches, products, job.gemm.of_thread(owner));

      const size_t parts = ceil_div(within.threads(), block.rows);
      const size_t part = ceil_div(block.groups, parts);
      within.for_each(block.rows * parts, [&](size_t task, size_t /*thread*/) {
        const size_t first = task % parts * part;
        if (first >= block.groups) return;
        const Block run{block.plane, block.top + task / parts, 1,
                        block.left + first * kRowTile * job.dilation,
                        std::min(part, block.groups - first)};
        write_row(job, run,
                  products + (task / parts * block.groups + first) * job.dilation * columns_,
                  epilogue, has_outliers ? input.as<float>() : nullptr, out);
      });
    });
  }

  /// Null for a row of the padding.
  static const float* row_at(const ImageWindow& image, const float* input,
                             std::optional<size_t> plane, size_t out_row, size_t tap) {
    // A row before the first wraps round to beyond the last.
    const auto y = static_cast<size_t>(image.y.origin(static_cast<int64_t>(out_row)) +
                                       static_cast<int64_t>(tap) * image.y.dilation);
    return plane && y < image.height
               ? input + *plane * image.plane_stride() + y * image.row_stride()
               : nullptr;
  }

  /// Of some of a block's groups, in every slot. False if it has left outliers out.
  bool transform_tiles(const Job& job, const float* input, const Block& block, size_t first_group,
                       size_t groups, float* copy, float* patches) const {
    const ImageWindow& image = job.image;
    const size_t channels = image.channels;
    const WinogradTiles tiles{groups,          job.dilation,    channels, plan_.axis.has_zero,
                              job.tile_stride, job.patch_stride};
    const auto length =
        static_cast<int64_t>(((groups - 1) * kRowTile + positions()) * job.dilation * plan_.phases);
    const int64_t left =
        image.x.origin(static_cast<int64_t>(block.left + first_group * kRowTile * job.dilation));
    const int64_t before = std::clamp<int64_t>(-left, 0, length);
    const int64_t inside =
        std::clamp<int64_t>(static_cast<int64_t>(image.width) - left, before, length) - before;
    const size_t count = static_cast<size_t>(inside) * channels;
    // The transform of few channels reads a whole vector.
    const size_t slack = channels < kMostLanes ? kMostLanes : 0;
    const size_t readable = static_cast<size_t>(length) * channels + slack;
    const bool is_interior =
        inside == length && static_cast<size_t>(left) * channels + readable <= image.row_stride();
    if (!is_interior) std::fill_n(copy, readable, 0.F);
    float* const middle = copy + static_cast<size_t>(before) * channels;

    bool is_whole = true;
    for (size_t kz = 0; kz < job.planes; ++kz) {
      const std::optional<size_t> plane = image.plane_read(block.plane, kz);
      for (size_t slot = 0; slot < job.slots(block.rows); ++slot) {
        const float* row =
            row_at(image, input, plane, block.top + slot / job.slot_step, slot % job.slot_step);
        const float* pixels =
            row && count > 0 ? row + static_cast<size_t>(left + before) * channels : nullptr;
        if (!pixels) {
          std::fill_n(middle, is_interior ? readable : count, 0.F);
          pixels = copy;
        } else if (is_outlier(cpu().quantized().largest_magnitude(pixels, count))) {
          std::fill_n(std::replace_copy_if(pixels, pixels + count, middle, is_outlier, 0.F), slack,
                      0.F);
          pixels = copy;
          is_whole = false;
        } else if (!is_interior) {
          std::memcpy(middle, pixels, count * sizeof(float));
          pixels = copy;
        }
        for (size_t phase = 0; phase < plan_.phases; ++phase) {
          transforms_.transform_input(tiles, pixels + phase * channels, plan_.phases * channels,
                                      patches + (phase * job.planes + kz) * job.run_stride +
                                          first_group * job.dilation * job.tile_stride +
                                          slot * channels);
        }
      }
    }
    return is_whole;
  }

  void multiply_at(const Job& job, const Cpu& team, const Block& block, size_t position,
                   const float* patches, float* products, const GemmScratch& scratch) const {
    const size_t tiles = block.groups * job.dilation;
    const auto pieces = std::span(plan_.pieces).first(plan_.pieces_at(position));
    const size_t taps = pieces.size() * job.planes;
    const auto locate = [&](size_t first, size_t count, const float** pointers) {
      for (const RowWinogradPlan::Piece& piece : pieces) {
        for (size_t kz = 0; kz < job.planes; ++kz, ++pointers) {
          const float* run = patches + position * job.patch_stride +
                             (piece.phase * job.planes + kz) * job.run_stride +
                             piece.tile * job.dilation * job.tile_stride;
          const size_t row_step = job.slot_step * job.image.channels;
          const size_t tile_stride = job.tile_stride;
          for (size_t i = 0, row = first / tiles, tile = first % tiles; i < count; ++i) {
            pointers[i * taps] = run + row * row_step + tile * tile_stride;
            if (++tile == tiles) tile = 0, ++row;
          }
        }
      }
    };
    multiply(team,
             {block.rows * tiles, taps, piece_depth_ / job.planes,
              weights().from(position * weight_stride_), columns_,
              products + position * job.product_stride, columns_},
             locate, scratch);
  }

  /// `outliers` is the input, if the block was transformed without its outliers.
  void write_row(const Job& job, const Block& run, const float* products, const Epilogue& epilogue,
                 const float* outliers, float* out) const {
    const ImageWindow& image = job.image;
    const size_t offset =
        ((run.plane * image.out_height + run.top) * image.out_width + run.left) * channels();
    const size_t width = std::min(run.groups * kRowTile * job.dilation, image.out_width - run.left);
    transforms_.transform_output(
        {run.groups, job.dilation, channels(), plan_.axis.has_zero, columns_, job.product_stride},
        products, epilogue.bias, outliers ? Finish{} : epilogue.finish(offset), width,
        out + offset);
    if (!outliers)
      return epilogue.second_pass(cpu().kernels(), out + offset, 1, width * channels(), 0);
    for (size_t piece = 0; piece < plan_.pieces.size(); ++piece) {
      for (size_t tap = 0; tap < plan_.pieces[piece].taps * kernel_rows_; ++tap)
        add_outliers(image, outliers, run, piece, tap % kernel_rows_, tap / kernel_rows_,
                     {out + offset, width * channels()});
    }
    epilogue.from(offset).all_but_bias(cpu().kernels(), out + offset, width * channels());
  }

  /// Adds the terms of one tap of a piece, in one row of the kernel, to a run's sums.
  void add_outliers(const ImageWindow& image, const float* input, const Block& run, size_t piece,
                    size_t kernel_row, size_t tap, std::span<float> sums) const {
    const auto plane_rows = static_cast<size_t>(image.y.kernel);
    const float* row = row_at(image, input, image.plane_read(run.plane, kernel_row / plane_rows),
                              run.top, kernel_row % plane_rows);
    std::array<WeightTerm, 2 * kMostWinogradPairs + 2> terms{};
    size_t count = 0;
    for (size_t position = 0; position < positions(); ++position) {
      terms[count] = {weights().floats() + position * weight_stride_,
                      plan_.pieces_at(position) * piece_depth_,
                      piece * piece_depth_ + kernel_row * image.channels,
                      plan_.axis.share_of_position(position, tap)};
      count += terms[count].factor != 0 ? 1 : 0;
    }
    const KernelTable& kernels = cpu().kernels();
    const auto shift =
        static_cast<int64_t>(plan_.tap_of(plan_.pieces[piece], tap)) * image.x.dilation;
    for (size_t i = 0; row && i < sums.size() / channels(); ++i) {
      const auto x =
          static_cast<size_t>(image.x.origin(static_cast<int64_t>(run.left + i)) + shift);
      if (x >= image.width) continue;
      add_outlier_terms({row + x * image.channels, image.channels}, {terms.data(), count},
                        {kernels.lanes, kernels.tile_vectors, channels()},
                        sums.subspan(i * channels(), channels()));
    }
  }

  RowWinogradPlan plan_;
  const RowWinogradKernels& transforms_;
  size_t kernel_width_;
  size_t kernel_rows_;  // In all its planes.
  size_t piece_depth_;
  size_t columns_;  // The filters, up to a whole vector.
  size_t weight_stride_;
};

}  // namespace

std::unique_ptr<Layer> make_row_winograd_conv(const Node& node, const Cpu& cpu) {
  if (!is(&node, affine::kConv) || !cpu.context().options.winograd) return nullptr;
  const ConvSpec spec(node);
  std::optional<RowWinogradPlan> plan = RowWinogradPlan::choose(node, spec);
  return plan ? std::make_unique<RowWinogradConvLayer>(node, cpu, spec, std::move(*plan)) : nullptr;
}

}  // namespace twinfer::engine
