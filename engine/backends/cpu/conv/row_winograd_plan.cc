#include "engine/backends/cpu/conv/row_winograd_plan.h"

namespace twinfer::engine {
namespace {

/// A longer kernel, or a wider stride, makes a spectrum or patches, from few channels.
constexpr int64_t kMostRowTaps = 16;
constexpr int64_t kMostRowStride = 2;
/// A tile of a shorter signal or a smaller image would meet the larger weights too seldom.
constexpr int64_t kFewestRowPixels = 64;
/// Where only a run knows the width, a larger dilation could leave most of each tile outside it.
constexpr int64_t kMostBlindDilation = 6;
/// A signal of unknown length may be a few samples of a stream. The usual kernel gains too little
/// to risk that, unless the layer is this wide.
constexpr size_t kFewestBlindPairs = size_t{128} * 128;

// The costs, in multiply-adds, of transforming one channel to one position or back. A vector has
// this many lanes in the estimate, whatever the target.
constexpr double kTransformCost = 7;
constexpr size_t kUsualLanes = 8;
constexpr double kLeastGain = 1.15;

}  // namespace

RowWinogradPlan::RowWinogradPlan(const WindowAxis& window)
    : phases(static_cast<size_t>(window.stride)) {
  const auto kernel = static_cast<size_t>(window.kernel);
  const size_t longest = ceil_div(kernel, phases);
  const size_t taps = longest % kRowTile == 1 ? kRowTile + 1 : std::min(longest, kRowTile);
  axis = {taps / 2 + 1, taps % 2 == 1, taps};
  later_tiles = ceil_div(longest - taps, kRowTile);
  for (const bool is_full : {true, false}) {
    for (size_t phase = 0; phase < phases; ++phase) {
      for (size_t tile = 0; tile <= later_tiles; ++tile) {
        const size_t rest = ceil_div(kernel - phase, phases) - tile * kRowTile;
        const size_t count = tile < later_tiles ? kRowTile : rest;
        if ((count == taps) == is_full) pieces.push_back({phase, tile, count});
      }
    }
    if (is_full) full_pieces = pieces.size();
  }
}

std::optional<RowWinogradPlan> RowWinogradPlan::choose(const Node& node, const ConvSpec& spec) {
  const size_t rank = spec.window.rank();
  const WindowAxis x = spec.window.placed(rank - 1, 1);
  if (spec.groups != 1 || x.kernel <= x.stride || x.kernel > kMostRowTaps ||
      x.stride > kMostRowStride || (x.stride > 1 && x.dilation > 1) || !node.output()->info.shape) {
    return std::nullopt;
  }
  const std::span<const Dim> space = std::span(*node.output()->info.shape).subspan(1, rank);
  const Dim pixels = product(space.last(std::min<size_t>(rank, 2)));
  double waste = 1;
  if (space.back().is_constant()) {
    const auto width = static_cast<double>(std::max<int64_t>(space.back().value(), 1));
    const double group = static_cast<double>(kRowTile) * static_cast<double>(x.dilation);
    waste = std::ceil(width / group) * group / width;
    if (pixels.is_constant() && pixels.value() < kFewestRowPixels) return std::nullopt;
  } else if (rank == 1 && node.attributes.flag(affine::kIsCoarse)) {
    // Such a signal is short, so the gain is small, and the layers after it magnify its rounding.
    return std::nullopt;
  } else if (x.dilation > kMostBlindDilation * (rank == 1 ? 3 : 1) ||
             (rank == 1 && x.extent() <= 3 &&
              spec.filters * spec.group_channels < kFewestBlindPairs)) {
    return std::nullopt;
  }

  const RowWinogradPlan plan(x);
  const WindowAxis y = rank > 1 ? spec.window.placed(rank - 2, 1) : WindowAxis();
  const size_t rows = spec.taps / static_cast<size_t>(x.kernel);
  const size_t planes = rows / static_cast<size_t>(y.kernel);
  const auto rows_transformed =
      planes * static_cast<size_t>(y.dilation == 1 ? std::min(y.stride, y.kernel) : y.kernel);
  const size_t filters = round_up(spec.filters, kUsualLanes);
  const double row_cost =
      static_cast<double>(rows * spec.group_channels) * static_cast<double>(filters);
  const size_t positions = plan.axis.positions();
  const size_t products = (positions - 1) * plan.pieces.size() + plan.full_pieces;
  const size_t transforms = positions * (filters + plan.phases * rows_transformed *
                                                       round_up(spec.group_channels, kUsualLanes));
  const double cost = (row_cost * static_cast<double>(products) +
                       kTransformCost * static_cast<double>(transforms)) *
                      waste / kRowTile;
  return cost * kLeastGain < row_cost * static_cast<double>(x.kernel) ? std::optional(plan)
                                                                      : std::nullopt;
}

}  // namespace twinfer::engine
