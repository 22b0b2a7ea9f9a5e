#include "engine/quantize/choose/ladder.h"

#include <cmath>
#include <set>

namespace twinfer::engine::quant {
namespace {

/// Sums of so many 8-bit products, with a bias of up to 2^30, fit in int32.
constexpr size_t kDeepestInt8 = 32768;
/// A table with fewer entries is a small part of any file, and each is read often.
constexpr size_t kFewestTableRows = 16;
/// So many weights outgrow the caches, and so are worth keeping packed while the model runs.
constexpr size_t kFewestPackedWeights = size_t{1} << 19;

/// Of the float file. They are a little under the limits of 22% and 32%, since sizes are estimated.
constexpr double kShareOf4Bits = 0.216;
constexpr double kShareOfInt8 = 0.314;
/// What cannot be quantized takes no more than this out of the layers' share.
constexpr double kMostShareOfRest = 0.03;

/// The names of the nodes that the recipe keeps in float, as they are after folding.
std::vector<std::string> nodes_kept_float(const FloatModel& model, const Recipe& recipe) {
  std::vector<std::string> names;
  for (const std::string& name : recipe.float_nodes) {
    const auto origin = std::ranges::find(model.origins, name, &FloatModel::Origin::name);
    if (origin == model.origins.end())
      fail(ErrorCode::invalid_argument, {"the model has no node ", Quoted{name}, " to keep float"});
    names.push_back(origin->kept_as);
  }
  for (const std::string& op : recipe.float_operators) {
    if (std::ranges::find(model.origins, op, &FloatModel::Origin::op) != model.origins.end())
      continue;
    fail(ErrorCode::invalid_argument, {"the model has no operator ", Quoted{op}, " to keep float"});
  }
  return names;
}

bool is_finite(const Value* constant) {
  return !constant ||
         std::ranges::all_of(floats_of(constant), [](float x) { return std::isfinite(x); });
}

/// The bytes of a graph's nodes, and of the constants that are not a layer's weights.
uint64_t bytes_beside_weights(const Graph& graph) {
  constexpr uint64_t kBytesOfNode = 200;
  uint64_t bytes = kBytesOfNode * graph.nodes.size();
  std::set<const Value*> counted;
  for (const auto& node : graph.nodes) {
    if (const auto layer = WeightedLayer::of(*node)) counted.insert(layer->weights());
    for (const Value* input : node->inputs) {
      if (input && input->is_constant() && counted.insert(input).second)
        bytes += input->info.constant.bytes().size();
    }
    for (const Subgraph& inner : node->subgraphs)
      bytes += inner.graph ? bytes_beside_weights(*inner.graph) : 0;
  }
  return bytes;
}

}  // namespace

Ladder::Ladder(const FloatModel& model, const Recipe& recipe) : model_(model), recipe_(recipe) {
  const int block = recipe.block_size;
  if (block < 16 || block > 256 || (block & (block - 1)) != 0) {
    fail(ErrorCode::invalid_argument,
         {"the block size must be 16, 32, 64, 128 or 256, not ", block});
  }
  if (model.layers.empty()) {
    fail(ErrorCode::invalid_argument,
         {"there is nothing to quantize: the model has no convolution, matrix product, recurrent "
          "layer or embedding table with constant weights of float32, float16 or bfloat16"});
  }
  kept_nodes_ = nodes_kept_float(model, recipe);
  for (const WeightedLayer& layer : model.layers) layers_.push_back(rungs_of(layer));
  tie_tables();
}

bool Ladder::is_kept_float(const Node& node) const {
  const std::optional<WeightedLayer> layer = WeightedLayer::of(node);
  return std::ranges::count(kept_nodes_, node.name) > 0 ||
         std::ranges::count(recipe_.float_operators, layer ? layer->op() : node.op->name) > 0;
}

Ladder::Rungs Ladder::rungs_of(const WeightedLayer& layer) const {
  using enum Form;
  using enum WeightedLayer::Kind;
  const bool has_4_bits = recipe_.mode == QuantizationMode::weights_4bit;
  const bool is_static = recipe_.mode == QuantizationMode::static_int8;
  if (is_kept_float(*layer.node)) return {.reason = "the options keep it"};
  if (layer.kind == convolution && !is_static && recipe_.mode != QuantizationMode::automatic)
    return {.reason = "this mode leaves convolutions float"};
  if (!is_finite(layer.weights()) || !is_finite(layer.bias()))
    return {.reason = "a weight is not finite"};
  if (layer.kind == stored) return {int8_weights, int8_weights};
  if (layer.kind == table) {
    if (layer.rows < kFewestTableRows) return {.reason = "the table is small"};
    const bool has_whole_blocks = layer.depth % static_cast<size_t>(recipe_.block_size) == 0;
    return {has_4_bits && has_whole_blocks ? weights_4bit : int8_weights, int8_weights};
  }
  if (layer.kind == product && has_4_bits) return {weights_4bit, weights_8bit};
  const Form wide =
      layer.kind == product && layer.size() >= kFewestPackedWeights ? weights_8bit : int8_weights;
  if (layer.depth > kDeepestInt8) return {wide, wide, "its sums could overflow"};
  return {layer.kind == convolution || (is_static && !layer.is_nested) ? static_int8 : dynamic_int8,
          wide};
}

/// Blocks of 8 bits are the one form in which a table and a head can read the same bytes.
void Ladder::tie_tables() {
  std::vector<bool> is_tied(layers_.size());
  for (size_t i = 0; i < layers_.size(); ++i) {
    const WeightedLayer& table = model_.layers[i];
    const size_t owner = model_.owners[i];
    if (table.kind == WeightedLayer::Kind::table && table.rows >= kSmallestVocabulary &&
        table.depth % static_cast<size_t>(recipe_.block_size) == 0 &&
        model_.layers[owner].kind == WeightedLayer::Kind::product &&
        layers_[owner].wide != Form::floating && layers_[i].wide != Form::floating)
      is_tied[owner] = true;
  }
  for (size_t i = 0; i < layers_.size(); ++i) {
    if (is_tied[model_.owners[i]] && layers_[i].wide != Form::floating)
      layers_[i] = {Form::weights_8bit, Form::weights_8bit, "the table and the head share it"};
  }
}

Form Ladder::form(size_t layer, Width width) const {
  if (width == Width::floating) return Form::floating;
  return width == Width::narrow ? layers_[layer].narrow : layers_[layer].wide;
}

void Ladder::rule_out_narrow(size_t layer, const char* reason) {
  layers_[layer] = {layers_[layer].wide, layers_[layer].wide, reason};
}

std::vector<size_t> Ladder::owners() const {
  std::set<size_t> owners;
  for (size_t i = 0; i < layers_.size(); ++i) {
    if (layers_[i].wide != Form::floating) owners.insert(model_.owners[i]);
  }
  return {owners.begin(), owners.end()};
}

uint64_t Ladder::bytes(size_t layer, Width width) const {
  const uint64_t rows = model_.layers[layer].rows;
  const uint64_t depth = model_.layers[layer].depth;
  const auto block = static_cast<uint64_t>(recipe_.block_size);
  const uint64_t blocks = rows * ((depth + block - 1) / block);
  switch (form(layer, width)) {
    case Form::floating:
      return rows * depth * 4;
    case Form::weights_4bit:
      return blocks * (block + 9) / 2;
    case Form::weights_8bit:
      return blocks * (block + 2);
    default:
      return rows * (depth + 8);
  }
}

int64_t Ladder::room(const Widths& widths) const {
  double rest = static_cast<double>(bytes_beside_weights(model_.graph));
  double as_float = 0;
  double taken = 0;
  for (size_t i = 0; i < layers_.size(); ++i) {
    if (model_.owners[i] != i) continue;
    const bool can_shrink = layers_[i].wide != Form::floating;
    (can_shrink ? as_float : rest) += static_cast<double>(bytes(i, Width::floating));
    if (can_shrink) taken += static_cast<double>(bytes(i, widths[i]));
  }
  const double share =
      recipe_.mode == QuantizationMode::weights_4bit ? kShareOf4Bits : kShareOfInt8;
  return static_cast<int64_t>(share * as_float - taken -
                              std::min((1 - share) * rest, kMostShareOfRest * as_float));
}

}  // namespace twinfer::engine::quant
