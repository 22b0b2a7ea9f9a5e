#include "engine/quantize/model/shared_weights.h"

#include <bit>
#include <map>

namespace twinfer::engine::quant {
namespace {

using Kind = WeightedLayer::Kind;

/// Layers with different keys have different weights.
std::vector<uint64_t> key_of(const WeightedLayer& layer) {
  constexpr size_t kWeightsInKey = 16;
  const bool is_matrix = layer.kind == Kind::product || layer.kind == Kind::table;
  std::vector<uint64_t> key{static_cast<uint64_t>(is_matrix ? Kind::product : layer.kind),
                            layer.rows, layer.depth, layer.taps};
  for (size_t i = 0; i < kWeightsInKey; ++i) {
    const auto at = static_cast<size_t>(uint64_t{layer.size() - 1} * i / (kWeightsInKey - 1));
    const size_t stored =
        layer.is_transposed ? at % layer.depth * layer.rows + at / layer.depth : at;
    key.push_back(std::bit_cast<uint32_t>(floats_of(layer.weights())[stored]));
  }
  return key;
}

bool have_equal_weights(const WeightedLayer& a, const WeightedLayer& b) {
  if (a.row_axes != b.row_axes) return a.weight_rows() == b.weight_rows();
  return std::ranges::equal(floats_of(a.weights()), floats_of(b.weights()));
}

}  // namespace

std::vector<size_t> find_weight_owners(std::span<const WeightedLayer> layers) {
  std::vector<size_t> owners(layers.size());
  std::map<std::vector<uint64_t>, size_t> first_with_key;
  for (const bool wants_tables : {false, true}) {
    for (size_t i = 0; i < layers.size(); ++i) {
      if ((layers[i].kind == Kind::table) != wants_tables) continue;
      const size_t first = first_with_key.try_emplace(key_of(layers[i]), i).first->second;
      owners[i] = first != i && have_equal_weights(layers[first], layers[i]) ? first : i;
    }
  }
  return owners;
}

}  // namespace twinfer::engine::quant
