// 3x3 convolution by Winograd's algorithm: each patch of the image is transformed, multiplied by
// transformed weights at each of its positions, and transformed back into a tile of pixels. In a
// volume, the planes under the kernel count as further channels.
#include <cstring>

#include "engine/backends/cpu/conv/winograd_choice.h"
#include "engine/backends/cpu/conv/winograd_outliers.h"
#include "engine/backends/cpu/gemm/gemm.h"
#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {
namespace {

/// Below this many pairs of channel and filter, the transforms cost more than they save.
constexpr size_t kFewestPairs = size_t{16} * 16;
/// A smaller image would meet each of the larger weights too seldom.
constexpr int64_t kFewestPixels = 36;
/// From this width and height, tiles of 6x6 waste little at the edges.
constexpr int64_t kSideForLargeTiles = 40;
/// From this many on, images are small and the time goes to reading weights. Tiles of 4x4 make
/// those 4 times as large, and tiles of 2x2 only 1.8 times.
constexpr size_t kPairsForSmallTiles = size_t{512} * 512;
/// A block's patches and products should stay in the L2 cache.
constexpr size_t kBlockFloats = size_t{96} << 10;
/// Each block reads all the weights again, so it needs at least this many tiles to be worth that.
constexpr size_t kFewestBlockTiles = 48;
constexpr size_t kLargestPatch = 8;

class WinogradConvLayer final : public ConvLayer {
 public:
  WinogradConvLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec, size_t tile)
      : ConvLayer(node, cpu, spec),
        transforms_(cpu.kernels().winograd[tile / 2 - 1]),
        tile_(tile),
        patch_(tile + 2),
        planes_(spec.taps / 9),
        depth_(planes_ * spec.group_channels),
        columns_(round_up(spec.filters, cpu.kernels().lanes)),
        weight_stride_(depth_ * columns_ + kMostLanes) {
    pack_weights(node, 0, Packing::transformed, uint64_t{patch_} * patch_ * weight_stride_,
                 [&](const Tensor& from, float* to) { transform_weights(from.as<float>(), to); });
  }

 private:
  struct Job {
    Job(const WinogradConvLayer& layer, ShapeView input, Scratch& scratch)
        : image(layer.spec().window, input),
          tiles_down(ceil_div(image.out_height, layer.tile_)),
          tiles_across(ceil_div(image.out_width, layer.tile_)),
          tiles(image.out_planes() * tiles_down * tiles_across),
          team(layer.cpu().for_work(uint64_t{tiles} * layer.positions() * layer.depth_ *
                                    layer.columns_)),
          gemm(team, 1, scratch),
          zeros(scratch.take<float>(layer.depth_)),
          has_outliers(scratch.take<bool>(tiles)) {
      const size_t fitting = kBlockFloats / (layer.positions() * (layer.depth_ + layer.columns_));
      const size_t blocks = std::max<size_t>(tiles / std::max(fitting, kFewestBlockTiles), 1);
      shares_blocks = blocks >= team.threads();
      const size_t even_blocks = shares_blocks ? round_up(blocks, team.threads()) : blocks;
      block_tiles =
          std::min(tiles, round_up(ceil_div(tiles, even_blocks), team.kernels().tile_rows));
      // One extra cache line of padding keeps the patch's positions from mapping to the same cache
      // set.
      patch_stride = round_up(block_tiles * layer.depth_, 2 * kMostLanes) + kMostLanes;
      product_stride = round_up(block_tiles * layer.columns_, 2 * kMostLanes) + kMostLanes;
      block_floats = uint64_t{layer.positions()} * (patch_stride + product_stride);
      // Sized so that a smaller image never needs more.
      const size_t most_tiles = 2 * std::max(fitting, kFewestBlockTiles) + kMostTileRows;
      const uint64_t held_tiles = std::min(tiles, most_tiles) + 2 * uint64_t{kMostTileRows};
      floats =
          scratch.take<float>(std::min(team.threads(), ceil_div(tiles, kFewestBlockTiles)) *
                              layer.positions() * held_tiles * (layer.depth_ + layer.columns_));
    }

    ImageWindow image;
    size_t tiles_down;
    size_t tiles_across;
    size_t tiles;
    Cpu team;
    GemmScratch gemm;
    float* zeros;
    bool* has_outliers;  // For each tile.
    bool shares_blocks;  // If not, the threads work on one block together.
    size_t block_tiles;
    size_t patch_stride;
    size_t product_stride;
    uint64_t block_floats;
    float* floats;
  };

  using Pixels = std::array<const float*, kLargestPatch * kLargestPatch>;

