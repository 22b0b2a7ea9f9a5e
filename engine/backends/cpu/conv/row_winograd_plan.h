// How Winograd's algorithm takes one row of a kernel of any length, stride and dilation.
#pragma once

#include "engine/backends/cpu/conv/conv_layer.h"
#include "engine/backends/cpu/conv/winograd_outliers.h"

namespace twinfer::engine {

/// A stride splits the row into **phases**, each a plain convolution of every so many pixels. Each
/// phase is cut into **pieces** that start four taps apart, so a piece meets the transformed patch
/// of a later tile. Only a piece with all the axis's taps needs the point at infinity.
struct RowWinogradPlan {
  struct Piece {
    size_t phase;
    size_t tile;  // How many tiles on it starts.
    size_t taps;
  };

  /// For a kernel that is longer than its stride.
  explicit RowWinogradPlan(const WindowAxis& window);

  /// Absent where the direct way is about as quick. It follows from the file alone.
  static std::optional<RowWinogradPlan> choose(const Node& node, const ConvSpec& spec);

  /// Those that a position takes come first.
  [[nodiscard]] size_t pieces_at(size_t position) const {
    return position + 1 < axis.positions() ? pieces.size() : full_pieces;
  }
  /// The tap in the kernel's row.
  [[nodiscard]] size_t tap_of(const Piece& piece, size_t tap) const {
    return (piece.tile * kRowTile + tap) * phases + piece.phase;
  }

  WinogradAxis axis{};
  size_t phases;
  size_t later_tiles = 0;  // That a tile reads.
  std::vector<Piece> pieces;
  size_t full_pieces = 0;
};

}  // namespace twinfer::engine
