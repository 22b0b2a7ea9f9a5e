#include "engine/quantize/choose/chooser.h"

#include <cmath>
#include <set>

#include "engine/quantize/choose/equalization.h"
#include "engine/quantize/choose/range_choice.h"

namespace twinfer::engine::quant {
namespace {

/// Sums of so many 8-bit products, with a bias of up to 2^30, fit in int32.
constexpr size_t kDeepestInt8 = 32768;
/// A table with fewer entries is a small part of any file, and each is read often.
constexpr size_t kFewestTableRows = 16;

/// The benefit for which a layer multiplies its input by gains. A static one's input must then
/// come as float, which costs more than the multiplication.
constexpr double kStaticGainsWorth = 2;
constexpr double kDynamicGainsWorth = 1.1;

/// The names of the nodes that the recipe keeps in float, as they are after folding.
std::set<std::string> nodes_kept_float(const FloatModel& model, const Recipe& recipe) {
  std::set<std::string> names;
  for (const std::string& name : recipe.float_nodes) {
    const auto origin = std::ranges::find(model.origins, name, &FloatModel::Origin::name);
    if (origin == model.origins.end())
      fail(ErrorCode::invalid_argument, {"the model has no node ", Quoted{name}, " to keep float"});
    names.insert(origin->kept_as);
  }
  for (const std::string& op : recipe.float_operators) {
    if (std::ranges::find(model.origins, op, &FloatModel::Origin::op) != model.origins.end())
      continue;
    fail(ErrorCode::invalid_argument, {"the model has no operator ", Quoted{op}, " to keep float"});
  }
  return names;
}

Form form_in_mode(const WeightedLayer& layer, const Recipe& recipe) {
  using enum QuantizationMode;
  if (layer.kind == WeightedLayer::Kind::convolution)
    return recipe.mode == automatic || recipe.mode == static_int8 ? Form::static_int8
                                                                  : Form::floating;
  if (layer.kind == WeightedLayer::Kind::table) {
    const bool has_whole_blocks = layer.depth % static_cast<size_t>(recipe.block_size) == 0;
    return recipe.mode == weights_4bit && has_whole_blocks ? Form::weights_4bit
                                                           : Form::int8_weights;
  }
  if (recipe.mode == weights_4bit) return Form::weights_4bit;
  return recipe.mode == static_int8 && !layer.is_nested ? Form::static_int8 : Form::dynamic_int8;
}

bool is_finite(const Value* constant) {
  return !constant ||
         std::ranges::all_of(floats_of(constant), [](float x) { return std::isfinite(x); });
}

/// Null if nothing keeps a layer from this form.
const char* obstacle_to(Form form, const WeightedLayer& layer) {
  if (form == Form::floating) return "this mode leaves convolutions float";
  if (form == Form::static_int8 && layer.is_nested) return "branches and loops are not profiled";
  if (!is_finite(layer.weights()) || !is_finite(layer.bias())) return "a weight is not finite";
  if (layer.kind == WeightedLayer::Kind::table)
    return layer.rows < kFewestTableRows ? "the table is small" : nullptr;
  return form != Form::weights_4bit && layer.depth > kDeepestInt8 ? "its sums could overflow"
                                                                  : nullptr;
}

bool is_int8_product(Form form) { return form == Form::static_int8 || form == Form::dynamic_int8; }

}  // namespace

Chooser::Chooser(const FloatModel& model, const Profile* profile, const Recipe& recipe)
    : model_(model), profile_(profile), recipe_(recipe), ranges_(model.graph.values.size()) {
  const int block = recipe.block_size;
  if (block < 16 || block > 256 || (block & (block - 1)) != 0) {
    fail(ErrorCode::invalid_argument,
         {"the block size must be 16, 32, 64, 128 or 256, not ", block});
  }
  if (model.layers.empty()) {
    fail(ErrorCode::invalid_argument, {"there is nothing to quantize: the model has no Conv, Gemm, "
                                       "MatMul or embedding table with constant float32 weights"});
  }
  const std::set<std::string> kept = nodes_kept_float(model, recipe);
  const auto is_kept = [&](const Node& node) {
    return kept.contains(node.name) ||
           std::ranges::count(recipe.float_operators, node.op->name) > 0;
  };
  for (const auto& node : model.graph.nodes) float_nodes_.push_back(is_kept(*node));
  for (const WeightedLayer& layer : model.layers)
    layers_.push_back(choose_form(layer, is_kept(*layer.node)));
}

LayerDecision Chooser::choose_form(const WeightedLayer& layer, bool is_kept_float) const {
  const Form form = form_in_mode(layer, recipe_);
  if (is_kept_float) return {.reason = "the options keep it"};
  if (const char* obstacle = obstacle_to(form, layer)) return {.reason = obstacle};
  if (layer.kind == WeightedLayer::Kind::table || layer.is_nested) return {form};

  const ValueStatistics* input = statistics_of(*layer.input());
  if (!input && form == Form::static_int8) {
    fail(ErrorCode::invalid_argument,
         {describe(*layer.node),
          " needs samples or a profile to be static int8; only dynamic "
          "int8 and 4-bit weights need neither"});
  }
  if (!input) return {form};
  if (input->non_finite > 0) return {.reason = "its input is not always finite"};
  if (input->axis != input_axis(layer) || input->channels.size() != layer.input_channels())
    return {form};
  return {.form = form, .channels = input->channels};
}

const ValueStatistics* Chooser::statistics_of(const Value& value) const {
  if (!profile_) return nullptr;
  const auto found = profile_->values.find(value.name);
  if (found != profile_->values.end()) return &found->second;
  fail(ErrorCode::invalid_argument,
       {"the profile lacks value ", Quoted{value.name}, "; calibrate the model again"});
}

Range Chooser::range_of(const Value& value) {
  std::optional<Range>& range = ranges_[value.id];
  if (!range)
    range = choose_range(statistics_of(value)->histogram, recipe_.calibration, recipe_.schema);
  return *range;
}

std::vector<size_t> Chooser::candidates() const {
  std::vector<size_t> layers;
  for (size_t i = 0; i < layers_.size(); ++i) {
    if (layers_[i].form != Form::floating) layers.push_back(i);
  }
  return layers;
}

Decisions Chooser::decide(std::span<const size_t> spared) {
  Decisions decisions{recipe_.schema, static_cast<size_t>(recipe_.block_size), layers_};
  for (const size_t layer : spared)
    decisions.layers[layer] = {.reason = "the error budget needs it"};

  const std::vector<ChannelGroup> groups = find_channel_groups(model_, decisions.layers);
  std::vector<bool> is_grouped(layers_.size());
  for (const ChannelGroup& group : groups) {
    for (const size_t reader : group.readers) is_grouped[reader] = true;
  }
  std::map<std::pair<size_t, Form>, std::vector<size_t>> readers_by_input;
  for (size_t i = 0; i < layers_.size(); ++i) {
    const LayerDecision& layer = decisions.layers[i];
    if (is_int8_product(layer.form) && !layer.channels.empty() && !is_grouped[i])
      readers_by_input[{model_.layers[i].input()->id, layer.form}].push_back(i);
  }
  for (const auto& [input, readers] : readers_by_input) equalize_input(decisions, readers);

  const Int8Activations activations =
      choose_int8_activations(model_, decisions.layers, float_nodes_);
  decisions.reads_8_bits = activations.reads_8_bits;
  for (const Value* source : activations.grid_sources) {
    decisions.grids.push_back(
        source ? std::optional(Grid::covering(range_of(*source), recipe_.schema)) : std::nullopt);
  }
  for (const ChannelGroup& group : groups) equalize_group(decisions, group, activations);
  for (size_t i = 0; i < layers_.size(); ++i) {
    LayerDecision& layer = decisions.layers[i];
    if (layer.form == Form::static_int8 && !layer.converts_input)
      layer.input_grid = *decisions.grids[model_.layers[i].input()->id];
  }
  return decisions;
}

void Chooser::equalize_input(Decisions& decisions, std::span<const size_t> readers) {
  const LayerDecision& first = decisions.layers[readers[0]];
  const bool is_static = first.form == Form::static_int8;
  ScaledValue input{first.channels};
  if (is_static) input.range = range_of(*model_.layers[readers[0]].input());
  std::vector<ScaledReader> layers;
  for (const size_t reader : readers) layers.push_back({&model_.layers[reader], 0});

  const auto best =
      equalize({&input, 1}, layers, is_static ? recipe_.schema : QuantizationSchema::symmetric);
  if (!best || best->benefit < (is_static ? kStaticGainsWorth : kDynamicGainsWorth)) return;
  for (const size_t reader : readers) {
    LayerDecision& layer = decisions.layers[reader];
    layer.converts_input = true;
    layer.input_gains = best->gains;
    layer.input_grid = Grid::covering(best->ranges[0], recipe_.schema);
  }
}

void Chooser::equalize_group(Decisions& decisions, const ChannelGroup& group,
                             const Int8Activations& activations) {
  // The values that have their own scale and zero point. Every other value is float, or shares one
  // of these.
  std::vector<const Value*> owners;
  std::vector<ScaledValue> values;
  for (const Value* value : group.values) {
    if (activations.grid_sources[value->id] != value) continue;
    const ValueStatistics& statistics = *statistics_of(*value);
    if (statistics.axis != ChannelAxis::second ||
        statistics.channels.size() != model_.layers[group.writers[0]].rows)
      return;
    owners.push_back(value);
    values.push_back({statistics.channels, range_of(*value)});
  }
  const auto owner_of = [&](const Value* value) {
    return static_cast<size_t>(std::ranges::find(owners, activations.grid_sources[value->id]) -
                               owners.begin());
  };
  std::vector<ScaledReader> readers;
  readers.reserve(group.readers.size());
  for (const size_t reader : group.readers)
    readers.push_back({&model_.layers[reader], owner_of(model_.layers[reader].input())});

  const std::optional<Equalization> best = equalize(values, readers, recipe_.schema);
  if (!best) return;
  for (const size_t writer : group.writers) decisions.layers[writer].output_gains = best->gains;
  for (const size_t reader : group.readers) decisions.layers[reader].input_gains = best->gains;
  for (const Value* value : group.values) {
    if (decisions.grids[value->id])
      decisions.grids[value->id] = Grid::covering(best->ranges[owner_of(value)], recipe_.schema);
  }
}

}  // namespace twinfer::engine::quant
