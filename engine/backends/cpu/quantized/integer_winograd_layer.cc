// 3x3 convolution of 8-bit tensors by Winograd's algorithm, for targets that multiply words nearly
// as fast as bytes. Its sums are those of the direct way, exactly.
#include <cstring>

#include "engine/backends/cpu/conv/conv_layer.h"
#include "engine/backends/cpu/conv/image_window.h"
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/per_channel.h"
#include "engine/backends/cpu/quantized/integer_layer.h"

namespace twinfer::engine {
namespace {

constexpr size_t kPositions = kIntegerPatch * kIntegerPatch;
/// The weights grow eightfold. From this many pairs of channel and filter, or with fewer pixels
/// than this, reading them costs what the products save.
constexpr size_t kTooManyPairs = size_t{512} * 512;
constexpr int64_t kFewestPixels = 128;
/// The last division, by 64, leaves a sum 26 bits.
constexpr int32_t kMostWeightMagnitudes = (1 << 25) / 255;
/// A block's patches and products should stay in the L2 cache, but each block reads all the
/// weights.
constexpr size_t kBlockBytes = size_t{256} << 10;
constexpr size_t kFewestBlockTiles = 24;

/// Three taps to the positions, scaled as the output transform expects.
std::array<int, kIntegerPatch> to_positions(int a, int b, int c) {
  return {6 * a, a + b + c, a - b + c, a + 2 * b + 4 * c, a - 2 * b + 4 * c, 6 * c};
}

class IntegerWinogradLayer final : public IntegerLayer {
 public:
  /// `weights` are int32, less their zero points.
  IntegerWinogradLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec,
                       const Tensor& weights)
      : IntegerLayer(node, cpu, spec.filters),
        window_(spec.window),
        depth_(spec.group_channels),
        panel_(2 * products().lanes),
        columns_(round_up(spec.filters, panel_)) {
    cpu.context().winograd_bytes += (kPositions * sizeof(int16_t) - spec.taps) * depth_ * columns_;
    const Tensor packed = zeros(cpu.context().allocator, ElementType::int16,
                                Shape{static_cast<int64_t>(kPositions * depth_ * columns_)});
    const Cpu team = cpu.for_work(kOperationsPerElement * packed.size());
    team.for_each(channels(), [&](size_t filter, size_t /*thread*/) {
      int16_t* const column =
          packed.as<int16_t>() + (filter - filter % panel_) * depth_ + filter % panel_ * 2;
      for (size_t i = 0; i < depth_; ++i) {
        transform_weights(weights.as<int32_t>() + (filter * depth_ + i) * 9,
                          column + (i - i % 2) * panel_ + i % 2);
      }
    });
    weights_ = cpu.context().keep_weight(packed);
  }

 private:
  struct Job {
    Job(const IntegerWinogradLayer& layer, ShapeView input, Scratch& scratch)
        : image(layer.window_, input),
          tiles_down(ceil_div(image.out_height, kIntegerTile)),
          tiles_across(ceil_div(image.out_width, kIntegerTile)),
          tiles(image.batch * tiles_down * tiles_across),
          team(layer.cpu().for_work(uint64_t{tiles} * kPositions * layer.depth_ * layer.columns_)) {
      const size_t fitting = kBlockBytes / (kPositions * (2 * layer.depth_ + 4 * layer.columns_));
      const size_t most_tiles = round_up(std::max(fitting, kFewestBlockTiles), kWordTileRows);
      const size_t blocks = std::max<size_t>(ceil_div(tiles, most_tiles), 1);
      shares_blocks = blocks >= team.threads();
      block_tiles =
          round_up(ceil_div(tiles, shares_blocks ? round_up(blocks, team.threads()) : blocks),
                   kWordTileRows);
      // An odd number of cache lines keeps the positions from mapping to one cache set.
      patch_stride = round_up(most_tiles * layer.depth_, kCacheLine) + kCacheLine / 2;
      product_stride = round_up(most_tiles * layer.columns_, 2 * kMostLanes) + kMostLanes;
      const uint64_t threads = layer.cpu().threads();
      patches = scratch.take<int16_t>(threads * kPositions * patch_stride);
      products = scratch.take<int32_t>(threads * kPositions * product_stride);
      sums = scratch.take<int32_t>(threads * kIntegerTile * kIntegerTile * layer.columns_);
      bias = scratch.take<int32_t>(layer.columns_);
      padding = scratch.take<uint8_t>(layer.depth_);
    }

