// The microkernels that only language models need, which a lite wasm module leaves out. They keep
// the rules of kernel_table.h. No multiply-add in them fuses, but where one says so.
//
// Files that are compiled for a newer CPU include this, so it defines no functions.
#pragma once

#include "engine/backends/cpu/kernels/kernel_table.h"

namespace twinfer::engine {

/// The vectors in a row of a BlockPanel.
inline constexpr size_t kBlockPanelVectors = 2;

/// A core reads memory about 1.4 times as fast from so many places in turn as from one.
inline constexpr size_t kMemoryStreams = 4;

/// A number for each column of a panel, in each block.
struct BlockParameters {
  enum class Type { float32, float16, uint8 };

  const void* data;
  Type type;
  size_t stride;  // Zero if one row serves all blocks.
};

/// Weights of 4 or 8 bits for one panel of columns. A word has neighbours along the depth, the
/// first in its lowest bits. Each stands for `(weight - zero_point) * scale`.
struct BlockPanel {
  const uint32_t* words;  // [blocks * block_words, the panel's columns]
  size_t blocks;
  size_t block_words;
  BlockParameters scales;
  BlockParameters zero_points;
};

/// One row of floats against two neighbouring panels. Its sums are those of GemmRow.
struct BlockRow {
  const float* row;
  size_t depth;
  size_t run;
  size_t bits;
  BlockPanel panel;
  const float* bias;
  float* out;
};

/// A few rows against a few panels, which may lie anywhere. Its sums are those of GemmTiles.
struct FewRows {
  struct Panel {
    const void* weights;  // [depth, width]
    size_t width;
    float* out;
  };

  const float* const* rows;
  size_t row_count;
  size_t offset;
  size_t depth;
  Panel panels[kMemoryStreams];  // NOLINT(*-avoid-c-arrays): std::array would bring its functions.
  size_t panel_count;
  bool are_float16;
  bool adds;  // To what is there.
  size_t out_stride;
};

/// One token of linear attention, for one head.
struct StateUpdate {
  float* state;  // [depth, width]
  size_t depth;
  size_t width;
  Broadcast decay;  // A factor for each row.
  const float* key;
  const float* value;
  /// If it is not null, the state learns only that share of what the key does not recall already.
  const float* beta;
  const float* queries;
  size_t query_count;
  float scale;
  float* out;
};

/// A token's rotary embedding.
struct Rotation {
  const float* cosines;
  const float* sines;
  size_t pairs;
  bool is_interleaved;
};

struct DecoderKernels {
  /// Widens one vector of a panel's columns to floats, a row for each of the first `depth`.
  void (*widen_weights)(const BlockPanel&, size_t bits, size_t depth, float* out,
                        size_t out_stride);
  // Unfused, and fused where the target can.
  // NOLINTBEGIN(*-avoid-c-arrays)
  void (*block_row[2])(const BlockRow&);
  void (*few_rows[2])(const FewRows&);
  // NOLINTEND(*-avoid-c-arrays)
  void (*update_state)(const StateUpdate&);
  /// Turns the first pairs of a head's features, and copies the rest.
  void (*rotate)(const Rotation&, const float* in, size_t features, float* out);
};

/// Rows that are quantized block by block, against a panel of 4-bit weights.
struct NibbleTiles {
  size_t tiles;
  const uint8_t* input;
  size_t input_stride;           // In bytes.
  const float* scales_and_sums;  // [rows, blocks, 2]
  BlockPanel panel;
  const float* bias;
  size_t columns;
  float* out;
  size_t out_stride;
};

/// A larger block could overflow what a float holds exactly.
inline constexpr size_t kMostNibbleBlock = 1024;

/// Products of 8-bit inputs and 4-bit weights.
struct NibbleProducts {
  size_t input_bytes;  // Of each.
  size_t tile_rows;
  /// Rounds each block of a row to 8 bits, in the order that the products read. The last is padded.
  void (*quantize_row)(const float* row, size_t depth, size_t block_size, uint8_t* out,
                       float* scales_and_sums);
  void (*tiles)(const NibbleTiles&);
  void (*row)(const NibbleTiles&);
  /// One row, against as many whole panels as its `columns` make.
  void (*streams)(const NibbleTiles&);
};

}  // namespace twinfer::engine