  /// The output plane, and the first pixel in it, of one tile.
  struct Tile {
    size_t plane;
    size_t y;
    size_t x;
  };

  [[nodiscard]] size_t positions() const { return patch_ * patch_; }

  [[nodiscard]] Tile tile_at(const Job& job, size_t index) const {
    const size_t row = index / job.tiles_across;
    return {row / job.tiles_down, row % job.tiles_down * tile_, index % job.tiles_across * tile_};
  }

  void transform_weights(const float* weights, float* to) const {
    const auto transform_panel = [&](const float* panel, size_t first, size_t width) {
      for (size_t i = 0; i < depth_; ++i) {
        const size_t row = i % planes_ * spec().group_channels + i / planes_;
        transforms_.transform_weights(panel + i * 9 * width, width,
                                      to + first * depth_ + row * width, weight_stride_);
      }
    };
    visit_panels(cpu(), {weights, 9 * depth_, channels(), 1, 9 * depth_}, transform_panel);
    for (size_t position = 1; position <= positions(); ++position) {
      std::fill_n(to + position * weight_stride_ - kMostLanes, kMostLanes, 0.F);
    }
  }

  void reserve(ShapeView input, Scratch& scratch) const override {
    [[maybe_unused]] const Job job(*this, input, scratch);
  }

  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& scratch) const override {
    const Job job(*this, input.shape, scratch);
    std::memset(job.zeros, 0, depth_ * sizeof(float));
    const Cpu across = job.shares_blocks ? job.team : cpu().alone();
    const Cpu within = job.shares_blocks ? cpu().alone() : job.team;
    across.for_each(ceil_div(job.tiles, job.block_tiles), [&](size_t block, size_t owner) {
      const size_t first = block * job.block_tiles;
      const size_t count = std::min(job.block_tiles, job.tiles - first);
      float* patches = job.floats + owner * job.block_floats;
      float* products = patches + positions() * job.patch_stride;
      within.for_each(count, [&](size_t i, size_t /*thread*/) {
        job.has_outliers[first + i] =
            !transform_tile(job, input.as<float>(), tile_at(job, first + i), patches + i * depth_);
      });
      within.for_each(positions(), [&](size_t position, size_t thread) {
        multiply(cpu().alone(),
                 {count, 1, depth_, weights().from(position * weight_stride_), columns_,
                  products + position * job.product_stride, columns_},
                 patches + position * job.patch_stride, depth_, job.gemm.of_thread(owner + thread));
      });
      within.for_each(count, [&](size_t i, size_t /*thread*/) {
        write_tile(job, products + i * columns_, tile_at(job, first + i), epilogue,
                   job.has_outliers[first + i] ? input.as<float>() : nullptr, out);
      });
    });
  }

  [[nodiscard]] Pixels pixels_of(const Job& job, const float* input, const Tile& tile,
                                 size_t tap) const {
    const ImageWindow& image = job.image;
    const std::optional<size_t> plane = image.plane_read(tile.plane, tap);
    Pixels pixels;  // NOLINT(*-member-init): a smaller patch leaves some out.
    for (size_t i = 0; i < patch_; ++i) {
      // A row or column before the first wraps round to beyond the last.
      const size_t y = tile.y + i - static_cast<size_t>(image.y.pad_before);
      const size_t width = plane && y < image.height ? image.width : 0;
      const size_t row = (plane.value_or(0) * image.height + y) * image.width;
      for (size_t j = 0; j < patch_; ++j) {
        const size_t x = tile.x + j - static_cast<size_t>(image.x.pad_before);
        pixels[i * patch_ + j] = x < width ? input + (row + x) * image.channels : job.zeros;
      }
    }
    return pixels;
  }

  /// False if it has left outliers out.
  bool transform_tile(const Job& job, const float* input, const Tile& tile, float* patch) const {
    const size_t channels = job.image.channels;
    bool is_whole = true;
    for (size_t tap = 0; tap < planes_; ++tap, patch += channels) {
      const Pixels pixels = pixels_of(job, input, tile, tap);
      if (transforms_.transform_input(pixels.data(), channels, patch, job.patch_stride)) continue;
      transform_without_outliers(job, pixels, patch);
      is_whole = false;
    }
    return is_whole;
  }

  void transform_without_outliers(const Job& job, const Pixels& pixels, float* patch) const {
    const size_t channels = job.image.channels;
    std::array<std::array<float, kMostLanes>, kLargestPatch * kLargestPatch> copies{};
    Pixels cleared{};
    for (size_t next = 0; next < channels; next += kMostLanes) {
      const size_t first = std::min(next, channels - kMostLanes);
      for (size_t i = 0; i < positions(); ++i) {
        std::replace_copy_if(pixels[i] + first, pixels[i] + first + kMostLanes, copies[i].begin(),
                             is_outlier, 0.F);
        cleared[i] = copies[i].data();
      }
      transforms_.transform_input(cleared.data(), kMostLanes, patch + first, job.patch_stride);
    }
  }

  /// Adds the terms of one tap to a tile's sums.
  void add_outliers(const Job& job, const float* input, const Tile& tile, size_t tap, size_t rows,
                    size_t columns, float* out) const {
    const KernelTable& kernels = cpu().kernels();
    const WinogradAxis axis{tile_ / 2, true, 3};
    std::array<WeightTerm, kLargestPatch * kLargestPatch> terms{};
    size_t count = 0;
    for (size_t position = 0; position < positions(); ++position) {
      terms[count] = {weights().floats() + position * weight_stride_, depth_,
                      tap / 9 * job.image.channels,
                      axis.share_of_position(position / patch_, tap / 3 % 3) *
                          axis.share_of_position(position % patch_, tap % 3)};
      count += terms[count].factor != 0 ? 1 : 0;
    }
    const Pixels pixels = pixels_of(job, input, tile, tap / 9);
    for (size_t y = 0; y < rows; ++y) {
      for (size_t x = 0; x < columns; ++x) {
        add_outlier_terms({pixels[(y + tap / 3 % 3) * patch_ + x + tap % 3], job.image.channels},
                          {terms.data(), count}, {kernels.lanes, kernels.tile_vectors, channels()},
                          {out + (y * job.image.out_width + x) * channels(), channels()});
      }
    }
  }

  /// `outliers` is the input, if the tile's patch was transformed without its outliers.
  void write_tile(const Job& job, const float* products, const Tile& tile, const Epilogue& epilogue,
                  const float* outliers, float* out) const {
    const ImageWindow& image = job.image;
    const size_t row_stride = image.out_width * channels();
    const size_t offset =
        (tile.plane * image.out_height + tile.y) * row_stride + tile.x * channels();
    const size_t rows = std::min(tile_, image.out_height - tile.y);
    const size_t columns = std::min(tile_, image.out_width - tile.x);
    transforms_.transform_output({products, job.product_stride, channels(), epilogue.bias, rows,
                                  columns, out + offset, row_stride,
                                  outliers ? Finish{} : epilogue.finish(offset)});
    if (!outliers) {
      return epilogue.second_pass(cpu().kernels(), out + offset, rows, columns * channels(),
                                  row_stride);
    }
    for (size_t tap = 0; tap < spec().taps; ++tap)
      add_outliers(job, outliers, tile, tap, rows, columns, out + offset);
    for (size_t y = 0, row = offset; y < rows; ++y, row += row_stride)
      epilogue.from(row).all_but_bias(cpu().kernels(), out + row, columns * channels());
  }

  const WinogradKernels& transforms_;
  size_t tile_;
  size_t patch_;
  size_t planes_;  // Of the kernel.
  size_t depth_;
  size_t columns_;        // The filters, up to a whole vector.
  size_t weight_stride_;  // With an odd cache line, as for the patches.
};

}  // namespace