    ImageWindow image;
    size_t tiles_down;
    size_t tiles_across;
    size_t tiles;
    Cpu team;
    bool shares_blocks;  // If not, the threads work on one block together.
    size_t block_tiles;
    size_t patch_stride;
    size_t product_stride;
    int16_t* patches;
    int32_t* products;
    int32_t* sums;
    int32_t* bias;
    uint8_t* padding;
  };

  [[nodiscard]] const IntegerWinogradKernels& kernels() const { return products().winograd; }

  void transform_weights(const int32_t* taps, int16_t* to) const {
    const auto row = [&](size_t y) {
      return to_positions(taps[3 * y], taps[3 * y + 1], taps[3 * y + 2]);
    };
    const std::array rows{row(0), row(1), row(2)};
    for (size_t x = 0; x < kIntegerPatch; ++x) {
      const auto column = to_positions(rows[0][x], rows[1][x], rows[2][x]);
      for (size_t y = 0; y < kIntegerPatch; ++y)
        to[(y * kIntegerPatch + x) * depth_ * columns_] = static_cast<int16_t>(column[y]);
    }
  }

  void reserve(ShapeView input, Scratch& scratch) const override {
    [[maybe_unused]] const Job job(*this, input, scratch);
  }

  void compute(const TensorView& input, int32_t zero_point, TakeSums take,
               Scratch& scratch) const override {
    const Job job(*this, input.shape, scratch);
    if (job.tiles == 0) return;
    std::memset(job.padding, static_cast<uint8_t>(zero_point), depth_);
    std::fill_n(job.bias, columns_, 0);
    std::copy_n(integer_bias().as<int32_t>(), channels(), job.bias);
    const ByteCoding coding = coding_of({input.type, 1, zero_point});
    const Cpu across = job.shares_blocks ? job.team : cpu().alone();
    const Cpu within = job.shares_blocks ? cpu().alone() : job.team;
    across.for_each(ceil_div(job.tiles, job.block_tiles), [&](size_t block, size_t owner) {
      const size_t first = block * job.block_tiles;
      const size_t count = std::min(job.block_tiles, job.tiles - first);
      int16_t* const patches = job.patches + owner * kPositions * job.patch_stride;
      int32_t* const products = job.products + owner * kPositions * job.product_stride;
      within.for_each(count, [&](size_t i, size_t /*thread*/) {
        transform_tile(job, input.as<uint8_t>(), coding, first + i, patches + i * depth_);
      });
      within.for_each(kPositions, [&](size_t position, size_t /*thread*/) {
        multiply(patches + position * job.patch_stride, count, position,
                 products + position * job.product_stride);
      });
      within.for_each(count, [&](size_t i, size_t thread) {
        write_tile(job, products + i * columns_, first + i, owner + thread, take);
      });
    });
  }

  void transform_tile(const Job& job, const uint8_t* input, const ByteCoding& coding, size_t tile,
                      int16_t* patch) const {
    const ImageWindow& image = job.image;
    const size_t tile_row = tile / job.tiles_across;
    // A row or column before the first wraps round to beyond the last.
    const size_t top =
        tile_row % job.tiles_down * kIntegerTile - static_cast<size_t>(image.y.pad_before);
    const size_t left =
        tile % job.tiles_across * kIntegerTile - static_cast<size_t>(image.x.pad_before);
    input += tile_row / job.tiles_down * image.plane_stride();
    std::array<const uint8_t*, kPositions> pixels{};
    for (size_t i = 0, y = top; i < kPositions; ++y) {
      for (size_t x = left; x != left + kIntegerPatch; ++x) {
        pixels[i++] = y < image.height && x < image.width ? input + (y * image.width + x) * depth_
                                                          : job.padding;
      }
    }
    kernels().transform_input(pixels.data(), depth_, coding, patch, job.patch_stride);
  }

