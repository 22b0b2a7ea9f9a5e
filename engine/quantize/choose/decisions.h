// Every choice that quantizing makes, before any weight is rounded.
#pragma once

#include "engine/quantize/choose/grid.h"
#include "engine/quantize/model/float_model.h"
#include "engine/quantize/profile/profile.h"

namespace twinfer::engine::quant {

/// The public QuantizeOptions say what each means.
struct Recipe {
  QuantizationMode mode;
  QuantizationSchema schema;
  CalibrationMethod calibration;
  int block_size;
  std::vector<std::string> float_operators;
  std::vector<std::string> float_nodes;
  bool widens = true;
};

enum class Form { floating, static_int8, dynamic_int8, int8_weights, weights_4bit, weights_8bit };

inline bool multiplies_bytes(Form form) {
  return form == Form::static_int8 || form == Form::dynamic_int8;
}

struct LayerDecision {
  Form form = Form::floating;
  std::string reason;  // Why it is wider than its mode's form.
  /// The statistics of its input's channels. Empty if there are none.
  std::span<const ChannelStatistics> channels;
  /// Each channel is this many times as large as in the float model. Empty for ones.
  std::vector<float> input_gains;
  std::vector<float> output_gains;
  /// True if it applies the input's gains and grid itself, and so reads float.
  bool converts_input = false;
  Grid input_grid;  // Of a static layer.
  /// Of a layer that rounds its output itself, and the factors that then take its own gains back.
  std::optional<Grid> output_grid;
  std::vector<float> output_shrinks;
};

/// Values and nodes are those of the main graph, by their ids and places.
struct Decisions {
  QuantizationSchema schema;
  size_t block_size;
  std::vector<LayerDecision> layers;
  /// Of the values that are stored in 8 bits.
  std::vector<std::optional<Grid>> grids;
  /// True of a node that takes such values as they are stored, rather than before rounding.
  std::vector<bool> reads_8_bits;
};

}  // namespace twinfer::engine::quant