size_t winograd_tile(const Node& node, const ConvSpec& spec) {
  const size_t pairs = spec.filters * spec.group_channels;
  const size_t rank = spec.window.rank();
  if (rank < 2 || spec.groups != 1 || pairs < kFewestPairs ||
      std::min(spec.filters, spec.group_channels) < kMostLanes) {
    return 0;
  }
  for (size_t axis = rank - 2; axis < rank; ++axis) {
    const WindowAxis window = spec.window.placed(axis, 1);
    if (window.kernel != 3 || window.stride != 1 || window.dilation != 1) return 0;
  }
  const std::optional<int64_t> pixels = known_pixels(*node.output());
  if (pixels && *pixels < kFewestPixels) return 0;
  const bool is_large =
      pixels &&
      std::ranges::all_of(std::span(*node.output()->info.shape).subspan(rank - 1, 2),
                          [](const Dim& side) { return side.value() >= kSideForLargeTiles; });
  return pairs >= kPairsForSmallTiles ? 2 : is_large ? 6 : 4;
}

std::unique_ptr<Layer> make_winograd_conv(const Node& node, const Cpu& cpu) {
  if (!is(&node, affine::kConv) || !cpu.context().options.winograd) return nullptr;
  const ConvSpec spec(node);
  const size_t tile = winograd_tile(node, spec);
  return tile > 0 ? std::make_unique<WinogradConvLayer>(node, cpu, spec, tile) : nullptr;
}

}  // namespace twinfer::engine