  void multiply(const int16_t* patches, size_t rows, size_t position, int32_t* out) const {
    const std::array<int32_t, 2 * kMostLanes> none{};
    const size_t tiles = ceil_div(rows, kWordTileRows);
    for (size_t column = 0; column < columns_; column += panel_) {
      const int16_t* weights = weights_.as<int16_t>() + (position * columns_ + column) * depth_;
      kernels().multiply({.tiles = tiles,
                          .input = reinterpret_cast<const uint8_t*>(patches),
                          .input_stride = 2 * depth_,
                          .steps = depth_ / 2,
                          .weights = reinterpret_cast<const int8_t*>(weights),
                          .initial = none.data(),
                          .out = out + column,
                          .out_stride = columns_,
                          .prefetch_step = std::min(kCacheLine, ceil_div(4 * panel_, tiles))});
    }
  }

  void write_tile(const Job& job, const int32_t* products, size_t tile, size_t thread,
                  TakeSums take) const {
    const ImageWindow& image = job.image;
    int32_t* const sums = job.sums + thread * kIntegerTile * kIntegerTile * columns_;
    kernels().transform_output(products, job.product_stride, job.bias, columns_, sums);
    const size_t tile_row = tile / job.tiles_across;
    const size_t top = tile_row % job.tiles_down * kIntegerTile;
    const size_t left = tile % job.tiles_across * kIntegerTile;
    for (size_t y = 0; y < std::min(kIntegerTile, image.out_height - top); ++y) {
      const size_t row = tile_row / job.tiles_down * image.out_height + top + y;
      take({sums + y * kIntegerTile * columns_, false, columns_, row * image.out_width + left,
            std::min(kIntegerTile, image.out_width - left), 0, channels()});
    }
  }

  Window window_;
  size_t depth_;
  size_t panel_;
  size_t columns_;  // The filters, up to a whole panel.
  Tensor weights_;
};

bool suits_winograd(const Node& node, const ConvSpec& spec) {
  if (spec.window.rank() != 2 || spec.groups != 1 || spec.group_channels % 2 != 0 ||
      spec.group_channels < 2 * kMostLanes || spec.filters < kMostLanes ||
      spec.filters * spec.group_channels >= kTooManyPairs) {
    return false;
  }
  for (size_t axis = 0; axis < 2; ++axis) {
    const WindowAxis window = spec.window.placed(axis, 1);
    if (window.kernel != 3 || window.stride != 1 || window.dilation != 1) return false;
  }
  const std::optional<int64_t> pixels = known_pixels(*node.output());
  return !pixels || *pixels >= kFewestPixels;
}

}  // namespace

std::unique_ptr<Layer> make_integer_winograd(const Node& node, const Cpu& cpu) {
  if (!is(&node, affine::kIntegerConv) || !cpu.products().winograd.multiply ||
      !cpu.context().options.winograd) {
    return nullptr;
  }
  const ConvSpec spec(node);
  if (!suits_winograd(node, spec)) return nullptr;
  Allocator& allocator = cpu.context().allocator;
  const Tensor weights =
      converted(allocator, node.inputs[affine::kWeights]->read().view(), ElementType::int32);
  const Tensor zero_points = per_channel(node.input(affine::kWeightZeroPoint), 0,
                                         ElementType::int32, spec.filters, allocator);
  auto* weight = weights.as<int32_t>();
  for (size_t filter = 0; filter < spec.filters; ++filter) {
    int32_t magnitudes = 0;
    for (size_t i = 0; i < 9 * spec.group_channels; ++i, ++weight) {
      *weight -= zero_points.as<int32_t>()[filter];
      magnitudes += std::abs(*weight);
    }
    if (magnitudes > kMostWeightMagnitudes) return nullptr;
  }
  return std::make_unique<IntegerWinogradLayer>(node, cpu, spec, weights);
}

}  // namespace twinfer::engine
