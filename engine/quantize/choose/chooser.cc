#include "engine/quantize/choose/chooser.h"

#include <cmath>

#include "engine/quantize/choose/equalization.h"
#include "engine/quantize/choose/output_rounding.h"
#include "engine/quantize/choose/range_choice.h"

namespace twinfer::engine::quant {
namespace {

/// The benefit for which a layer multiplies its input by gains. A static one's input must then
/// come as float, which costs more than the multiplication.
constexpr double kStaticGainsWorth = 2;
constexpr double kDynamicGainsWorth = 1.1;

/// With fewer products for each output, rounding that output would cost more than they save.
constexpr size_t kShallowestRounded = 128;

/// Of a channel over several inputs, each of which counts the same.
ChannelStatistics pooled(std::span<const ChannelStatistics> parts) {
  ChannelStatistics all = parts[0];
  double sum = 0;
  double squares = 0;
  for (const ChannelStatistics& part : parts) {
    all.min = std::min(all.min, part.min);
    all.max = std::max(all.max, part.max);
    sum += part.mean;
    squares += double{part.mean} * part.mean + double{part.deviation} * part.deviation;
  }
  const auto count = static_cast<double>(parts.size());
  const double mean = sum / count;
  all.mean = static_cast<float>(mean);
  all.deviation = static_cast<float>(std::sqrt(std::max(squares / count - mean * mean, 0.0)));
  return all;
}

}  // namespace

Chooser::Chooser(const FloatModel& model, const Profile* profile, const Recipe& recipe,
                 bool will_be_measured)
    : model_(model),
      profile_(profile),
      recipe_(recipe),
      ladder_(model, recipe),
      protection_{Widths(model.layers.size()), std::vector<const char*>(model.layers.size())},
      channels_(model.layers.size()),
      has_finite_input_(model.layers.size(), true) {
  for (const auto& node : model.graph.nodes) float_nodes_.push_back(ladder_.is_kept_float(*node));
  for (size_t i = 0; i < model.layers.size(); ++i) read_profile(i);
  pool_shared_channels();

  // A depthwise convolution gains only from reading and writing bytes.
  if (std::ranges::any_of(model.layers, &WeightedLayer::is_depthwise)) {
    const std::vector<bool> gives_floats = find_float_outputs(model, decide(protection_.widths));
    for (size_t i = 0; i < model.layers.size(); ++i) {
      if (gives_floats[i] && model.layers[i].is_depthwise())
        ladder_.rule_out_narrow(i, "integers would not make it faster");
    }
  }
  if (recipe.widens) protection_ = protect_fragile_layers(model, ladder_, will_be_measured);
}

void Chooser::read_profile(size_t index) {
  const WeightedLayer& layer = model_.layers[index];
  const Form form = ladder_.form(index, Width::narrow);
  if (form == Form::floating || !layer.has_input_channels()) return;
  if (!profile_ && form == Form::static_int8) {
    fail(ErrorCode::invalid_argument,
         {describe(*layer.node),
          " needs samples or a profile to be static int8; only dynamic "
          "int8 and 4-bit weights need neither"});
  }
  const ValueStatistics* input = statistics_of(*layer.input(), layer.is_nested);
  if (!input) {
    if (form == Form::static_int8) ladder_.rule_out_narrow(index, "no sample reached it");
    return;
  }
  has_finite_input_[index] = input->non_finite == 0;
  if (input->axis == input_axis(layer) && input->channels.size() == layer.input_channels())
    channels_[index] = input->channels;
}

/// Products that share their weights must round them alike.
void Chooser::pool_shared_channels() {
  std::map<size_t, std::vector<size_t>> sharers;
  for (size_t i = 0; i < channels_.size(); ++i) {
    if (model_.layers[i].kind == WeightedLayer::Kind::product &&
        ladder_.form(i, Width::narrow) != Form::static_int8)
      sharers[model_.owners[i]].push_back(i);
  }
  for (const auto& [owner, layers] : sharers) {
    std::vector<ChannelStatistics> all;
    for (size_t channel = 0; layers.size() > 1 && channel < model_.layers[owner].depth; ++channel) {
      std::vector<ChannelStatistics> parts;
      for (const size_t layer : layers) {
        if (!channels_[layer].empty()) parts.push_back(channels_[layer][channel]);
      }
      if (!parts.empty()) all.push_back(pooled(parts));
    }
    if (all.empty()) continue;
    for (const size_t layer : layers) channels_[layer] = all;
  }
}

LayerDecision Chooser::decide_form(size_t layer, const Widths& widths) const {
  if (!has_finite_input_[layer]) return {.reason = "its input is not always finite"};
  const size_t owner = model_.owners[layer];
  const Form form = ladder_.form(layer, widths[owner]);
  const char* reason = "the error budget needs it";
  if (form == ladder_.form(layer, protection_.widths[owner])) reason = protection_.reasons[owner];
  if (form == ladder_.form(layer, Width::narrow)) reason = ladder_.reason(layer);
  return {.form = form, .reason = reason ? reason : "", .channels = channels_[layer]};
}

const ValueStatistics* Chooser::statistics_of(const Value& value, bool is_nested) const {
  if (!profile_) return nullptr;
  const auto found = profile_->values.find(value.name);
  if (found != profile_->values.end()) return &found->second;
  if (is_nested) return nullptr;
  fail(ErrorCode::invalid_argument,
       {"the profile lacks value ", Quoted{value.name}, "; calibrate the model again"});
}

Range Chooser::range_of(const Value& value) {
  if (!ranges_.contains(&value)) {
    ranges_[&value] =
        choose_range(statistics_of(value)->histogram, recipe_.calibration, recipe_.schema);
  }
  return ranges_[&value];
}

Decisions Chooser::decide(const Widths& widths) {
  const size_t count = model_.layers.size();
  Decisions decisions{recipe_.schema, static_cast<size_t>(recipe_.block_size)};
  for (size_t i = 0; i < count; ++i) decisions.layers.push_back(decide_form(i, widths));

  const std::vector<ChannelGroup> groups = find_channel_groups(model_, decisions.layers);
  std::vector<bool> is_grouped(count);
  for (const ChannelGroup& group : groups) {
    for (const size_t reader : group.readers) is_grouped[reader] = true;
  }
  std::map<std::pair<std::string_view, Form>, std::vector<size_t>> readers_by_input;
  for (size_t i = 0; i < count; ++i) {
    LayerDecision& layer = decisions.layers[i];
    if (layer.form == Form::static_int8 && model_.layers[i].is_nested) {
      layer.converts_input = true;
      layer.input_grid = Grid::covering(range_of(*model_.layers[i].input()), recipe_.schema);
    }
    if (multiplies_bytes(layer.form) && !layer.channels.empty() && !is_grouped[i])
      readers_by_input[{model_.layers[i].input()->name, layer.form}].push_back(i);
  }
  for (const auto& [input, readers] : readers_by_input) equalize_input(decisions, readers);
  for (size_t i = 0; i < count; ++i) {
    const LayerDecision& owner = decisions.layers[model_.owners[i]];
    if (decisions.layers[i].form == Form::dynamic_int8 && owner.form == Form::dynamic_int8)
      decisions.layers[i].input_gains = owner.input_gains;
  }

  const Int8Activations activations =
      choose_int8_activations(model_, decisions.layers, float_nodes_);
  decisions.reads_8_bits = activations.reads_8_bits;
  for (const Value* source : activations.grid_sources) {
    decisions.grids.push_back(
        source ? std::optional(Grid::covering(range_of(*source), recipe_.schema)) : std::nullopt);
  }
  for (const ChannelGroup& group : groups) equalize_group(decisions, group, activations);
  for (size_t i = 0; i < count; ++i) {
    LayerDecision& layer = decisions.layers[i];
    if (layer.form == Form::static_int8 && !layer.converts_input)
      layer.input_grid = *decisions.grids[model_.layers[i].input()->id];
  }
  round_float_outputs(decisions);
  return decisions;
}

void Chooser::round_float_outputs(Decisions& decisions) {
  const std::vector<bool> gives_floats = find_float_outputs(model_, decisions);
  for (size_t i = 0; i < gives_floats.size(); ++i) {
    const WeightedLayer& layer = model_.layers[i];
    if (!gives_floats[i] || layer.depth < kShallowestRounded) continue;
    const ValueStatistics& output = *statistics_of(*layer.node->output());
    if (output.axis != ChannelAxis::second || output.channels.size() != layer.rows) continue;
    round_output(model_, layer, output.channels, range_of(*layer.node->output()), recipe_.schema,
                 decisions.layers[i]);
  }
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
